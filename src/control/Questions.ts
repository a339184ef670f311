import stringify from 'safe-stable-stringify';
import type { Question } from '../events/HarnessEvent';
import { status } from '../scope/publish';
import type { Run } from '../scope/Run';
import { sourceRecordingKey } from '../steps/Recording';
import type { CommandOf } from './accept';

/** A question that waits for its answer. */
export interface OpenQuestion extends Question {
  until?: Date;
  /** The pending work inside which it was asked. */
  blocks: readonly object[];
  offer(command: CommandOf<'answer'>): void;
}

/** A run's open questions, and the answers that were sent for those that a resume has not reached yet. */
export class Questions {
  /** Oldest first. */
  readonly open = new Set<OpenQuestion>();
  private readonly earlyAnswers = new Map<string, CommandOf<'answer'>>();
  /** The step ids of the questions that this run has asked. */
  private readonly asked = new Set<string>();

  constructor(private readonly run: Run) {}

  /** Returns why the command cannot be accepted, if it cannot. */
  answer(command: CommandOf<'answer'>): string | undefined {
    const isNamed = ({ id, callId }: Question): boolean => command.id === id || command.id === callId;
    const open = [...this.open].find(isNamed);
    if (open) return void open.offer(command);

    const recording = this.run.get(sourceRecordingKey);
    const leftOpen = [...(recording?.mode === 'resume' ? recording.questions.values() : [])].find(
      ({ start, end }) =>
        !end && isNamed(start) && !this.asked.has(start.callId) && !this.earlyAnswers.has(start.callId),
    );
    if (!leftOpen) return `no question ${JSON.stringify(command.id)} is open`;
    this.earlyAnswers.set(leftOpen.start.callId, command);
    return undefined;
  }

  /** Opens a question, has `publish` announce it, and offers it any answer that was sent ahead. */
  ask(question: OpenQuestion, publish: () => void): void {
    const { callId, id } = question;
    this.open.add(question);
    this.asked.add(callId);
    const early = this.earlyAnswers.get(callId);
    const recorded = this.run.get(sourceRecordingKey)?.questions.get(callId)?.start;
    publish();
    if (!early || !this.open.has(question)) return;
    if (recorded && isSameQuestion(recorded, question)) return question.offer(early);
    status(`The question "${id}" has changed, so the answer that was sent for it is not used.`, {
      importance: 'critical',
    });
  }
}

export const questionsKey = (run: Run): Questions => new Questions(run);

/** Whether an answer to the one holds for the other. The order of keys in the details does not matter. */
export function isSameQuestion(a: Question, b: Question): boolean {
  return a.text === b.text && stringify(a.details) === stringify(b.details);
}
