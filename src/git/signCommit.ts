import { outputOrEmpty } from './git';
import type { Repository } from './repository';

const AUTHOR = ['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_AUTHOR_DATE'];

/**
 * Replaces the commit just made on `head` with a signed copy, if the user's settings ask for that. If signing fails, it
 * takes the commit back, as git would have made none.
 */
export async function signCommit({ git }: Repository, head: string): Promise<void> {
  if ((await outputOrEmpty(git(['config', '--bool', 'commit.gpgSign']))) !== 'true') return;
  const format = '--format=format:%H%x00%P%x00%an%x00%ae%x00%aI%x00%B';
  const shown = await git(['log', '-1', '--no-show-signature', format]);
  const [unsigned = '', parents = '', ...rest] = String(shown).split('\0');
  if (unsigned === head) return;
  const env = Object.fromEntries(AUTHOR.map((name, at) => [name, rest[at]]));
  const parentArgs = parents.split(' ').flatMap((parent) => (parent ? ['-p', parent] : []));
  const moveHead = (to: string): Promise<Buffer> =>
    git(['update-ref', '-m', 'sign', ...(to ? ['HEAD', to] : ['-d', 'HEAD']), unsigned]);
  const sign = ['commit-tree', '-S', ...parentArgs, `${unsigned}^{tree}`];
  const signed = await git(sign, { env, input: rest.at(-1) }).catch(async (error: unknown) => {
    await moveHead(parents.split(' ')[0] ?? '');
    throw error;
  });
  await moveHead(String(signed).trim());
}
