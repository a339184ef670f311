import { HarnessError } from '../events/HarnessError';

/** Validates a Redis URL, and removes its password. The error does not quote the URL, which may hold one. */
export function withoutPassword(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (
    !parsed?.hostname ||
    !/^rediss?:$/.test(parsed.protocol) ||
    !/^\/?\d*$/.test(parsed.pathname) ||
    parsed.hash ||
    !isPercentEncoded(parsed.username + parsed.password) ||
    url.split('?')[1]?.includes('@')
  ) {
    throw new HarnessError(
      'INVALID_USAGE',
      'The queue is not a Redis URL. Write redis://[user:password@]host[:port][/db], or rediss:// for TLS, with any of / ? # % in the password percent-encoded.',
    );
  }
  parsed.password = '';
  parsed.searchParams.delete('password');
  return parsed.href;
}

function isPercentEncoded(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}
