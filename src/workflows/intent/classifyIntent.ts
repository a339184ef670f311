import { type Act, CHANGES, QUESTIONS } from './actOf';
import { actsOf } from './actsOf';
import { clausesOf } from './clausesOf';
import { proseOf } from './proseOf';

/** What a request asks for: a change to the project, an answer, or possibly either. */
export type Intent = 'write' | 'read' | 'ambiguous';

/**
 * Tells what a request in plain English asks for, at once and with no model. When unsure, it is ambiguous.
 *
 * @example
 * classifyIntent('could you add a health check?'); // 'write'
 * classifyIntent('where is the health check?'); // 'read'
 * classifyIntent('look at the health check'); // 'ambiguous'
 */
export function classifyIntent(text: string): Intent {
  const acts = actsOf(clausesOf(proseOf(text)));
  const has = (...kinds: Act[]): boolean => kinds.some((kind) => acts.includes(kind));
  const last = (...kinds: Act[]): number => acts.findLastIndex((act) => kinds.includes(act));

  if (has('skip')) return 'read';
  if (has('prohibition')) return has('order', 'hint') && !has(...QUESTIONS) ? 'ambiguous' : 'read';
  if (has(...CHANGES)) {
    const change = last(...CHANGES);
    if (last('retraction', 'open question') > change) return 'ambiguous';
    if (has('order')) return last('doubt') > change ? 'ambiguous' : 'write';
    if (last(...QUESTIONS) > change) return has('hint') ? 'ambiguous' : 'read';
    return has(...QUESTIONS, 'study') && !has('hint') ? 'ambiguous' : 'write';
  }
  if (has('consent')) return has('proposal') ? 'write' : 'ambiguous';
  if (has(...QUESTIONS)) return last('look', 'open question') > last(...QUESTIONS) ? 'ambiguous' : 'read';
  if (has('look', 'study', 'open question', 'proposal', 'remark')) return 'ambiguous';
  return has('pleasantry', 'retraction') ? 'read' : 'ambiguous';
}
