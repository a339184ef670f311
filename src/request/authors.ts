import { readFileSync } from 'node:fs';
import { Agent } from '../agents/Agent';
import { CodingAgent } from '../agents/CodingAgent';
import { ReviewAgent } from '../agents/ReviewAgent';
import { type ReviewResult, verdictSchema } from '../agents/verdict';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import type { DocumentName, RequestFolder } from './RequestFolder';

/** The plugin's skill that holds the instructions for each document. */
const SKILLS: Record<DocumentName, string> = {
  requirements: 'defining',
  codebase: 'researching',
  research: 'researching',
  plan: 'planning',
  tasks: 'planning',
  verification: 'verifying',
};

const answerSystem = template(__dirname, 'answer-system');
const authorSystem = template(__dirname, 'author-system');
const authorPrompt = template(__dirname, 'author');

export interface Assignment {
  name: DocumentName;
  request: string;
  folder: RequestFolder;
  /** The last reply, and why it was not accepted. */
  rejected?: { reply: string; problem: string };
}

/** Reads the project, and replies with one document. The workflow saves it, so no author needs to edit. */
export class Author extends Agent {
  @Monologue()
  write(assignment: Assignment): Promise<string> {
    return this.ask(buildPrompt(assignment), buildOptions(assignment));
  }
}

class Analyst extends Author {
  override readonly name: string = 'Analyst';

  @Monologue()
  answer(question: string): Promise<string> {
    return this.ask(question, { systemPrompt: answerSystem() });
  }
}

class Researcher extends Author {
  override readonly name: string = 'Researcher';
}

class Planner extends Author {
  override readonly name: string = 'Planner';
}

/** The Reviewer, judging the whole request instead of one task. */
export class Verifier extends Agent {
  override readonly name: string = 'Reviewer';

  @Monologue()
  verify(request: string, folder: RequestFolder, model?: string): Promise<ReviewResult> {
    const assignment = { name: 'verification', request, folder } as const;
    return this.ask(buildPrompt(assignment), { ...buildOptions(assignment), model, schema: verdictSchema });
  }
}

/** An agent's name, by default that of its class, is stored in recordings. */
export const REQUEST_AGENTS = {
  analyst: Analyst,
  researcher: Researcher,
  planner: Planner,
  coder: CodingAgent,
  reviewer: ReviewAgent,
  verifier: Verifier,
};

function buildPrompt({ name, request, folder, rejected }: Assignment): string {
  const documents = folder.documents(folder.names.filter((other) => other !== name));
  return authorPrompt({ target: folder.pathOf(name), request, documents, rejected });
}

function buildOptions({ name, request }: Assignment): { systemPrompt: string; input: string } {
  const instructions = readFileSync(`${__dirname}/../plugin/skills/${SKILLS[name]}/${name}.md`, 'utf8');
  return {
    systemPrompt: authorSystem({ instructions, isVerdict: name === 'verification' }),
    input: `${name}.md\n${request}`,
  };
}
