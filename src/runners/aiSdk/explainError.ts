import { toError } from '../../events/HarnessError';
import { type Failure, findCause, type Program, toFailure } from '../failures';

/** What the errors of the SDK and its providers may hold. One from the middle of a stream can be a plain object. */
interface ProviderError {
  name?: string;
  message?: string;
  type?: string;
  code?: unknown;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  /** Set once the SDK has given up its own retries. */
  lastError?: unknown;
  cause?: unknown;
}

const LABEL_BY_NAME = new Map([
  ['AI_LoadAPIKeyError', 'authentication_failed'],
  ['GatewayAuthenticationError', 'authentication_failed'],
  ['AI_NoSuchModelError', 'model_not_found'],
]);
const NETWORK_CODE = /^(ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E\w+UNREACH|UND_ERR_(SOCKET|\w+TIMEOUT))/;

/** Finds the cause of an error from the SDK, in the terms that all runners share. */
export function explainError(thrown: unknown, program: Program): Failure {
  const { lastError = thrown } = Object(thrown) as ProviderError;
  const error = Object(lastError) as ProviderError;
  const { name = '', type, code, statusCode, responseBody = '' } = error;
  const message = typeof error.message === 'string' ? error.message : toError(lastError).message;
  const isOutage = error.isRetryable || type === 'api_error' || isNetworkError(error);
  const labels = [statusCode, code, LABEL_BY_NAME.get(name), isOutage && 'server_error'];
  const cause = findCause([message, type, responseBody.slice(0, 2000)].join('\n'), ...labels);
  return toFailure(cause, program, message.slice(0, 2000), readRetryAfter(error));
}

function isNetworkError({ code, cause }: ProviderError): boolean {
  return [code, (Object(cause) as ProviderError).code].some((each) => NETWORK_CODE.test(String(each)));
}

function readRetryAfter({ responseHeaders = {} }: ProviderError): Date | undefined {
  const { 'retry-after-ms': ms, 'retry-after': secondsOrDate = '' } = responseHeaders;
  const wait = Number(ms) || Number(secondsOrDate) * 1000;
  const until = new Date(wait ? Date.now() + wait : secondsOrDate);
  return +until > Date.now() ? until : undefined;
}
