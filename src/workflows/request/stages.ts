import type { CodingAgent } from '../../agents/CodingAgent';
import type { ReviewAgent } from '../../agents/ReviewAgent';
import { codeOf, HarnessError } from '../../events/HarnessError';
import type { Context } from '../../harness/Context';
import { template } from '../../runners/template';
import { memo } from '../../steps/Memo';
import { whenLive } from '../../steps/step';
import { parseTasks } from '../../tasks/parseTasks';
import { checkRepository, executeTasks } from '../executeTasks';
import { TaskTree } from '../TaskTree';
import type { Analyst, Author, Planner, Researcher, Verifier } from './authors';
import { type DocumentName, type Documents, RequestFolder } from './RequestFolder';
import type { RequestInput, RequestResult } from './RequestInput';
import { writeDocument } from './writeDocument';

const backgroundPrompt = template(__dirname, 'background');

type StageContext = Context<{
  analyst: typeof Analyst;
  researcher: typeof Researcher;
  planner: typeof Planner;
  coder: typeof CodingAgent;
  reviewer: typeof ReviewAgent;
  verifier: typeof Verifier;
}>;

/** Takes a request for a change through its five stages. */
export async function stages(context: StageContext, input: RequestInput): Promise<RequestResult> {
  const { agents, phase, emit } = context;
  const { request, approve } = input;
  await checkRepository(input);
  const folder = await RequestFolder.for(request);
  const write = async (author: Author, ...names: DocumentName[]): Promise<string> => {
    for (const name of names)
      await renewedOnResume(name, () => writeDocument(author, { name, request, folder }));
    return names.map((name) => folder.pathOf(name)).join(', ');
  };

  await phase('Define', () => write(agents.analyst, 'requirements'));
  await phase('Research', () => write(agents.researcher, 'codebase', 'research'));
  await phase('Plan', () => write(agents.planner, 'plan', 'tasks'));
  await folder.adoptEdits(() => approval(folder, approve, context.signal));

  const tasksPath = folder.pathOf('tasks');
  const { tasks } = parseTasks(folder.texts.tasks ?? '');
  const background = backgroundOf(folder, input);
  const passed = await phase('Execute', () =>
    executeTasks(context, tasks, { ...input, tasksPath, background }),
  );

  const result = { intent: 'write', folder: folder.path, passed } as const;
  if (passed.length < new TaskTree(tasks).select().length) {
    emit('harness:status', {
      message: `Tasks are left, so nothing is verified. \`harness run ${tasksPath}\` does them.`,
    });
    return { ...result, verified: false };
  }
  await phase('Verify', () =>
    renewedOnResume('verification', () => verify(agents.verifier, request, folder)),
  );
  return { ...result, verified: true };
}

/** A worktree lacks the folder when git ignores it, so parallel work gets the documents whole. */
function backgroundOf(folder: RequestFolder, { parallel = 1 }: RequestInput): string {
  // Replay and resume compare this text, so the first choice holds.
  const isWhole = memo<boolean>('whole background').runSync(() => whenLive(() => parallel > 1) ?? false);
  return isWhole
    ? backgroundPrompt({ documents: folder.documents(['requirements', 'plan']) })
    : `The requirements and the plan are ${folder.pathOf('requirements')} and ${folder.pathOf('plan')}.`;
}

/** Gives what the user edited while deciding. */
async function approval(
  folder: RequestFolder,
  approve: RequestInput['approve'],
  signal: AbortSignal,
): Promise<Documents> {
  const { plan = '', tasks = '' } = { ...folder.texts, ...folder.edits() };
  if (
    (typeof approve === 'function'
      ? await approve({ folder: folder.path, plan, tasks, signal })
      : approve) !== true
  ) {
    throw new HarnessError(
      'NOT_APPROVED',
      `The plan was not approved, so no code has changed. Edit it in ${folder.path} if you like, then resume with --yes.`,
    );
  }
  const edits = folder.edits();
  // An edit that breaks the list is refused now, while it can still be mended and approved again.
  if (edits.tasks !== undefined) parseTasks(edits.tasks, folder.pathOf('tasks'));
  return edits;
}

async function verify(verifier: Verifier, request: string, folder: RequestFolder): Promise<string> {
  const { passed, feedback } = await verifier.verify(request, folder);
  const path = folder.pathOf('verification');
  await folder.save('verification', `${feedback.trim() || (passed ? 'Passed.' : 'No reason was given.')}\n`);
  if (passed) return path;
  throw new HarnessError(
    'NOT_VERIFIED',
    `The result does not meet the requirements: ${path} says why. Mend it, then resume to verify again.`,
  );
}

/** Reusing the replies that ended a run would only end it again, so a resumed run goes on to ask anew. */
async function renewedOnResume<T>(name: string, work: () => Promise<T>): Promise<T> {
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
