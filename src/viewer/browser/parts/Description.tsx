import type { VNode } from 'preact';

/** A line from a task file, with what it has between backticks as code. */
export function Description({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}
