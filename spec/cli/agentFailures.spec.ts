import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../support/exec';
import { folder, write } from '../support/folders';
import { unattended } from '../support/unattended';

const TASKS = '- [ ] T1 one\n- [ ] T2 two\n';
const failsUntilMended = (said) => `[ -e "$OUT/mended" ] || { echo '${said}' >&2; exit 1; }`;

it.each([
  [
    'an outage that outlasts --patience',
    'API Error: Unable to connect to API',
    /waited in vain.*Unable to connect/s,
  ],
  ['no credit', 'Credit balance is too low', /Add credit/],
])('stops at %s, also under --keep-going, and resumes with its retries unused', async (_, said, message) => {
  const { dir, out, run, resume, calls } = unattended(TASKS, { coder: failsUntilMended(said) });
  const { status, stderr } = await run('--keep-going', '--retries', '0', '--patience', '200ms');
  expect([status, new Set(calls())]).toEqual([1, new Set(['Coder T1'])]);
  expect(stderr).toMatch(message);

  write(out, { mended: '' });
  expect((await resume()).status).toBe(0);
  expect(read(dir, 'tasks.md')).toBe('- [x] T1 one\n- [x] T2 two\n');
});

it('gives a script the real path of each --add-dir', async () => {
  const { out, run } = unattended(TASKS, { coder: 'printf %s "$KO_ADD_DIRS" > "$OUT/dirs"' });
  const [first, second] = [folder({ 'a,b c/file': '' }), folder()];
  symlinkSync(second, join(out, 'link'));
  await run('--add-dir', join(first, 'a,b c'), '--add-dir', join(out, 'link'));
  expect(read(out, 'dirs')).toBe(`${first}/a,b c\n${second}`);
});

it.each(['missing', 'tasks.md', ''])('refuses --add-dir %j before any call', async (path) => {
  const { run, calls } = unattended(TASKS);
  expect(await run('--add-dir', path)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--add-dir'),
  });
  expect(calls()).toEqual([]);
});
