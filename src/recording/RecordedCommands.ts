import { callKind } from '../events/callKinds';
import { codeOf } from '../events/HarnessError';
import type { CommandEvent, HarnessEvent } from '../events/HarnessEvent';
import { isFromWorkflow } from '../events/Selector';

/** A recorded command, and the events of the run that it is to follow when it is repeated. */
export interface RecordedCommand {
  event: CommandEvent;
  /** The last landmark that concerns it. */
  after: Landmark;
  /** The start of the task that it names, or the plan that announced that task. */
  taskStart?: Landmark;
}

interface Landmark {
  name: string;
  seq: number;
}

/** The commands of a recording, each with its place among the events. */
export class RecordedCommands {
  readonly all: RecordedCommand[] = [];
  private nameLandmark = landmarkNamer();
  /** The last landmark of the run, of each task, of each kind of event and of each question. */
  private readonly latest = new Map<string, Landmark>();

  observe(event: HarnessEvent): void {
    if (event.type === 'harness' && event.topic === 'harness:command') return this.add(event);
    if (event.topic === 'harness:start') {
      this.nameLandmark = landmarkNamer();
      this.latest.clear();
    }
    const name = this.nameLandmark(event);
    if (name === undefined) return;
    const landmark = { name, seq: event.seq };
    this.latest.set('any', landmark);
    // How often the workflow emits can depend on timing, so such an event serves only a command that replies to it.
    if (isFromWorkflow(event)) return;
    const keys = ['run', `in ${event.metadata.taskId}`, event.topic];
    if (event.topic === 'task:start') keys.push(`start of ${event.id}`);
    if (event.topic === 'harness:question') keys.push(`question ${event.id}`, `question ${event.key}`);
    for (const key of keys) this.latest.set(key, landmark);
  }

  /** The advice that a resume gives again. Each earlier resume has recorded it once more, and it counts once. */
  get steers(): RecordedCommand[] {
    const steers = this.all.flatMap((command) => {
      const { event, taskStart } = command;
      if (event.kind !== 'steer' || !taskStart) return [];
      return [
        [`${taskStart.name}\n${event.taskId}\n${event.text}`, { ...command, after: taskStart }] as const,
      ];
    });
    return [...new Map(steers).values()];
  }

  private add(event: CommandEvent): void {
    const [after, taskStart] = landmarkKeys(event).map((key) => this.latest.get(key));
    const cause = this.latest.get('any');
    const isReply =
      event.kind === 'cancel' &&
      event.metadata.taskId !== undefined &&
      cause !== undefined &&
      cause.seq === event.inReplyTo;
    if (after) this.all.push({ event, after: isReply ? cause : after, taskStart });
  }
}

/** The keys of the landmarks that are a command's `after` and `taskStart`. */
function landmarkKeys(event: CommandEvent): string[] {
  if (event.kind === 'answer') return [`question ${event.id}`];
  if (!('taskId' in event)) return ['run'];
  const isOpen = event.metadata.taskId === event.taskId;
  return isOpen ? [`in ${event.taskId}`, `start of ${event.taskId}`] : ['harness:plan', 'harness:plan'];
}

/** Makes a function that names the events of one run which come again in a rerun. It gives each the same name there. */
export function landmarkNamer(): (event: HarnessEvent) => string | undefined {
  const counts = new Map<string, number>();
  const started = new Set<string>();
  const openCalls = new Map<string, string>();
  const numbered = (name: string): string =>
    `${name} ${counts.set(name, (counts.get(name) ?? 0) + 1).get(name)}`;

  return (event) => {
    const { topic, metadata } = event;
    if (event.type === 'agent' && !callKind(event).isWork) return undefined;
    if (isFromWorkflow(event)) return numbered(`${topic} in ${metadata.taskId}`);
    if (event.type === 'task') return numbered(`${topic} ${event.id}`);
    if (event.type === 'phase') return numbered(`${topic} ${event.name}`);
    if (topic === 'harness:start' || topic === 'harness:plan') return numbered(topic);
    if (event.type === 'validation' || event.topic === 'harness:question' || event.topic === 'harness:answer')
      return `${topic} ${event.callId}`;
    if (event.topic === 'harness:memo' && event.since !== undefined) return `${topic} ${event.callId}`;
    if (event.topic === 'agent:session_start') {
      // A call that a steer has restarted starts only once in a rerun.
      const isRestart = started.has(event.callId);
      started.add(event.callId);
      openCalls.set(metadata.spanId, event.callId);
      return isRestart ? undefined : `${topic} ${event.callId}`;
    }
    if (event.topic !== 'agent:session_end') return undefined;
    const callId = openCalls.get(metadata.spanId);
    openCalls.delete(metadata.spanId);
    return codeOf(event.error) === 'STEERED' ? undefined : `${topic} ${callId}`;
  };
}

/** Whether a command closes a task some time after the task's last event, and so has a place in the order of endings. */
export function endsTaskLater({ event, after }: RecordedCommand): boolean {
  return event.kind === 'cancel' && event.metadata.taskId !== undefined && event.inReplyTo !== after.seq;
}
