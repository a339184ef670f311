import type { VNode } from 'preact';
import type { EmittedEvent, HarnessEvent } from '../../../events/HarnessEvent';
import { gistOf } from '../model/textOf';
import { counted, toneOf } from '../model/words';
import { Diff } from './Diff';
import { Text } from './Text';

/** An event that happens inside a bar. */
export function Entry({ event }: { event: HarnessEvent }): VNode {
  if (event.topic === 'agent:changes') return <Diff patch={event.patch} />;
  return (
    <div class="entry">
      <i class={`dot ${toneOf(event)}`} role="img" aria-label={event.topic} title={event.topic} />
      <div>{bodyOf(event)}</div>
    </div>
  );
}

function bodyOf(event: HarnessEvent): VNode {
  switch (event.topic) {
    case 'agent:narrative':
      return <Text value={event.text} look="narrative" />;
    case 'agent:text':
    case 'agent:tool_progress':
      return <Text value={event.text} look="prose" />;
    case 'agent:thinking':
      return <Text title="Thinking" value={event.text} look="prose" lines={4} />;
    case 'harness:status':
      return <Text value={event.message} look="prose" lines={event.attempt ? 1 : 8} />;
    case 'harness:plan':
      return <p>Planned {counted(event.tasks.length, 'task')}.</p>;
    case 'harness:memo':
      return (
        <>
          <Text title={gistOf(event.callId)} value={event.value} />
          {event.patch && <Diff patch={event.patch} />}
        </>
      );
    case 'step':
      return (
        <>
          <b>{gistOf(event.step)}</b>
          <Text title="Input" value={event.input} />
          <Text title="Output" value={event.output} />
        </>
      );
    default:
      return (
        <>
          <b>{event.topic}</b>
          <Text value={(event as unknown as EmittedEvent).data} />
        </>
      );
  }
}
