import { TestScheduler } from 'rxjs/testing';
import type { Progress } from '../../src/runners/decoders/Decoder';
import { shellRunner } from '../../src/runners/shellRunner';
import { openSteering } from '../../src/runners/steering';
import { steerScript } from '../../src/runners/steerScript';
import { folder, write } from '../support/folders';
import { install, isRunning, lineIn, PROJECT, requestIn, settle, until } from './scripts';

const WORDS = { c: 'continuing', s: 'steerable', d: 'done' };
const PROGRESS: Record<string, Progress> = { w: 'working', b: 'background', f: 'finished', x: 'failed' };

it.each([
  ['never, from a script that does not ask', '-c---', '--w-f', []],
  ['until the script is done', '-s--d', '--w--', '-^--!'],
  ['until the result, also while background commands run', '-s---', '--wbf', '-^--!'],
  ['until the agent has failed', '-s---', '--w-x', '-^--!'],
  ['for five seconds from a program that prints nothing', '-s', '-', '-^ 4998ms !'],
  ['for as long as it takes from one that prints', '-s', '--w 9s f', '-^- 9s !'],
])('takes steering %s', (_, said, progress, taken) => {
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(
    ({ hot, expectSubscriptions }) => {
      const texts$ = hot<string>('-');
      steerScript(texts$, hot(said, WORDS), hot(progress, PROGRESS)).subscribe();
      expectSubscriptions(texts$.subscriptions).toBe(taken);
    },
  );
});

function steered(body, name = 'mine') {
  const cwd = install(folder(), name === 'mine' ? `${PROJECT}/mine` : name, `#!/bin/sh\n${body}\n`);
  const abort = new AbortController();
  const request = requestIn(cwd, { signal: abort.signal });
  const texts$ = openSteering(request);
  const runner = shellRunner(name, { env: { PATH: `${cwd}:${process.env.PATH}`, HOME: cwd } });
  return { cwd, texts$, abort, settled: settle(runner(request)) };
}

describe("a script's channel", () => {
  it('carries each text on a line, and ends once the script is done', async () => {
    const { texts$, settled } = steered(`cat; echo steerable >&"$KO_CHANNEL_FD"
      read -r id text <&"$KO_CHANNEL_FD"; printf %s "$text"
      echo done >&"$KO_CHANNEL_FD"; cat <&"$KO_CHANNEL_FD"`);
    await until(() => texts$.observed);
    texts$.next('a\n"b"');
    expect((await settled).end.output).toBe('"a\\n\\"b\\""');
  });

  it('takes no text for a script that ignores it', async () => {
    const { cwd, texts$, settled } = steered(
      'echo > started; until [ -e go ]; do sleep 0.02; done; echo Done',
    );
    await lineIn(cwd, 'started');
    expect(texts$.observed).toBe(false);
    write(cwd, { go: '' });
    expect((await settled).end.output).toBe('Done');
  });

  it('is closed, with its reader, when the call is aborted', async () => {
    const { cwd, texts$, abort, settled } = steered(
      'echo steerable >&"$KO_CHANNEL_FD"; echo $$ > pid; cat <&"$KO_CHANNEL_FD"',
    );
    const pid = await lineIn(cwd, 'pid');
    await until(() => texts$.observed);
    abort.abort();
    expect([(await settled).error.code, texts$.observed, isRunning(pid)]).toEqual(['ABORTED', false, false]);
  });

  it('does not keep the built-in waiting when claude exits with no result', async () => {
    const { error } = await steered('echo Starting; echo Broken >&2; exit 3', 'claude').settled;
    expect(error.message).toMatch(/exited with code 3: Broken/);
  });
});
