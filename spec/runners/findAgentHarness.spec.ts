import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findAgentHarness } from '../../src/runners/findAgentHarness';
import { folder, write } from '../support/folders';
import { install, PROJECT } from './scripts';

const USER = '.config/knockout/agent-harnesses';
const SCRIPT = '#!/bin/sh\necho hi\n';
const CLAUDE = `${PROJECT}/claude`;

it('prefers the project, then the user, then the built-in', () => {
  const [cwd, HOME] = [install(folder(), CLAUDE, SCRIPT), install(folder(), `${USER}/claude`, SCRIPT)];
  const find = () => findAgentHarness('claude', cwd, { HOME });
  expect(find().origin).toBe('project');
  rmSync(join(cwd, CLAUDE));
  expect(find().origin).toBe('user');
  rmSync(join(HOME, USER), { recursive: true });
  expect(find()).toMatchObject({ origin: 'built-in', file: '/bin/sh' });
});

it('gives a script with no #! line to sh', () => {
  const cwd = install(folder(), CLAUDE, 'echo hi\n');
  expect(findAgentHarness('claude', cwd, { HOME: cwd })).toMatchObject({
    file: '/bin/sh',
    args: [join(cwd, CLAUDE)],
  });
});

it.each(['other', '', '..', '../agent-harnesses/mine', '/bin/sh'])('lists the known names for %j', (name) => {
  const cwd = install(install(folder(), `${PROJECT}/mine`, SCRIPT), `${USER}/also`, SCRIPT);
  expect(() => findAgentHarness(name, cwd, { HOME: cwd })).toThrow(
    expect.objectContaining({
      code: 'AGENT_UNKNOWN',
      message: expect.stringMatching(/also, claude, .*mine/),
    }),
  );
});

it.each([
  ['no run bit', (dir) => write(dir, { [CLAUDE]: SCRIPT }), /chmod \+x/],
  ['CRLF', (dir) => install(dir, CLAUDE, SCRIPT.replaceAll('\n', '\r\n')), /CRLF/],
  ['a BOM', (dir) => install(dir, CLAUDE, `\ufeff${SCRIPT}`), /byte order mark/],
  ['a YAML file', (dir) => write(dir, { [`${USER}/claude.yaml`]: 'binary: x' }), /YAML/],
  ['a YAML file in capitals', (dir) => write(dir, { [`${CLAUDE}.YML`]: 'binary: x' }), /YAML/],
  ['YAML inside', (dir) => write(dir, { [CLAUDE]: 'binary: x\n' }), /YAML/],
  ['an extension', (dir) => install(dir, `${CLAUDE}.sh`, SCRIPT), /mv /],
  ['a folder', (dir) => write(dir, { [`${CLAUDE}/x`]: '' }), /not a file/],
  [
    'a broken link',
    (dir) => symlinkSync('gone', join(install(dir, `${PROJECT}/x`, ''), CLAUDE)),
    /cannot be read/,
  ],
])('does not fall back on the built-in past %s', (_, make, fix) => {
  const cwd = folder();
  make(cwd);
  expect(() => findAgentHarness('claude', cwd, { HOME: cwd })).toThrow(
    expect.objectContaining({ code: 'AGENT_HARNESS_INVALID', message: expect.stringMatching(fix) }),
  );
});
