import { findJsonObjects } from '../agents/parseReply';
import { parsePlan } from '../agents/PlannerAgent';
import { codeOf, HarnessError, toError } from '../events/HarnessError';
import type { Context } from '../harness/Context';
import { template } from '../runners/template';
import { status } from '../scope/publish';
import { memo } from '../steps/Memo';
import { unlessReplaying } from '../steps/step';
import type { TaskList } from '../tasks/ParsedTask';
import { parseTasks } from '../tasks/parseTasks';
import type { TasksDone } from '../board/CodingInput';
import { executeTasks } from '../workflows/executeTasks';
import { isFromFirstRelease, validateProject } from '../board/openTaskBoard';
import { TaskTree } from '../board/TaskTree';
import type { Assignment, Author, REQUEST_AGENTS, Verifier } from './authors';
import { type DocumentName, RequestFolder } from './RequestFolder';
import type { RequestInput, RequestResult } from './RequestInput';
import { stripFence } from './stripFence';

const MAX_TRIES = 3;
const backgroundPrompt = template(__dirname, 'background');

type RequestContext = Context<typeof REQUEST_AGENTS>;

/** Takes a request for a change through its five phases. */
export async function implementRequest(context: RequestContext, input: RequestInput): Promise<RequestResult> {
  const { agents, phase, emit } = context;
  const { request, approve } = input;
  await validateProject(input);
  const folder = await RequestFolder.for(request);
  const write = async (author: Author, ...names: DocumentName[]): Promise<string> => {
    for (const name of names)
      await retryOnResume(name, () => writeDocument(author, { name, request, folder }));
    return names.map((name) => folder.pathOf(name)).join(', ');
  };

  await phase('Define', () => write(agents.analyst, 'requirements'));
  await phase('Research', () => write(agents.researcher, 'codebase', 'research'));
  await phase('Plan', () => write(agents.planner, 'plan', 'tasks'));
  await folder.requireApproval(approve, context.signal);

  const tasksPath = folder.pathOf('tasks');
  const codingInput = { ...input, tasksPath, background: buildBackground(folder, input) };
  let done: TasksDone = { passed: [] };
  let open = 0;
  await phase('Execute', async () => {
    const list = parseTasks(folder.texts.tasks ?? '', undefined, { asFirstRelease: isFromFirstRelease() });
    done = await executeTasks(context, list, codingInput);
    open = countToDo(list, done);
    return done.passed;
  });

  const result = { intent: 'write', folder: folder.path, ...done } as const;
  if (done.passed.length + (done.deleted?.length ?? 0) < open) {
    const remedy = done.waiting ? 'Resume once they are ticked.' : `\`harness run ${tasksPath}\` does them.`;
    const message = `Tasks are left, so nothing is verified. ${remedy}`;
    emit('harness:status', { message });
    return { ...result, verified: false };
  }
  await phase('Verify', () => retryOnResume('verification', () => verify(agents.verifier, input, folder)));
  return { ...result, verified: true };
}

/** The open tasks that verification waits for. Release 0.1.0, whose lists have no format, skipped none. */
function countToDo({ format, tasks }: TaskList, { passed }: TasksDone): number {
  const open = new TaskTree(tasks).select().map((index) => tasks[index]!);
  return open.filter(({ id, skipped }) => !skipped || format === undefined || passed.includes(id)).length;
}

/** A worktree lacks the folder when git ignores it, so parallel work gets the documents whole. */
function buildBackground(folder: RequestFolder, { parallel = 1 }: RequestInput): string {
  // Replay and resume compare this text, so the first choice holds.
  const isWhole = memo<boolean>('whole background').runSync(
    () => unlessReplaying(() => parallel > 1) ?? false,
  );
  return isWhole
    ? backgroundPrompt({ documents: folder.documents(['requirements', 'plan']) })
    : `The requirements and the plan are ${folder.pathOf('requirements')} and ${folder.pathOf('plan')}.`;
}

async function verify(
  verifier: Verifier,
  { request, reviewModel }: RequestInput,
  folder: RequestFolder,
): Promise<string> {
  const { passed, feedback } = await verifier.verify(request, folder, reviewModel);
  const path = folder.pathOf('verification');
  await folder.save('verification', `${feedback.trim() || (passed ? 'Passed.' : 'No reason was given.')}\n`);
  if (passed) return path;
  const message =
    `The result does not meet the requirements: ${path} says why. Mend it, then resume to verify again.\n${feedback.trim().slice(0, 2000)}`.trimEnd();
  throw new HarnessError('NOT_VERIFIED', message);
}

/** Reusing the replies that ended a run would only end it again, so a resumed run asks again. */
async function retryOnResume<T>(name: string, work: () => Promise<T>): Promise<T> {
  const [tried, failed] = [memo('try', name), memo('failed', name)];
  for (;;) {
    tried.runSync(() => true);
    try {
      return await work();
    } catch (error) {
      if (!['AGENT_BAD_REPLY', 'NOT_VERIFIED'].includes(codeOf(error) ?? '')) throw error;
      // An earlier run ended with this failure, or the recorded run went on from it.
      const isPast = failed.action === 'reuse' || tried.action === 'reuse';
      failed.runSync(() => true);
      if (!isPast) throw error;
    }
  }
}

async function writeDocument(author: Author, assignment: Assignment): Promise<void> {
  const { name, folder } = assignment;
  for (let tries = 1, rejected: Assignment['rejected']; ; tries++) {
    const reply = await author.write({ ...assignment, rejected });
    const text = name === 'tasks' ? toTaskFile(stripFence(reply)) : stripFence(reply);
    const problem = text === '' ? 'It is empty.' : name === 'tasks' ? findTaskFileProblem(text) : undefined;
    if (!problem) return folder.save(name, `${text}\n`);
    if (tries === MAX_TRIES) {
      const message = `The ${author.name} gave no usable ${name}.md in ${MAX_TRIES} tries: ${problem} Resume to try again, perhaps with another --model.`;
      throw new HarnessError('AGENT_BAD_REPLY', message);
    }
    status(`${name}.md goes back to the ${author.name}: ${problem}`);
    rejected = { reply, problem };
  }
}

// The Planner replies with tickets in every other workflow, so a stand-in or a user's script may do so here.
function toTaskFile(reply: string): string {
  const tickets = parsePlan(findJsonObjects(reply).at(-1)?.value)?.tickets;
  if (!tickets || !findTaskFileProblem(reply)) return reply;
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

function findTaskFileProblem(text: string): string | undefined {
  try {
    const ticked = parseTasks(text, 'It').tasks.find((task) => task.status === 'complete');
    return ticked && `${ticked.id} is ticked, though no work is done yet. Leave every box empty.`;
  } catch (error) {
    return toError(error).message;
  }
}
