import type { VNode } from 'preact';
import type { QuestionEvent } from '../../../events/HarnessEvent';
import type { Bar } from '../model/Bar';
import { pluralize, toText } from '../model/labels';
import { AnswerForm } from './Controls';
import { usePage } from './PageContext';
import { Description, Fields, Paged } from './widgets';

/** All that waits for a person: questions, a plan to approve, and a person's own tasks. */
export function Waiting(): VNode {
  const { timeline, reveal } = usePage();
  const { questions, awaitsApproval, counts } = timeline.overview;
  // A task that has started waits at a question, which is listed as such.
  const tasks = counts.waiting > 0 ? timeline.planned.filter(({ task }) => task?.state === 'waiting') : [];
  const isEmpty = questions.length + tasks.length === 0 && !awaitsApproval;
  return (
    // It is always there, so that a screen reader announces what appears in it.
    <div aria-live="polite">
      {!isEmpty && (
        <section class="for-you" aria-label="Waiting for you">
          <h2>Waiting for you</h2>
          {questions.map((question) => (
            <Question key={question.key} question={question} />
          ))}
          {awaitsApproval && (
            <p>
              <button class="link" onClick={() => reveal(timeline.run)}>
                Read the plan
              </button>
              , and edit its files if you like. To approve it, run{' '}
              <code class="command">harness resume --yes</code>
            </p>
          )}
          {tasks.length > 0 && <WaitingTasks bars={tasks} />}
        </section>
      )}
    </div>
  );
}

function Question({ question }: { question: QuestionEvent }): VNode {
  const { timeline, takesCommands } = usePage();
  const { id, key, text, details, metadata } = question;
  const { questions, outcome } = timeline.overview;
  // The key names just this question, and needs no quotes in a shell.
  const name =
    /^\w[\w.:/-]*$/.test(id) && questions.filter((other) => other.id === id).length === 1 ? id : key;
  return (
    <div class="question">
      <p>
        {metadata.taskId && <small>{toText(metadata.taskId)} asks: </small>}
        <b>{toText(text)}</b>
      </p>
      <Fields value={details} />
      {takesCommands && <AnswerForm question={question} />}
      {outcome === 'waiting' && (
        <p>
          The run has parked. To answer, run <code class="command">{`harness answer ${name} <text>`}</code>
        </p>
      )}
    </div>
  );
}

function WaitingTasks({ bars }: { bars: Bar[] }): VNode {
  const { reveal } = usePage();
  // An older recording does not say which of the waiting tasks are a person's.
  const own = bars.some(({ task }) => task?.manual) ? bars.filter(({ task }) => task?.manual) : bars;
  const blocked = bars.length - own.length;
  return (
    <div>
      <Paged items={own} size={5}>
        {(bar) => (
          <button class="summary" onClick={() => reveal(bar)}>
            <i class="sign waiting" />
            <b>{bar.name}</b>
            <span>
              <Description bar={bar} />
            </span>
          </button>
        )}
      </Paged>
      <p class="about">
        Tick a task in its file once you have done it, then resume.
        {blocked > 0 && ` That lets ${pluralize(blocked, 'more task')} start.`}
      </p>
    </div>
  );
}
