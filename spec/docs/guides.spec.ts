import { join } from 'node:path';
import { bareEnv, CLI, exec, read, ROOT } from '../support/exec';
import { git, write } from '../support/folders';
import { blocksOf, PAGES } from './pages';

const GUIDES = ['first-marble-test', 'first-night', 'first-workflow'];

/** A newcomer's machine: an empty home, no network, and scripts in place of `claude` and `npm install`. */
function newcomerEnv() {
  const env = bareEnv({
    PACKAGE_ROOT: ROOT,
    PACKAGE_CLI: CLI,
    PACKAGE_VERSION: JSON.parse(read(ROOT, 'package.json')).version,
    GIT_CONFIG_NOSYSTEM: '1',
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  });
  write(env.HOME, {
    '.gitconfig': '[user]\nname = Spec\nemail = spec@example.invalid\n[maintenance]\nauto = false\n',
  });
  return { ...env, PATH: `${join(__dirname, 'fixtures')}:${env.PATH}` };
}

/** The shown lines that the output lacks. Each must be a part of a printed line, in the order shown. */
function missingLines(shown, output) {
  let rest = output;
  return shown
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => {
      const at = rest.indexOf(line);
      if (at >= 0) rest = rest.slice(at + line.length);
      return at < 0;
    });
}

/**
 * Does what a guide says, top to bottom: saves its files, runs its `sh` blocks, and compares each `text` block with
 * the output of the commands before it. Gives the commands that failed.
 */
async function follow(guide) {
  const page = `docs/guides/${guide}.md`;
  const env = newcomerEnv();
  const failures = [];
  let [cwd, output] = [env.HOME, ''];
  for (const { language, content, file, line } of blocksOf(read(ROOT, page))) {
    const where = `${page}:${line}`;
    if (file) write(cwd, { [file]: content });
    else if (language === 'sh') {
      // The next block starts in the folder where this one ends, once a run in the background has ended.
      const script = `exec 2>&1; trap 'pwd > "$HOME/cwd"' EXIT\n${content}[ -z "$!" ] || wait "$!"`;
      const { status, stdout } = await exec('sh', ['-ec', script], { cwd, env });
      [cwd, output] = [read(env.HOME, 'cwd').trim(), stdout];
      if (status !== 0) failures.push({ command: content, status, output });
    } else if (language === 'text') {
      const missing = missingLines(content, output);
      if (missing.length > 0)
        throw new Error(`${where} shows\n${missing.join('\n')}\nbut the output is\n${output}`);
    } else throw new Error(`${where} is neither a file to save, a command nor its output.`);
  }
  return { cwd, failures, home: env.HOME };
}

const callsIn = (home) =>
  read(home, 'calls')
    .split('\n')
    .filter((call) => /^(Coder|Reviewer)/.test(call))
    .sort();

it('follows every guide that the manual has', () => {
  expect(PAGES.filter((page) => page.startsWith('docs/guides/')).sort()).toEqual(
    GUIDES.map((guide) => `docs/guides/${guide}.md`),
  );
});

it('the first night stops at its limit, and resumes to three ticks and three commits with no call repeated', async () => {
  const { cwd, failures, home } = await follow('first-night');

  expect(failures).toMatchObject([{ command: expect.stringContaining('--max-calls 2'), status: 3 }]);
  expect(read(cwd, 'tasks.md').match(/\[[ x]\]/g)).toEqual(['[x]', '[x]', '[x]']);
  const filesIn = (commit) => git(cwd, 'show', '--name-only', '--format=', commit).trim().split('\n');
  expect(['HEAD~2', 'HEAD~1', 'HEAD'].map(filesIn)).toEqual([
    ['count.js', 'count.test.js', 'tasks.md'],
    ['longest.js', 'longest.test.js', 'tasks.md'],
    ['tasks.md', 'unique.js', 'unique.test.js'],
  ]);
  expect(git(cwd, 'status', '--porcelain')).toBe('');
  expect(callsIn(home)).toEqual([
    'Coder T1',
    'Coder T2',
    'Coder T3',
    'Reviewer T1',
    'Reviewer T2',
    'Reviewer T3',
  ]);
  expect(read(cwd, 'night.html')).toContain('unique.test.js');
});

it('the first workflow fixes the bug at its second attempt, and replays the fix with no call', async () => {
  const { cwd, failures, home } = await follow('first-workflow');

  expect(failures).toEqual([]);
  expect(read(cwd, 'leap.js')).toContain('year % 400');
  expect(callsIn(home)).toEqual(['Coder B1', 'Coder B1']);
});

it('the first marble test passes, and fails only while the wait is changed', async () => {
  const { failures } = await follow('first-marble-test');

  expect(failures).toMatchObject([{ command: expect.stringContaining('MINUTES = 5'), status: 1 }]);
});

it('notices a shown line that was not printed, or was printed out of order', () => {
  expect(missingLines('one\n  three\n', '1 one\n2 two\n3 three\n')).toEqual([]);
  expect(missingLines('two\none\nfour\n', 'one\ntwo\n')).toEqual(['one', 'four']);
});
