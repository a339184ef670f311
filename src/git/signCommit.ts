import { outputOrEmpty } from './git';
import type { Repository } from './repository';

const AUTHOR = ['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_AUTHOR_DATE'];

/** Replaces the commit at HEAD with a signed copy, if the user's settings ask for signed commits. It runs no hook. */
export async function signCommit({ git }: Repository): Promise<void> {
  if ((await outputOrEmpty(git(['config', '--bool', 'commit.gpgSign']))) !== 'true') return;
  const format = '--format=format:%H%x00%P%x00%an%x00%ae%x00%aI%x00%B';
  const shown = await git(['log', '-1', '--no-show-signature', format]);
  const [unsigned = '', parents = '', ...rest] = String(shown).split('\0');
  const env = Object.fromEntries(AUTHOR.map((name, at) => [name, rest[at]]));
  const parentArgs = parents.split(' ').flatMap((parent) => (parent ? ['-p', parent] : []));
  const signed = await git(['commit-tree', '-S', ...parentArgs, `${unsigned}^{tree}`], {
    env,
    input: rest.at(-1),
  });
  await git(['update-ref', '-m', 'sign', 'HEAD', String(signed).trim(), unsigned]);
}
