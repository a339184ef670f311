import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Command, QuestionEvent } from '../../../events/HarnessEvent';
import type { TaskOverview } from '../../../sinks/overview/TaskTable';
import { sendCommand } from '../server';
import { usePage } from './PageContext';
import { moveFocusTo } from './widgets';

export function PauseButton(): VNode {
  const { isPaused } = usePage().timeline.overview;
  const [send, reply] = useCommand();
  return (
    <div class="pause">
      <button class="action" onClick={() => void send({ kind: isPaused ? 'continue' : 'pause' })}>
        {isPaused ? 'Continue' : 'Pause'}
      </button>
      {reply}
    </div>
  );
}

/** Steers or skips a task that is running or still to come. */
export function TaskControls({ task: { id, state } }: { task: Readonly<TaskOverview> }): VNode {
  return (
    <div class="controls" role="group" aria-label="Controls">
      <TextCommand
        draftKey={`steer ${id}`}
        label={`Advice for ${id}`}
        action="Steer"
        done={state === 'running' ? 'Sent to the agent.' : 'The agent gets it when the task starts.'}
        toCommand={(text) => ({ kind: 'steer', taskId: id, text })}
      />
      <SkipButton taskId={id} />
    </div>
  );
}

export function AnswerForm({ question: { key } }: { question: QuestionEvent }): VNode {
  return (
    <TextCommand
      draftKey={`answer ${key}`}
      label="Your answer"
      action="Answer"
      toCommand={(value) => ({ kind: 'answer', id: key, value, typed: true })}
      // The form goes away with its question.
      onSent={() => document.getElementById('lanes')?.focus({ preventScroll: true })}
    />
  );
}

/** A skip cannot be taken back, so it takes a second press. */
function SkipButton({ taskId }: { taskId: string }): VNode {
  const [isAsking, setAsking] = useState(false);
  const [send, reply] = useCommand();
  const skip = (): void => {
    // This button goes away with the task.
    document.getElementById('details')?.focus();
    setAsking(false);
    void send({ kind: 'cancel', taskId });
  };
  return (
    <div>
      <button class={isAsking ? 'action failed' : 'action'} onClick={isAsking ? skip : () => setAsking(true)}>
        {isAsking ? `Yes, skip ${taskId}` : 'Skip'}
      </button>
      {isAsking && (
        <button
          class="action"
          onClick={({ currentTarget }) => (
            moveFocusTo(currentTarget.previousElementSibling),
            setAsking(false)
          )}
        >
          Keep it
        </button>
      )}
      <small>The task stays open, and the run goes on.</small>
      {reply}
    </div>
  );
}

interface TextCommandProps {
  draftKey: string;
  label: string;
  action: string;
  /** What to say once the run has taken the command. */
  done?: string;
  toCommand: (text: string) => Command;
  onSent?: () => void;
}

/** What has been typed and not sent. It outlives the forms, which go when the selection moves or a resume starts. */
const drafts = new Map<string, string>();

function TextCommand({ draftKey, label, action, done, toCommand, onSent }: TextCommandProps): VNode {
  const [text, setText] = useState(drafts.get(draftKey) ?? '');
  const [send, reply] = useCommand();
  const edit = (value: string): void => {
    drafts.set(draftKey, value);
    setText(value);
  };
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const sent = drafts.get(draftKey) ?? '';
    if (sent.trim() === '' || !(await send(toCommand(sent), done))) return;
    if (drafts.get(draftKey) === sent) edit('');
    onSent?.();
  };
  return (
    <form onSubmit={(event) => void submit(event)}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={`${label}…`}
        value={text}
        onInput={({ currentTarget }) => edit(currentTarget.value)}
        onKeyDown={(event) =>
          event.key === 'Enter' && !event.shiftKey && !event.isComposing && void submit(event)
        }
      />
      <button class="action primary">{action}</button>
      {reply}
    </form>
  );
}

/** Gives a function that sends one command at a time, and the line that says what became of the last. */
function useCommand(): [send: (command: Command, done?: string) => Promise<boolean>, reply: VNode] {
  const [reply, setReply] = useState<{ text?: string; isRefusal?: boolean }>({});
  const isSending = useRef(false);
  const send = async (command: Command, done?: string): Promise<boolean> => {
    if (isSending.current) return false;
    isSending.current = true;
    setReply({});
    const problem = await sendCommand(command);
    isSending.current = false;
    setReply({ text: problem ?? done, isRefusal: problem !== undefined });
    return problem === undefined;
  };
  return [
    send,
    <p class={reply.isRefusal ? 'reply failed' : 'reply complete'} aria-live="polite">
      {reply.text}
    </p>,
  ];
}
