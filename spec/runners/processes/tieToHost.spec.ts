import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ProcessTree } from '../../../src/runners/processes/ProcessTree';
import { describeWith, programPath } from '../../support/programs';
import { escapee, isRunning, lineIn, script, until } from '../scripts';

const HANG = `${escapee('escaped')}; echo "$KO_PROMPT_FILE" > file; echo $$ > pid; exec sleep 300`;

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
