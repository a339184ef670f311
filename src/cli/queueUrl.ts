import { withoutPassword } from '../queue/withoutPassword';

const password = process.env.HARNESS_QUEUE_PASSWORD;
// Agents and checks inherit the environment, and must not get the password.
delete process.env.HARNESS_QUEUE_PASSWORD;

/** For another copy of the command line, which is about to take over. */
export function restoreQueuePassword(): void {
  if (password !== undefined) process.env.HARNESS_QUEUE_PASSWORD = password;
}

/** The URL of `--queue`, with the password from the environment if it has none. */
export function resolveQueueUrl(given: string): string {
  const url = new URL(withoutPassword(given));
  const hasPassword = new URL(given).href !== url.href;
  if (hasPassword) {
    // This replaces the arguments that `ps` shows.
    process.title = `harness ${process.argv[2]}`;
    return given;
  }
  url.password = encodeURIComponent(password ?? '');
  return url.href;
}
