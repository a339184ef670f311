import type { ErrorCode } from '../../events/HarnessError';
import type { Failure } from './Decoder';
import { endOfLimit } from './endOfLimit';

const SIGNS: [ErrorCode, RegExp][] = [
  [
    'AGENT_LOGIN',
    /not (logged|signed) in|invalid (x-)?api.key|run \/login|authentication.(required|failed|error)|\b401 unauthorized|api error: 401/i,
  ],
  [
    'AGENT_RATE_LIMITED',
    /\brate.limit(ed|.error|.exceeded|.reached)|usage limit|too many requests|resource_exhausted|api error: 429/i,
  ],
  ['AGENT_OVERLOADED', /\boverloaded(_error|\W*$)|529 overloaded|api error: 529/im],
];

// The whole reply must be the notice: an agent that works on rate limiting may well talk of limits.
const LIMIT_NOTICE =
  /^(you['’]ve (hit|reached) your [\w -]{0,30}limit|you['’]re out of (extra )?usage|(claude( ai)? usage|\d+-hour|session|(opus |sonnet )?weekly) limit reached)( ?[|·∙•].*|[.!]?|\. (your limit|try again|resets|upgrade).*)$/i;

/** The cause that an error text points to, for a program that gives no code. */
export function causeIn(text: string): ErrorCode {
  if (isLimitNotice(text)) return 'AGENT_RATE_LIMITED';
  return SIGNS.find(([, sign]) => sign.test(text))?.[0] ?? 'AGENT_FAILED';
}

/** Some versions of the programs give the notice of a usage limit as if it were the model's reply. */
export function isLimitNotice(reply: string): boolean {
  return reply.length < 300 && LIMIT_NOTICE.test(reply.trim());
}

/** The program that failed, as a message should speak of it. */
export interface Program {
  name: string;
  howToLogIn?: string;
}

/** Words a failure: the cause, the remedy, and then what the program itself `said`. */
export function failure(code: ErrorCode, program: Program, said: string, until = endOfLimit(said)): Failure {
  const { name, howToLogIn = 'Log in to its program, or set its API key' } = program;
  const wording: Partial<Record<ErrorCode, string>> = {
    AGENT_LOGIN: `is not logged in, or its key was refused. ${howToLogIn}, then try again.`,
    AGENT_RATE_LIMITED: `has hit a usage limit. Try again ${until ? `after ${until.toISOString()}` : 'later'}.`,
    AGENT_OVERLOADED: 'found its model overloaded. Try again in a few minutes, or choose another model.',
    AGENT_INTERRUPTED: 'was interrupted before it had finished. Run it again.',
    AGENT_NO_RESULT: 'ended without a result, so its work may be half done. Run it again.',
    BUDGET_REACHED: 'stopped at the cost limit. Raise the budget to go on.',
  };
  const known = wording[code];
  const message = known ? `${name} ${known}${said && ` It said: ${said}`}` : `${name} failed: ${said}`;
  return { kind: 'failure', code, message, ...(code === 'AGENT_RATE_LIMITED' && until && { until }) };
}
