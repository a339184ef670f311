import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { check } from '@openharness/sdk';
import { findMissingProgram } from '../../src/workspace/findMissingProgram';
import { only, outcomeOf } from '../agents/scripted';
import { recorded } from '../recording/recordings';
import { folder } from '../support/folders';

const cwd = folder({ 'x/file': '', script: '#!/bin/sh\nnmp\n', runner: '#!/bin/sh\n/bin/sh -c "$1"\n' });
for (const name of ['script', 'runner']) chmodSync(join(cwd, name), 0o755);

describe.each(['dash', 'bash'])('with %s as /bin/sh', (shell) => {
  it.each([
    ['nmp test', 'nmp'],
    ['cd x && nmp test', 'nmp'],
    ['./scripts/chek.sh', './scripts/chek.sh'],
    ['CI=1 A="b c" nmp test 2>&1', 'nmp'],
    ['true\n(echo | nmp3>out)', 'nmp3'],
    ['if true; then exec nmp; fi', 'nmp'],
    ['true && \\\n  "./my tool+" -v', './my tool+'],
    ['printf half >&2; $PWD/bin/lint', '$PWD/bin/lint'],
    ['./script', undefined],
    ['./script nmp', undefined],
    ['./runner nmp', undefined],
    ['./runner "true; nmp"', undefined],
    ['exit 127', undefined],
  ])('finds in %j the missing program %p', (command, program) => {
    const { status, stdout, stderr } = spawnSync(shell, ['-c', command], {
      argv0: '/bin/sh',
      cwd,
      encoding: 'utf8',
    });
    expect([status, findMissingProgram(command, stdout + stderr)]).toEqual([127, program]);
  });
});

it.each(['./script', 'nmp; exit 1', 'nmp || true'])('leaves the field out for %j', async (command) => {
  const { result } = await outcomeOf(() => check(command), { cwd });
  expect(Object.keys(result)).toEqual(['passed', 'output']);
});

it('records the missing program, and gives it back in a replay', async () => {
  const { live, replay } = await recorded(() => check('nmp test'), { cwd });
  for (const { result, events } of [live, await replay({ cwd })]) {
    expect(result).toMatchObject({ passed: false, missingProgram: 'nmp' });
    expect(only(events, 'validation:complete')).toMatchObject([{ missingProgram: 'nmp' }]);
  }
});
