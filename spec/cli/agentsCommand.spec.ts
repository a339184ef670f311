import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { install, PROJECT } from '../runners/scripts';
import { exec, harness, ROOT } from '../support/exec';
import { folder, write } from '../support/folders';

const dir = folder({ [`${PROJECT}/old.yaml`]: 'binary: x', [`${PROJECT}/still`]: '#!/bin/sh\n' });
install(dir, `${PROJECT}/claude`, '#!/bin/sh\ntouch ran\necho "$KO_PROMPT" | agent\n');
install(dir, '.config/knockout/agent-harnesses/mine', '#!/bin/sh\necho hi\n');
install(dir, 'bin/agent', '');
install(dir, 'bin/gemini', '#!/bin/sh\n: > ran\n');
const env = { HOME: dir, PATH: join(dir, 'bin') };

it('shows each agent harness, its origin and whether it can start, and runs none', async () => {
  const { status, stdout } = await harness(dir, ['agents'], env);
  expect(stdout.replaceAll(dir, '').split('\n')).toEqual([
    '✓ claude    project   ready    /bin/agent',
    '✗ codex     built-in  missing  codex is not on your PATH',
    '✓ cursor    built-in  ready    /bin/agent',
    '✓ gemini    built-in  ready    /bin/gemini',
    expect.stringMatching(/^\? mine {6}user {6}unknown/),
    expect.stringMatching(/^✗ old {7}project {3}invalid .*YAML/),
    expect.stringMatching(/^✗ opencode {2}built-in {2}missing .*npm install -g opencode-ai/),
    expect.stringMatching(/^✗ still {5}project {3}invalid .*chmod \+x/),
    '',
  ]);
  expect([status, existsSync(join(dir, 'ran'))]).toEqual([0, false]);
});

it('takes a new .sh file for a built-in, and prints JSON', async () => {
  const copy = folder({ 'tasks.md': '- [ ] T1 one' });
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const path = 'dist/runners/agent-harnesses/novel.sh';
  write(copy, { [path]: '#!/bin/sh\nexec novel-agent "$KO_PROMPT"\n' });
  const run = (...args) =>
    exec(process.execPath, ['dist/cli/main.js', ...args], { cwd: copy, env: { ...env, HOME: copy } });

  expect(JSON.parse((await run('agents', '--json')).stdout).agents).toContainEqual({
    name: 'novel',
    origin: 'built-in',
    path: join(copy, path),
    status: 'missing',
    problem: 'novel-agent is not on your PATH',
  });
  const { stdout, stderr } = await run('run', 'tasks.md', '--agent', 'novel');
  expect(stdout + stderr).toMatch(/cannot find its program.*novel-agent/);
});
