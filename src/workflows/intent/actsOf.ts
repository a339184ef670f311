import { type Act, actOf, CHANGES, QUESTIONS } from './actOf';
import type { Clause } from './clausesOf';
import { type Core, coreOf } from './coreOf';
import * as words from './vocabulary';

/**
 * What earlier clauses make of a verb of change. In a `question` or in others' words it is not asked of anyone, in a
 * `search` only a repair is, and in a `story` it may not be.
 */
type Scope = 'free' | 'story' | 'search' | 'question' | 'quotation' | 'pasted text';

/** The scope that a clause leaves for the next one. */
function scopeAfter(scope: Scope, act: Act, { text }: Core, next: Clause): Scope {
  const newLine = next.joint === 'line';
  const introduces = newLine || next.joint === 'colon';
  if (scope === 'pasted text') return scope;
  if (QUESTIONS.includes(act) && introduces && words.POINTERS.test(text)) return 'pasted text';
  if (!CHANGES.includes(act) && introduces && words.REPORTS.test(text)) {
    return newLine ? 'pasted text' : 'quotation';
  }
  if (newLine) return 'free';
  if (scope === 'quotation') return scope;
  if (next.joint === 'sentence') return 'free';
  if (scope !== 'free' && scope !== 'story') return scope;

  const hasSubject = words.SUBJECTS.test(text);
  if (QUESTIONS.includes(act)) return words.QUESTIONS.test(text) || hasSubject ? 'question' : 'search';
  const looks = act === 'look' || act === 'study';
  if (looks && words.HOW_TO.test(text)) return 'question';
  if (looks && hasSubject && words.EMBEDDED_QUESTIONS.test(text)) return 'search';
  if (act === 'aim') return 'story';
  if (act === 'proposal' || act === 'prohibition') return next.joint === 'and' ? 'question' : scope;
  if (act === 'remark' && hasSubject) return next.joint === 'and' ? 'search' : 'story';
  return scope;
}

function within(scope: Scope, act: Act, clause: Clause, { text, requested }: Core): Act {
  if (scope === 'free' || !CHANGES.includes(act)) return act;
  const repairsIt = words.REPAIRS_IT.test(text);
  const apart = clause.joint !== 'and';
  switch (scope) {
    case 'story':
      return requested || repairsIt ? act : 'aim';
    case 'search':
      return requested || words.REPAIRS.test(text) || (apart && act === 'order') ? act : 'proposal';
    case 'question':
      return (requested && apart) || (repairsIt && apart && !clause.asked) ? act : 'remark';
    default:
      return repairsIt || /^(?:can|could) you /.test(clause.words) ? act : 'remark';
  }
}

/** What each clause does, given those before it. */
export function actsOf(clauses: Clause[]): Act[] {
  let scope: Scope = 'free';
  return clauses.map((clause, at) => {
    const core = coreOf(clause.words);
    const act = within(scope, actOf(clause, core), clause, core);
    const next = clauses[at + 1];
    if (next) scope = scopeAfter(scope, act, core, next);
    return act;
  });
}
