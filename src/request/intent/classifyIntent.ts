import {
  type Act,
  CHANGE_ACTS,
  classifyClause,
  type Core,
  QUESTION_ACTS,
  stripOpenings,
} from './classifyClause';
import { type Clause, splitClauses } from './splitClauses';
import * as words from './vocabulary';

/** What a request asks for: a change to the project, an answer, or possibly either. */
export type Intent = 'write' | 'read' | 'ambiguous';

/**
 * Decides what a request in plain English asks for, at once and with no model. When unsure, it is ambiguous.
 *
 * @example
 * classifyIntent('could you add a health check?'); // 'write'
 * classifyIntent('where is the health check?'); // 'read'
 * classifyIntent('look at the health check'); // 'ambiguous'
 */
export function classifyIntent(text: string): Intent {
  const acts = classifyClauses(splitClauses(text));
  const has = (...kinds: Act[]): boolean => kinds.some((kind) => acts.includes(kind));
  const last = (...kinds: Act[]): number => acts.findLastIndex((act) => kinds.includes(act));

  if (has('skip')) return 'read';
  if (has('prohibition')) return has('order', 'hint') && !has(...QUESTION_ACTS) ? 'ambiguous' : 'read';
  if (has(...CHANGE_ACTS)) {
    const change = last(...CHANGE_ACTS);
    if (last('retraction', 'open question') > change) return 'ambiguous';
    if (has('order')) return last('doubt') > change ? 'ambiguous' : 'write';
    if (last(...QUESTION_ACTS) > change) return has('hint') ? 'ambiguous' : 'read';
    return has(...QUESTION_ACTS, 'study') && !has('hint') ? 'ambiguous' : 'write';
  }
  if (has('consent')) return has('proposal') ? 'write' : 'ambiguous';
  if (has(...QUESTION_ACTS))
    return last('look', 'open question') > last(...QUESTION_ACTS) ? 'ambiguous' : 'read';
  if (has('look', 'study', 'open question', 'proposal', 'remark')) return 'ambiguous';
  return has('pleasantry', 'retraction') ? 'read' : 'ambiguous';
}

/**
 * The setting that earlier clauses give to a verb of change. In a `question`, a `quotation` or `pasted text` the verb
 * is no order. In a `search` only a repair is an order, and in a `story` the verb may be only an aim.
 */
type Setting = 'free' | 'story' | 'search' | 'question' | 'quotation' | 'pasted text';

function nextSetting(setting: Setting, act: Act, { text }: Core, next: Clause): Setting {
  const newLine = next.joint === 'line';
  const introduces = newLine || next.joint === 'colon';
  if (setting === 'pasted text') return setting;
  if (QUESTION_ACTS.includes(act) && introduces && words.POINTERS.test(text)) return 'pasted text';
  if (!CHANGE_ACTS.includes(act) && introduces && words.REPORTS.test(text)) {
    return newLine ? 'pasted text' : 'quotation';
  }
  if (newLine) return 'free';
  if (setting === 'quotation') return setting;
  if (next.joint === 'sentence') return 'free';
  if (setting !== 'free' && setting !== 'story') return setting;

  const hasSubject = words.SUBJECTS.test(text);
  if (QUESTION_ACTS.includes(act)) return words.QUESTIONS.test(text) || hasSubject ? 'question' : 'search';
  const looks = act === 'look' || act === 'study';
  if (looks && words.HOW_TO.test(text)) return 'question';
  if (looks && hasSubject && words.EMBEDDED_QUESTIONS.test(text)) return 'search';
  if (act === 'aim') return 'story';
  if (act === 'proposal' || act === 'prohibition') return next.joint === 'and' ? 'question' : setting;
  if (act === 'remark' && hasSubject) return next.joint === 'and' ? 'search' : 'story';
  return setting;
}

function applySetting(setting: Setting, act: Act, clause: Clause, { text, requested }: Core): Act {
  if (setting === 'free' || !CHANGE_ACTS.includes(act)) return act;
  const repairsIt = words.REPAIRS_IT.test(text);
  const apart = clause.joint !== 'and';
  switch (setting) {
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
function classifyClauses(clauses: Clause[]): Act[] {
  let setting: Setting = 'free';
  return clauses.map((clause, at) => {
    const core = stripOpenings(clause.words);
    const act = applySetting(setting, classifyClause(clause, core), clause, core);
    const next = clauses[at + 1];
    if (next) setting = nextSetting(setting, act, core, next);
    return act;
  });
}
