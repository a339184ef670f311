import { findJsonObjects } from '../../../agents/parseReply';
import { readVerdict, type ReviewResult } from '../../../agents/verdict';

/** The verdict in a text of the Reviewer, as the workflow read it, and the words around it. */
export function findVerdict(text: string): (ReviewResult & { prose: string }) | undefined {
  for (const { value, start, end } of findJsonObjects(text).reverse()) {
    const verdict = readVerdict(value as Record<string, unknown>);
    if (!verdict) continue;
    const before = text
      .slice(0, start)
      .trimEnd()
      .replace(/```(json)?$/, '');
    return { ...verdict, prose: `${before}${text.slice(end).replace(/^\s*```/, '')}`.trim() };
  }
  return undefined;
}
