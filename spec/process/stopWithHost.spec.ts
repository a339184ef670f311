import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ProcessTree } from '../../src/process/ProcessTree';
import { describeWith, programPath } from '../support/programs';
import { escapee, isRunning, lineIn, script, until } from '../runners/scripts';

const HANG = `${escapee('escaped')}; echo "$KO_PROMPT_FILE" > file; echo $$ > pid; exec sleep 300`;
/** The agent `Slow` takes half a second to stop. */
const HANG_BOTH = `if [ "$KO_AGENT" = Slow ]; then
  trap 'echo yes > stopping; sleep 0.5; echo yes > stopped; exit' TERM; echo $$ > slow; sleep 300 & wait
fi; ${HANG}`;

function specsFor([file, ...args]) {
  function start(body, mode = '') {
    const { cwd } = script(body);
    const env = { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd };
    const host = spawn(file, [...args, join(__dirname, 'host.ts'), mode], { cwd, env });
    const ended = Promise.all([once(host, 'exit'), text(host.stdout)]).then(([[code, signal], output]) => {
      const [runId, ...lines] = output.trim().split('\n');
      return { code, signal, runId, lines };
    });
    return { cwd, host, ended };
  }

  async function signalled(signal, mode?) {
    const { cwd, host, ended } = start(HANG, mode);
    const pids = [await lineIn(cwd, 'pid'), await lineIn(cwd, 'escaped')];
    host.kill(signal);
    return { ...(await ended), pids, promptLeft: existsSync(await lineIn(cwd, 'file')) };
  }

  it('leaves no timer or listener to keep the program alive', async () => {
    expect(await start('echo hi').ended).toMatchObject({ code: 0, lines: ['text', 'session_end', 'clean'] });
  });

  it.each(['SIGINT', 'SIGTERM'])(
    'stops the tree on %s, then lets the signal end the program',
    async (signal) => {
      const { pids, ...end } = await signalled(signal);
      expect(end).toMatchObject({ signal, promptLeft: false });
      expect(pids.filter(isRunning)).toEqual([]);
    },
  );

  it('leaves the ending to a program that listens itself', async () => {
    const { pids, ...end } = await signalled('SIGINT', 'listens');
    expect(end).toMatchObject({ code: 0, lines: ['heard', 'AGENT_INTERRUPTED', 'clean'] });
    expect(pids.filter(isRunning)).toEqual([]);
  });

  it.each([
    ['SIGINT', 'v3', ['v3 SIGINT']],
    ['SIGINT', 'v4', ['v4 SIGINT']],
    ['SIGTERM', 'v3 late', ['v3 SIGTERM']],
    ['SIGHUP', 'v4 late', ['v4 SIGHUP']],
    ['SIGINT', 'v3 v4', ['v4 SIGINT', 'v3 SIGINT']],
    ['SIGTERM', 'v4 v3', ['v4 SIGTERM', 'v3 SIGTERM']],
  ])(
    'ends by %s with signal-exit %s, after its handlers and before the workflow goes on',
    async (signal, mode, lines) => {
      const { pids, ...end } = await signalled(signal, mode);
      expect(end).toMatchObject({ signal, lines, promptLeft: false });
      expect(pids.filter(isRunning)).toEqual([]);
    },
  );

  it.each(['listens', 'stays'])('leaves the ending to a program that %s beside signal-exit', async (mode) => {
    const { pids, ...end } = await signalled('SIGINT', `${mode} v3 v4`);
    expect(end.code).toBe(0);
    // Under Node, the handlers run at the ordinary exit, with no signal.
    expect(end.lines.filter((line) => !line.endsWith(' null'))).toEqual([
      'heard',
      'AGENT_INTERRUPTED',
      'clean',
    ]);
    expect(pids.filter(isRunning)).toEqual([]);
  });

  it('lets a handler of signal-exit capture the signal', async () => {
    const end = await signalled('SIGINT', 'v4 captures');
    expect(end).toMatchObject({ code: 0 });
    expect(end.lines.slice(0, 2)).toEqual(['v4 SIGINT', 'AGENT_INTERRUPTED']);
  });

  it.each([
    ['a parallel call', 'parallel', []],
    ['a second copy of the package', 'copy', []],
    ['a second copy of the package, with signal-exit', 'copy v4', ['v4 SIGINT']],
  ])('waits for the slower tree of %s, and lets no workflow go on meanwhile', async (_, mode, lines) => {
    const { cwd, host, ended } = start(HANG_BOTH, mode);
    const pids = [await lineIn(cwd, 'pid'), await lineIn(cwd, 'slow')];
    host.kill('SIGINT');
    expect(await ended).toMatchObject({ signal: 'SIGINT', lines });
    expect(existsSync(join(cwd, 'stopped'))).toBe(true);
    expect(pids.filter(isRunning)).toEqual([]);
  });

  it('ends by the signal although the program exits while its trees stop', async () => {
    const { cwd, host, ended } = start(HANG_BOTH.replace('sleep 0.5', 'sleep 30'), 'parallel exits');
    const pids = [await lineIn(cwd, 'pid'), await lineIn(cwd, 'slow')];
    host.kill('SIGINT');
    await lineIn(cwd, 'stopping');
    host.kill('SIGUSR2');
    expect(await ended).toMatchObject({ signal: 'SIGINT' });
    await until(() => !pids.some(isRunning));
  });

  it('kills the tree on process.exit()', async () => {
    const { pids, ...end } = await signalled('SIGUSR2', 'exits');
    expect(end).toMatchObject({ code: 7, promptLeft: false });
    await until(() => !pids.some(isRunning));
  });

  it("finds what a killed run left behind, by the run's id alone", async () => {
    const { pids, runId } = await signalled('SIGKILL');
    await new ProcessTree(runId.slice(0, -1)).stop();
    expect(pids.filter(isRunning)).toEqual(pids);
    await new ProcessTree(runId).stop();
    expect(pids.filter(isRunning)).toEqual([]);
  });
}

describe('under Node', () => specsFor([process.execPath, '--require', require.resolve('tsx/cjs')]));
describeWith('bun')('under bun', () => specsFor([programPath('bun')!]));
