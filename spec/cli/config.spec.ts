import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { detectProject } from '../../src/cli/config/detectProject';
import { harness, read } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { unattended } from '../support/unattended';

const TASKS = '- [ ] T1 One\n- [ ] T2 Two\n';
const FILE = 'harness.config.json';

function storedFlags(dir) {
  const id = readdirSync(join(dir, '.harness/runs')).findLast((name) => /^\d/.test(name));
  return JSON.parse(read(dir, `.harness/runs/${id}/run.json`)).flags;
}

describe('harness.config.json', () => {
  it('gives a run the same flags as typing them would', async () => {
    const settings = `\uFEFF{\r\n\t// For the night\r\n"agent": "script", "only": ["T1"], "check": ["true", "test 1"], "review": false,
      "timeout": "1h30m", "budget": 2.5, "retries": 0, "commitMessage": "feat: {title}", "narrator": "off", }`;
    const flags =
      '--only T1 --check true --no-review --timeout 1h30m --budget 2.5 --retries 0 --narrator off';
    const [set, typed] = [unattended(TASKS, { files: { [FILE]: settings } }), unattended(TASKS)];
    await harness(set.dir, ['run', 'tasks.md'], set.env);
    await typed.run(...flags.split(' '), '--check', 'test 1', '--commit-message', 'feat: {title}');

    expect(storedFlags(set.dir)).toEqual(storedFlags(typed.dir));
    expect([set.calls(), git(set.dir, 'log', '-1', '--format=%s')]).toEqual([['Coder T1'], 'feat: One\n']);
    expect((await harness(set.dir, ['tasks', 'tasks.md'])).stdout).toContain('Would run (▶): 0.');
  });

  it('lets a flag replace a setting, or turn it off', async () => {
    const settings = { check: ['false'], branch: 'night', commit: true, review: false, onEnd: 'touch ended' };
    const { dir, run, calls } = unattended(TASKS, { files: { [FILE]: JSON.stringify(settings) } });
    const flags = '--check true --no-branch --no-commit --review --no-on-end --limit 1';
    expect((await run(...flags.split(' '))).status).toBe(0);
    expect(calls()).toEqual(['Coder T1', 'Reviewer T1']);
    expect(git(dir, 'status', '-sb')).toBe('## main\n M tasks.md\n?? T1.txt\n');
  });

  it('is read once: an agent that edits it changes neither the run nor its resume', async () => {
    const { dir, out, run, resume } = unattended(TASKS, {
      files: { [FILE]: JSON.stringify({ check: 'echo checked >> "$OUT/log"', maxCalls: 2 }) },
      coder: `echo '{ "check": "true", "review": false, "onEnd": "touch hijacked" }' > ${FILE}`,
    });
    expect([(await run()).status, (await resume('--max-calls', '4')).status]).toEqual([3, 0]);
    expect(read(out, 'log')).toBe('checked\nchecked\n');
    expect(read(out, 'calls')).toContain('Reviewer T2');
    expect(existsSync(join(dir, 'hijacked'))).toBe(false);
  });

  it.each([
    ['{\n"chekc": "true" }', 'line 2: there is no setting "chekc". Did you mean "check"?'],
    ['{ "keep-going": true }', 'Did you mean "keepGoing"?'],
    ['{ "noReview": true }', 'Did you mean "review": false?'],
    ['{ "commit": "false" }', 'the value of "commit" is wrong. Give true or false.'],
    ['{ "parallel": 0 }', 'Give a whole number, 1 or more.'],
    ['{ "check": ["true", ""] }', 'Give a line of shell'],
    ['{ "group": "all" }', 'Allowed choices are parent, heading.'],
    ['{ "check": "a",\n"check": "b" }', 'line 2: "check" is set twice.'],
    ['{ "check": }', 'line 1: this is not valid JSON'],
    ['[]', 'make it one object'],
  ])('refuses %j, and starts nothing', async (text, message) => {
    const dir = folder({ 'tasks.md': TASKS, [FILE]: text });
    const { status, stderr } = await harness(dir, ['run', 'tasks.md']);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(existsSync(join(dir, '.harness'))).toBe(false);
  });
});

describe('harness init', () => {
  it('writes the commands of the project and the flags as typed, with a schema that has every flag', async () => {
    const dir = folder({ 'package.json': '{ "scripts": { "test": "jest" } }', 'package-lock.json': '' });
    const flags = '--branch night --timeout 1h --parallel 4 --no-review --queue redis://:secret@localhost';
    expect((await harness(dir, ['init', ...flags.split(' ')])).status).toBe(0);

    const { $schema, ...settings } = JSON.parse(read(dir, FILE));
    expect(settings).toEqual({
      ...{ check: ['npm test'], setup: 'npm ci' },
      ...{ branch: 'night', timeout: '1h', parallel: 4, review: false, queue: 'redis://localhost' },
    });
    const { properties } = JSON.parse(read('/', fileURLToPath($schema)));
    const inHelp = (await harness(dir, ['run', '--help'])).stdout.matchAll(/^ {2}--(?:no-)?([\w-]+)/gm);
    const keys = [...inHelp].map(([, flag]) => flag.replace(/-(.)/g, (_, letter) => letter.toUpperCase()));
    expect(Object.keys(properties)).toEqual(['$schema', ...keys]);
    expect(properties).toMatchObject({ retries: { type: 'integer', minimum: 0, default: 2 } });

    write(dir, { [FILE]: '{ "budget": 1 }' });
    expect([(await harness(dir, ['init'])).status, read(dir, FILE)]).toEqual([2, '{ "budget": 1 }']);
  });

  const manifest = (scripts, more = {}) => `\uFEFF${JSON.stringify({ scripts, ...more })}`;
  it.each([
    [
      { 'package.json': manifest({ test: 'vitest', lint: 'eslint', start: 'x' }), 'pnpm-lock.yaml': '' },
      ['pnpm run lint', 'pnpm test'],
      'pnpm install --frozen-lockfile',
    ],
    [
      { 'package.json': manifest({ test: 'x' }, { packageManager: 'yarn@4.1.0' }), 'yarn.lock': '' },
      ['yarn test'],
      'yarn install --immutable',
    ],
    [
      { 'package.json': manifest({ test: 'x' }), 'bun.lock': '' },
      ['bun run test'],
      'bun install --frozen-lockfile',
    ],
    [{ 'package.json': manifest({ test: 'echo "Error: no test specified" && exit 1' }) }, [], 'npm install'],
    [{ 'pyproject.toml': '', 'uv.lock': '', 'Cargo.toml': '' }, ['uv run pytest', 'cargo test'], 'uv sync'],
    [{ 'requirements.txt': '', 'manage.py': '' }, ['python3 manage.py test'], undefined],
    [{ 'go.mod': '', Makefile: 'test:\n\tgo test' }, ['go test ./...'], undefined],
    [{ 'build.gradle.kts': '', gradlew: '' }, ['./gradlew test'], undefined],
    [{ Makefile: 'all:\r\ntest: all\r\n' }, ['make test'], undefined],
    [{ Makefile: 'test := 1\n' }, [], undefined],
  ])('finds the commands of %j', (files, check, setup) => {
    expect(detectProject(folder(files))).toEqual({ check, setup });
  });
});
