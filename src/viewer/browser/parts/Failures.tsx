import type { VNode } from 'preact';
import { type Failure, reasonOf } from '../model/failuresOf';
import { Paged } from './Paged';
import { useScene } from './Scene';

export function Failures({ failures }: { failures: Failure[] }): VNode | null {
  const { chosen, reveal } = useScene();
  if (failures.length === 0) return null;
  return (
    <nav class="failures" aria-label="Failures">
      <h2>
        Failures <span>{failures.length.toLocaleString('en-US')}</span>
      </h2>
      <div>
        <Paged items={failures} size={50}>
          {({ bar, isPast }) => (
            <button
              class={isPast ? 'past' : 'failed'}
              aria-current={bar === chosen}
              onClick={() => reveal(bar)}
            >
              <i class="sign failed" />
              <b>{bar.lane === bar ? bar.name : `${bar.lane.name} · ${bar.name}`}</b>
              <span>{reasonOf(bar)}</span>
              {isPast && <small>{bar.kind === 'attempt' ? 'retried' : 'went on'}</small>}
            </button>
          )}
        </Paged>
      </div>
    </nav>
  );
}
