// Why a call can fail: how to recognise each cause, how to word it, and what a run does about it.
import type { ErrorCode } from '../events/HarnessError';
import type { TimeLimits } from '../process/runProcess';

/** Why a call failed. It becomes a `HarnessError` when the call ends. */
export interface Failure {
  kind: 'failure';
  code: ErrorCode;
  message: string;
  until?: Date;
}

/** How error messages refer to an agent program. */
export interface Program {
  name: string;
  howToLogIn?: string;
}

interface Cause {
  /** Matches an HTTP status, or a program's own name for the error. */
  labels?: RegExp;
  /** Patterns in an error's text. They must not match what a project's own code prints. */
  patterns?: RegExp[];
  /** Follows the name of the program or the agent. */
  problem?: string;
  remedy?: string | ((program: Program, until?: Date) => string);
}

type Causes = Partial<Record<ErrorCode, Cause>>;

/** These stop the run. So does any code that is in none of the tables, since its error would only come back. */
const LASTING: Causes = {
  BUDGET_REACHED: {
    labels: /^error_max_budget_usd$/,
    problem: 'stopped at the cost limit',
    remedy: 'Raise the budget to go on.',
  },
  AGENT_ACCOUNT_DISABLED: {
    labels:
      /^(account_on_hold|oauth_org_not_allowed|verification_required|(member|seat_tier|org_service)_level_disabled)$/,
    patterns: [
      /(usage allocation|organi[sz]ation) has been disabled|belongs to a disabled organi[sz]ation/i,
      /service is disabled for your org|seat type doesn['’]t include|with your chatgpt plan, upgrade/i,
    ],
    problem: 'may not be used with this account',
    remedy: 'Ask its administrator to allow it, or log in with another account.',
  },
  AGENT_NO_CREDIT: {
    labels: /^(402|billing_error|out_of_credits|\w+_zero_credit_limit)$/,
    patterns: [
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
    labels: /^(404|model_not_found)$/,
    patterns: [
      /model_not_found|issue with the selected model|cannot use this model|^(error: )?unknown model\b/im,
      /\bthe model `\S+` does not exist|model is not supported when/i,
    ],
    problem: 'cannot use its model',
    remedy: "Check the model's name (--model) and the address of the API.",
  },
  AGENT_LOGIN: {
    // -32000 is the Agent Client Protocol's code.
    labels: /^(401|403|-32000|authentication_failed|cloud_credential_error)$/,
    patterns: [
      /not (logged|signed) in|token.*(log|sign) in again|run \/login|^missing environment variable: `/i,
      /api key not valid\. please|incorrect api key provided/i,
      /invalid (x-)?api.key|authentication.(required|failed|error)|\b401 unauthorized/i,
    ],
    problem: 'is not logged in, or its key was refused',
    remedy: ({ howToLogIn = 'Log in to its program, or set its API key' }) =>
      `${howToLogIn}, then try again.`,
  },
  AGENT_SETTINGS_INVALID: {
    patterns: [/cannot be used with root\/sudo|^error loading config\.toml/im],
    problem: 'does not start with these settings',
    remedy: 'Change what it names, then try again.',
  },
  AGENT_INTERRUPTED: {
    problem: 'was interrupted before it had finished',
    remedy: 'Run it again.',
  },
};

/** A run waits for these to end. */
const TEMPORARY: Causes = {
  AGENT_RATE_LIMITED: {
    labels: /^(429|rate_limit)$/,
    patterns: [
      /\brate.limit(ed|.error|.exceeded|.reached)|usage limit|too many requests|resource_exhausted/i,
      /^internal error: .*\brate limit\b/i,
    ],
    problem: 'has reached a usage limit',
    remedy: (_, until) => `Try again ${until ? `after ${until.toISOString()}` : 'later'}.`,
  },
  AGENT_OVERLOADED: {
    labels: /^(503|529|overloaded)$/,
    patterns: [/\boverloaded(_error|\W*$)|529 overloaded|model is at capacity|experiencing high demand/im],
    problem: 'found its service overloaded',
    remedy: 'Try again in a few minutes, or choose another model.',
  },
  AGENT_UNREACHABLE: {
    labels: /^(408|5\d\d|server_error)$/,
    patterns: [
      /unable to connect to api|api ?connection ?error|api error: (connection|request timed out)/i,
      /stream (disconnected|closed) before|error sending request|^(error: )?connection error\.$/im,
      /\bE(CONN\w+|TIMEDOUT|\w+UNREACH) \S+:443\b|getaddrinfo (EAI_AGAIN|ENOTFOUND api)|\[unavailable\]/,
      /\b50[234]:? (bad gateway|service unavailable|gateway time-?out)/i,
      /^internal error: (cannot connect to api|internal server error|bad gateway|service unavailable)/i,
    ],
    problem: 'could not reach its service',
    remedy: 'Check the network, or try again in a few minutes.',
  },
};

/** These belong to the task, and use one of its retries. */
const TASK: Causes = {
  AGENT_NO_RESULT: {
    problem: 'ended without a result, so its work may be half done',
    remedy: 'Run it again.',
  },
  AGENT_FAILED: {},
  AGENT_TIMEOUT: {},
  AGENT_IDLE: {},
  AGENT_LINE_TOO_LONG: {},
  AGENT_BAD_REPLY: {},
  QUEUE_JOB_LOST: {},
};

/** The first match wins. The lasting causes come first, since many of them arrive as a 429. */
const CAUSES: Causes = { ...LASTING, ...TEMPORARY, ...TASK };

const STATUS_IN_TEXT = /(?:api error:|^unexpected status|last status:) (\d{3})\b/im;
/** A notice can name a cap or a quota, and go on to say that the limit ends by itself. */
const PLAN_LIMIT_RESETS = /(hour|session|weekly) limit resets|\bquota\b[^]{0,1000}please retry in \d/i;

// The whole reply must be the notice: an agent that works on rate limiting may well talk of limits.
const LIMIT_NOTICE =
  /^(you['’]ve (hit|reached) your [\w '’-]{0,30}limit|you['’]re out of (extra )?usage( credits)?|credit balance is too low|your usage allocation has been disabled by your admin|(claude( ai)? usage|\d+-hour|session|(opus |sonnet )?weekly) limit reached)( ?[|·∙•].*|[.!]?|\. (your limit|try again|resets|upgrade).*)$/i;

export function failureKind(code: string): 'lasting' | 'temporary' | 'task' {
  if (Object.hasOwn(TEMPORARY, code)) return 'temporary';
  return Object.hasOwn(TASK, code) ? 'task' : 'lasting';
}

/** What went wrong, in words that follow the agent's name. */
export function describeProblem(code: ErrorCode): string | undefined {
  return CAUSES[code]?.problem;
}

/** Finds the cause from an error's text, or from its `labels`: an HTTP status, or the program's name for it. */
export function findCause(text: string, ...labels: unknown[]): ErrorCode {
  if (PLAN_LIMIT_RESETS.test(text)) return 'AGENT_RATE_LIMITED';
  const all = [...labels, STATUS_IN_TEXT.exec(text)?.[1], isLimitNotice(text) && 'rate_limit'].map(String);
  const matches = ({ labels, patterns }: Cause): boolean =>
    all.some((label) => labels?.test(label)) || Boolean(patterns?.some((pattern) => pattern.test(text)));
  return (Object.entries(CAUSES).find(([, cause]) => matches(cause))?.[0] ?? 'AGENT_FAILED') as ErrorCode;
}

/** Some versions of the programs give the notice of a limit as if it were the model's reply. */
export function isLimitNotice(reply: string): boolean {
  return reply.length < 300 && LIMIT_NOTICE.test(reply.trim());
}

/** The message has the cause, the remedy, and then the program's own error text. */
export function toFailure(
  code: ErrorCode,
  program: Program,
  errorText: string,
  until = parseLimitEnd(errorText),
): Failure {
  const { problem, remedy } = CAUSES[code] ?? {};
  const advice = typeof remedy === 'function' ? remedy(program, until) : remedy;
  const message = problem
    ? `${program.name} ${problem}. ${advice}${errorText && ` It said: ${errorText}`}`
    : `${program.name} failed: ${errorText}`;
  return { kind: 'failure', code, message, ...(code === 'AGENT_RATE_LIMITED' && until && { until }) };
}

/** The failure of a call that a time limit has stopped. `note` is added to the message. */
export function toTimeoutFailure(
  limit: 'timeout' | 'idle',
  { name }: Program,
  { timeoutMs = 0, idleTimeoutMs = 0 }: TimeLimits,
  note = '',
): Failure {
  const [code, problem]: [ErrorCode, string] =
    limit === 'timeout'
      ? ['AGENT_TIMEOUT', `${timeoutMs / 1000} s. Raise the timeout, or split the task.`]
      : ['AGENT_IDLE', `${idleTimeoutMs / 1000} s of silence. If it was at work, raise the idle timeout.`];
  return { kind: 'failure', code, message: `${name} was stopped after ${problem}${note}` };
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|[smhd])[a-z]*/g;

/** When a usage limit ends, if its notice says so. A time with no zone is local, as the programs print it. */
export function parseLimitEnd(notice: string, now = new Date()): Date | undefined {
  const end = new Date(parseTime(notice, now));
  return Number.isNaN(end.getTime()) ? undefined : end;
}

function parseTime(notice: string, now: Date): number {
  const seconds = /limit reached\|(\d{10})\b/i.exec(notice)?.[1];
  if (seconds) return Number(seconds) * 1000;

  // "try again in 2 hours 5 minutes", "in 1m30.5s"
  const wait =
    /(?:try again|please retry) in ((?:[\d.]+ ?[a-z]+(?:,? (?:and )?)?)+)/.exec(notice.toLowerCase())?.[1] ??
    '';
  const parts = [...wait.matchAll(AMOUNT)].map(
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0),
  );
  if (parts.length > 0) return parts.reduce((sum, part) => sum + part, now.getTime());

  // "try again at 7:06 AM", "at Oct 2nd, 2030 7:06 AM"
  const at = /try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)/i.exec(notice);
  if (!at) return NaN;
  const day = at[1] ? `${at[1]} ${at[2]}` : now.toDateString();
  // The seconds are cut off, so only the end of that minute is certain.
  return Date.parse(`${day} ${at[3]}`) + 60_000;
}
