import type { Question } from '../events/HarnessEvent';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import type { WorkItem } from '../steps/PendingWork';
import { sourceRecordingKey } from '../steps/Recording';
import type { CommandOf } from './accept';

/** A question that waits for its answer. */
export interface OpenQuestion extends Question {
  until?: Date;
  /** The pending work inside which it was asked, and which cannot end before it does. */
  blocks: readonly WorkItem[];
  /** Its schema has not finished with an answer. */
  isValidating?: boolean;
  offer(command: CommandOf<'answer'>): void;
}

/** A run's open questions, and the answers that were sent for those that a resume has not reached yet. */
export class Questions {
  /** Oldest first. */
  readonly open = new Set<OpenQuestion>();
  /** By step id, each with the key of the question that was left open there. */
  readonly earlyAnswers = new Map<string, { command: CommandOf<'answer'>; key: string }>();
  /** The step ids of the questions that this run has asked. */
  private readonly asked = new Set<string>();

  constructor(private readonly run: Run) {}

  /** Returns why the command cannot be accepted, if it cannot. */
  answer(command: CommandOf<'answer'>): string | undefined {
    const isNamed = ({ id, key }: Question): boolean => command.id === id || command.id === key;
    const named = [...this.open].filter(isNamed);
    const open = named.find(({ isValidating }) => !isValidating) ?? named[0];
    if (open) return void open.offer(command);

    const recording = this.run.get(sourceRecordingKey);
    const leftOpen = [...(recording?.mode === 'resume' ? recording.questions.values() : [])].find(
      ({ start, end }) =>
        !end && isNamed(start) && !this.asked.has(start.callId) && !this.earlyAnswers.has(start.callId),
    );
    if (!leftOpen) return `no question ${JSON.stringify(command.id)} is open`;
    this.earlyAnswers.set(leftOpen.start.callId, { command, key: leftOpen.start.key });
    return undefined;
  }

  /** Opens a question, has `publish` announce it, and offers it any answer that was sent ahead. */
  ask(question: OpenQuestion, publish: () => void): void {
    const { callId, id, key } = question;
    const early = this.earlyAnswers.get(callId);
    this.earlyAnswers.delete(callId);
    this.open.add(question);
    this.asked.add(callId);
    publish();
    if (!early || !this.open.has(question)) return;
    if (early.key === key) question.offer(early.command);
    else reportUnused(`The question "${id}" has changed`);
  }
}

export const questionsKey = (run: Run): Questions => new Questions(run);

export function reportUnused(why: string): void {
  status(`${why}, so the answer that was sent for it is not used.`, { importance: 'critical' });
}
