import type * as OpenTelemetry from '@opentelemetry/api';
import { codeOf, HarnessError, toError } from '../../events/HarnessError';

const PACKAGE = '@opentelemetry/api';

export type Api = typeof OpenTelemetry;

/** The API is an optional peer. It is required, since an `import()` would miss a hot stream's first events. */
export function loadApi(): Api {
  try {
    return require('@opentelemetry/api') as Api;
  } catch (cause) {
    const { message } = toError(cause);
    const problem =
      codeOf(cause) === 'MODULE_NOT_FOUND' && message.includes(`'${PACKAGE}'`)
        ? `needs the OpenTelemetry API. Run: npm install ${PACKAGE}`
        : `could not load ${PACKAGE} (${message}). Install it again.`;
    throw new HarnessError('INVALID_USAGE', `otelSink() ${problem}`, { cause });
  }
}
