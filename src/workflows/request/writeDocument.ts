import { jsonObjects } from '../../agents/jsonObjects';
import { ticketsOf } from '../../agents/PlannerAgent';
import { HarnessError, toError } from '../../events/HarnessError';
import { status } from '../../scope/publish';
import { parseTasks } from '../../tasks/parseTasks';
import type { Assignment, Author } from './authors';

const TRIES = 3;

/** Has a document written and saves it. One that cannot be used goes back to its author. */
export async function writeDocument(author: Author, assignment: Assignment): Promise<void> {
  const { name, folder } = assignment;
  for (let tries = 1, rejected: Assignment['rejected']; ; tries++) {
    const reply = await author.write({ ...assignment, rejected });
    const text = name === 'tasks' ? taskFileOf(unfenced(reply)) : unfenced(reply);
    const problem = text === '' ? 'It is empty.' : name === 'tasks' ? flawOfTasks(text) : undefined;
    if (!problem) return folder.save(name, `${text}\n`);
    if (tries === TRIES) {
      const message = `The ${author.name} gave no usable ${name}.md in ${TRIES} tries: ${problem} Resume to try again, perhaps with another --model.`;
      throw new HarnessError('AGENT_BAD_REPLY', message);
    }
    status(`${name}.md goes back to the ${author.name}: ${problem}`);
    rejected = { reply, problem };
  }
}

function unfenced(reply: string): string {
  const text = reply.replace(/\r\n/g, '\n').trim();
  return /^(`{3,})(?:md|markdown)?\n([^]*)\n\1$/i.exec(text)?.[2]?.trim() ?? text;
}

// Tickets are the Planner's reply in every other workflow, and so what a stand-in or a user's script gives.
function taskFileOf(reply: string): string {
  const tickets = ticketsOf(jsonObjects(reply).at(-1)?.value);
  if (!tickets || !flawOfTasks(reply)) return reply;
  const items = tickets.map(({ title, description }, index) => {
    // A checkbox in a description must not become a task.
    const details = description
      .trim()
      .replace(/^([\s>*+\-\d.)]*)\[(.)\]/gm, '$1($2)')
      .replace(/^/gm, '  > ');
    return `- [ ] T${String(index + 1).padStart(3, '0')} ${title.replace(/\s+/g, ' ').trim()}\n${details}`;
  });
  return ['# Tasks', '', ...items].join('\n');
}

function flawOfTasks(text: string): string | undefined {
  try {
    const ticked = parseTasks(text, 'It').tasks.find((task) => task.status === 'complete');
    return ticked && `${ticked.id} is ticked, though no work is done yet. Leave every box empty.`;
  } catch (error) {
    return toError(error).message;
  }
}
