import type { VNode } from 'preact';
import type { Rows } from '../model/Rows';
import { counted } from '../model/words';
import type { Zoom } from './useZoom';

interface Props {
  text: string;
  onText: (text: string) => void;
  rows: Rows;
  zoom: Zoom;
}

export function Toolbar({ text, onText, rows, zoom }: Props): VNode {
  const { events, topics } = rows.timeline;
  const all = counted(events.length, 'event');
  return (
    <div class="toolbar">
      <input
        id="selector"
        type="search"
        list="topics"
        aria-label="Filter by selector or task id"
        placeholder="Filter: agent:*, task:failed, a task id…"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => onText(currentTarget.value)}
        onKeyDown={({ key }) => key === 'Enter' && document.getElementById('lanes')?.focus()}
      />
      <datalist id="topics">
        {[...topics]
          .slice(0, 100)
          .sort()
          .map((topic) => (
            <option value={topic} />
          ))}
      </datalist>
      <span class="count">{rows.isFiltered ? `${rows.matches.toLocaleString('en-US')} of ${all}` : all}</span>
      <div class="group" role="group" aria-label="Zoom">
        <button onClick={zoom.out} disabled={!zoom.isZoomed} aria-label="Zoom out" title="Zoom out (-)">
          −
        </button>
        <button onClick={zoom.in} aria-label="Zoom in" title="Zoom in (+), or Ctrl and the wheel">
          +
        </button>
        <button onClick={zoom.fit} disabled={!zoom.isZoomed} title="Show the whole run (0)">
          Fit
        </button>
      </div>
    </div>
  );
}
