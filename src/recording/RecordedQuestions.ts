import { codeOf } from '../events/HarnessError';
import type { AnswerEvent, HarnessEvent, QuestionEvent } from '../events/HarnessEvent';
import type { RecordedQuestion, Recording } from '../steps/Recording';

/** The questions of a recording, each as it was last asked. */
export class RecordedQuestions {
  private readonly byId = new Map<string, RecordedQuestion>();
  /** The timeouts that ended a run. To reuse one would only end the run again. */
  private readonly fatal = new Set<AnswerEvent>();

  observe(event: HarnessEvent): void {
    if (event.type === 'harness' && event.topic === 'harness:question')
      this.byId.set(event.callId, { start: event });
    else if (event.type === 'harness' && event.topic === 'harness:answer') this.addAnswer(event);
    else if (event.topic === 'harness:error') {
      for (const { end } of this.byId.values())
        if (end?.error?.message === event.message) this.fatal.add(end);
    }
  }

  /** Adds a question of an earlier run: its answer if that may be reused, or else the event that asked it. */
  restore(event: QuestionEvent | AnswerEvent, isAnswered: boolean): void {
    this.byId.set(event.callId, { start: event, ...(isAnswered && { end: event as AnswerEvent }) });
  }

  /** By step id. A resume asks again what was withdrawn, and gives new time to what ended the run. */
  usableIn(mode: Recording['mode']): Map<string, RecordedQuestion> {
    const forResume = ({ start, end }: RecordedQuestion): RecordedQuestion => {
      if (!end?.error) return { start, end };
      if (codeOf(end.error) !== 'QUESTION_TIMEOUT') return { start };
      return this.fatal.has(end) ? { start: { ...start, until: undefined } } : { start, end };
    };
    return new Map(
      [...this.byId].map(([id, question]) => [id, mode === 'resume' ? forResume(question) : question]),
    );
  }

  private addAnswer(end: AnswerEvent): void {
    const asked = this.byId.get(end.callId);
    if (asked && !asked.end && asked.start.metadata.runId === end.metadata.runId) asked.end = end;
    // A resume repeats an answer without its question. If it was stopped before it had, the earlier answer stands.
    else if (!end.cancelled) this.byId.set(end.callId, { start: end, end });
  }
}
