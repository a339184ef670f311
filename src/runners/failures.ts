// Why a call can fail: how each cause shows, how it is worded, and what a run does about it.
import type { ErrorCode } from '../events/HarnessError';
import { endOfLimit } from './endOfLimit';

/** A run waits for a `passing` failure to end, stops at a `lasting` one, and uses a retry on the `task`'s own. */
export type FailureKind = 'passing' | 'lasting' | 'task';

/** Why a call failed, before it is made an error. */
export interface Failure {
  kind: 'failure';
  code: ErrorCode;
  message: string;
  until?: Date;
}

/** The program that failed, as a message should speak of it. */
export interface Program {
  name: string;
  howToLogIn?: string;
}

interface Cause {
  kind: FailureKind;
  /** Matches an HTTP status, or a program's own name for the error. */
  labels?: RegExp;
  /** Any of these in an error's text points to the cause. They must not match what a project's own code prints. */
  signs?: RegExp[];
  /** Follows the name of the program or the agent. */
  problem?: string;
  remedy?: string | ((program: Program, until?: Date) => string);
}

/** The first that matches wins. The lasting causes come first, since many of them arrive as a 429. */
const CAUSES: Partial<Record<ErrorCode, Cause>> = {
  BUDGET_REACHED: {
    kind: 'lasting',
    labels: /^error_max_budget_usd$/,
    problem: 'stopped at the cost limit',
    remedy: 'Raise the budget to go on.',
  },
  AGENT_ACCOUNT_DISABLED: {
    kind: 'lasting',
    labels:
      /^(account_on_hold|oauth_org_not_allowed|verification_required|(member|seat_tier|org_service)_level_disabled)$/,
    signs: [
      /(usage allocation|organi[sz]ation) has been disabled|belongs to a disabled organi[sz]ation/i,
      /service is disabled for your org|seat type doesn['’]t include|with your chatgpt plan, upgrade/i,
    ],
    problem: 'may not be used with this account',
    remedy: 'Ask its administrator to allow it, or log in with another account.',
  },
  AGENT_NO_CREDIT: {
    kind: 'lasting',
    labels: /^(402|billing_error|out_of_credits|\w+_zero_credit_limit)$/,
    signs: [
      /credit balance is too low|(usage credits|extra usage) (is |are )?required|requires usage credits/i,
      /(you['’]re|workspace is) out of (usage )?credits(?!.*resets)|org is out of usage/i,
      /^quota exceeded\. check your plan|exceeded your current quota|insufficient_quota/im,
      /(hit|reached) your .{0,30}spend (cap|limit)|specified (workspace )?api usage limits/i,
      /usage limit is set to \$0/i,
    ],
    problem: 'has no credit left, or has reached its spend cap',
    remedy: 'Add credit or raise the cap, then try again.',
  },
  AGENT_MODEL_UNKNOWN: {
    kind: 'lasting',
    labels: /^(404|model_not_found)$/,
    signs: [
      /model_not_found|issue with the selected model|cannot use this model|^(error: )?unknown model\b/im,
      /\bthe model `\S+` does not exist|model is not supported when/i,
    ],
    problem: 'cannot use its model',
    remedy: "Check the model's name (--model) and the address of the API.",
  },
  AGENT_LOGIN: {
    kind: 'lasting',
    labels: /^(401|403|authentication_failed|cloud_credential_error)$/,
    signs: [
      /not (logged|signed) in|token.*(log|sign) in again|run \/login|^missing environment variable: `/i,
      /invalid (x-)?api.key|authentication.(required|failed|error)|\b401 unauthorized/i,
    ],
    problem: 'is not logged in, or its key was refused',
    remedy: ({ howToLogIn = 'Log in to its program, or set its API key' }) =>
      `${howToLogIn}, then try again.`,
  },
  AGENT_SETTINGS_INVALID: {
    kind: 'lasting',
    signs: [/cannot be used with root\/sudo|^error loading config\.toml/im],
    problem: 'does not start with these settings',
    remedy: 'Change what it names, then try again.',
  },
  AGENT_NOT_INSTALLED: { kind: 'lasting' },
  AGENT_UNAVAILABLE: { kind: 'lasting' },
  AGENT_INTERRUPTED: {
    kind: 'lasting',
    problem: 'was interrupted before it had finished',
    remedy: 'Run it again.',
  },

  AGENT_RATE_LIMITED: {
    kind: 'passing',
    labels: /^(429|rate_limit)$/,
    signs: [/\brate.limit(ed|.error|.exceeded|.reached)|usage limit|too many requests|resource_exhausted/i],
    problem: 'has reached a usage limit',
    remedy: (_, until) => `Try again ${until ? `after ${until.toISOString()}` : 'later'}.`,
  },
  AGENT_OVERLOADED: {
    kind: 'passing',
    labels: /^(503|529|overloaded)$/,
    signs: [/\boverloaded(_error|\W*$)|529 overloaded|model is at capacity|experiencing high demand/im],
    problem: 'found its service overloaded',
    remedy: 'Try again in a few minutes, or choose another model.',
  },
  AGENT_UNREACHABLE: {
    kind: 'passing',
    labels: /^(408|5\d\d|server_error)$/,
    signs: [
      /unable to connect to api|api ?connection ?error|api error: (connection|request timed out)/i,
      /stream (disconnected|closed) before|error sending request|^(error: )?connection error\.$/im,
      /\bE(CONN\w+|TIMEDOUT|\w+UNREACH) \S+:443\b|getaddrinfo (EAI_AGAIN|ENOTFOUND api)|\[unavailable\]/,
      /\b50[234]:? (bad gateway|service unavailable|gateway time-?out)/i,
    ],
    problem: 'could not reach its service',
    remedy: 'Check the network, or try again in a few minutes.',
  },

  AGENT_NO_RESULT: {
    kind: 'task',
    problem: 'ended without a result, so its work may be half done',
    remedy: 'Run it again.',
  },
  AGENT_FAILED: { kind: 'task' },
  AGENT_TIMEOUT: { kind: 'task' },
  AGENT_IDLE: { kind: 'task' },
  AGENT_LINE_TOO_LONG: { kind: 'task' },
  AGENT_BAD_REPLY: { kind: 'task' },
  QUEUE_JOB_LOST: { kind: 'task' },
};

const STATUS_IN_TEXT = /(?:api error:|^unexpected status|last status:) (\d{3})\b/im;
/** A notice can name a cap on extra usage, and go on to say that the plan's own limit resets. */
const PLAN_LIMIT_RESETS = /(hour|session|weekly) limit resets/i;

// The whole reply must be the notice: an agent that works on rate limiting may well talk of limits.
const LIMIT_NOTICE =
  /^(you['’]ve (hit|reached) your [\w '’-]{0,30}limit|you['’]re out of (extra )?usage( credits)?|credit balance is too low|your usage allocation has been disabled by your admin|(claude( ai)? usage|\d+-hour|session|(opus |sonnet )?weekly) limit reached)( ?[|·∙•].*|[.!]?|\. (your limit|try again|resets|upgrade).*)$/i;

/** An error that is no agent's, such as a changed recording, would only come back. */
export function kindOf(code: string): FailureKind {
  return CAUSES[code as ErrorCode]?.kind ?? 'lasting';
}

/** What went wrong, in words that follow a name. */
export function problemOf(code: ErrorCode): string | undefined {
  return CAUSES[code]?.problem;
}

/** The cause that an error's text points to, or its `labels`: an HTTP status, or the program's names for it. */
export function causeOf(text: string, ...labels: unknown[]): ErrorCode {
  if (PLAN_LIMIT_RESETS.test(text)) return 'AGENT_RATE_LIMITED';
  const all = [...labels, STATUS_IN_TEXT.exec(text)?.[1], isLimitNotice(text) && 'rate_limit'].map(String);
  const matches = ({ labels, signs }: Cause): boolean =>
    all.some((label) => labels?.test(label)) || Boolean(signs?.some((sign) => sign.test(text)));
  return (Object.entries(CAUSES).find(([, cause]) => matches(cause))?.[0] ?? 'AGENT_FAILED') as ErrorCode;
}

/** Some versions of the programs give the notice of a limit as if it were the model's reply. */
export function isLimitNotice(reply: string): boolean {
  return reply.length < 300 && LIMIT_NOTICE.test(reply.trim());
}

/** Words a failure: the cause, the remedy, and then what the program itself `said`. */
export function failure(code: ErrorCode, program: Program, said: string, until = endOfLimit(said)): Failure {
  const { problem, remedy } = CAUSES[code] ?? {};
  const advice = typeof remedy === 'function' ? remedy(program, until) : remedy;
  const message = problem
    ? `${program.name} ${problem}. ${advice}${said && ` It said: ${said}`}`
    : `${program.name} failed: ${said}`;
  return { kind: 'failure', code, message, ...(code === 'AGENT_RATE_LIMITED' && until && { until }) };
}
