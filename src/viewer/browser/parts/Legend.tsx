import type { VNode } from 'preact';
import type { Tone } from '../model/words';

const MARBLES: Partial<Record<Tone, string>> = {
  narrative: 'narrative',
  text: 'text',
  tool: 'tool',
  changes: 'changes',
  status: 'status',
  custom: 'custom',
  error: 'error',
};
const KEYS = { '↑↓←→': 'move', Enter: 'details', '/': 'filter', f: 'failures', '+ −': 'zoom' };

export function Legend(): VNode {
  return (
    <footer class="legend">
      <p aria-hidden="true">
        {Object.entries(MARBLES).map(([tone, name]) => (
          <span>
            <i class={`dot ${tone}`} /> {name}
          </span>
        ))}
      </p>
      <p id="keys">
        {Object.entries(KEYS).map(([key, meaning]) => (
          <span>
            <kbd>{key}</kbd> {meaning}{' '}
          </span>
        ))}
      </p>
    </footer>
  );
}
