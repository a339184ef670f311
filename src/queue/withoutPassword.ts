import { HarnessError } from '../events/HarnessError';

/** A Redis URL as it may be shown and stored. One that is not valid is refused, and not repeated. */
export function withoutPassword(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (
    !parsed?.hostname ||
    !/^rediss?:$/.test(parsed.protocol) ||
    !/^\/?\d*$/.test(parsed.pathname) ||
    parsed.hash ||
    !isEncoded(parsed.username + parsed.password) ||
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

function isEncoded(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}
