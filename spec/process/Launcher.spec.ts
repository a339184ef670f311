import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Launcher, NO_FOLDER } from '../../src/process/Launcher';
import { exec } from '../support/exec';
import { folder } from '../support/folders';

const ODD = `it's "$(touch x)" \`y\` \\\n; *é`;
let launcher: Launcher;
beforeEach(() => (launcher = new Launcher({ PATH: process.env.PATH, KEPT: 'kept', DROPPED: 'dropped' })));
afterEach(() => launcher.close());

it('passes folders, arguments and variables as text', async () => {
  const cwd = join(folder({ [`${ODD}/file`]: '' }), ODD);
  const command = ['sh', '-c', 'printf "%s|" "$(pwd)" "$0" "$ODD" "$KEPT" "$DROPPED"', ODD];
  const { stdout } = await launcher.run({ cwd, command, env: { ODD, DROPPED: undefined } });
  expect(String(stdout)).toBe(`${cwd}|${ODD}|${ODD}|kept||`);
});

it('carries any bytes both ways, and keeps one command apart from the next', async () => {
  const input = randomBytes(3_000_000);
  const first = await launcher.run({
    cwd: '/',
    command: ['sh', '-c', 'cat; printf oh >&2; exit 3'],
    input,
    env: { ONCE: '1' },
  });
  const second = await launcher.run({ cwd: '/', command: ['sh', '-c', 'cat; printf "[$ONCE]"'] });
  expect([first.stdout.equals(input), String(first.stderr), first.code]).toEqual([true, 'oh', 3]);
  expect([String(second.stdout), String(second.stderr), second.code]).toEqual(['[]', '', 0]);
});

it('tells a missing folder from a missing program', async () => {
  expect((await launcher.run({ cwd: join(folder(), 'none'), command: ['true'] })).code).toBe(NO_FOLDER);
  expect((await launcher.run({ cwd: '/', command: ['no-such-program'] })).code).toBe(127);
});

it('fails, and does not hang, when its shell is killed', async () => {
  await expect(launcher.run({ cwd: '/', command: ['sh', '-c', 'kill -9 $PPID'] })).rejects.toThrow(
    'has gone',
  );
  await expect(launcher.run({ cwd: '/', command: ['true'] })).rejects.toThrow('has gone');
});

it('ends a command whose leftover process keeps writing', async () => {
  const { code, stdout } = await launcher.run({
    cwd: '/',
    command: ['sh', '-c', 'yes >&2 & sleep 0.1; printf ok; exit 3'],
  });
  expect([code, String(stdout)]).toEqual([3, 'ok']);
});

it('fails, and does not crash, when no file can be opened', async () => {
  const program = `
    const { Launcher } = require('./dist/process/Launcher');
    const { log } = console;
    log('full');
    try { for (;;) fs.openSync('/dev/null'); } catch {}
    const launcher = new Launcher({});
    launcher.run({ cwd: '/', command: ['true'] }).catch(({ code }) => log(code)).then(() => launcher.close());`;
  expect(await exec('sh', ['-c', 'ulimit -n 100; exec node -e "$0"', program])).toEqual({
    status: 0,
    stdout: 'full\nEMFILE\n',
    stderr: '',
  });
});
