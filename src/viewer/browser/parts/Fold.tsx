import type { ComponentChild, VNode } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  title: ComponentChild;
  /** Until the user says otherwise. */
  isOpen?: boolean;
  /** Called only while it is open. */
  children: () => ComponentChild;
}

export function Fold({ title, isOpen = false, children }: Props): VNode {
  const [wanted, setWanted] = useState<boolean | undefined>(undefined);
  const open = wanted ?? isOpen;
  return (
    <div class="fold">
      <button class="summary" aria-expanded={open} onClick={() => setWanted(!open)}>
        {title}
      </button>
      {open && <div>{children()}</div>}
    </div>
  );
}
