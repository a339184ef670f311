import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findDenial } from '../../../src/runners/acp/findDenial';
import { folder } from '../../support/folders';
import { requestIn } from '../scripts';

const [cwd, added, outside] = [
  folder({ 'src/a': '', '.git/config': '' }),
  folder(),
  folder({ 'deep/a': '' }),
];
symlinkSync(join(outside, 'deep'), join(cwd, 'out'));
symlinkSync(join(outside, 'new'), join(cwd, 'broken'));
symlinkSync('.git', join(cwd, 'to-git'));
symlinkSync('src', join(cwd, 'to-src'));
symlinkSync('src', join(cwd, '.claude'));

const may = (use, fields = {}) =>
  !findDenial({ paths: [], ...use }, requestIn(cwd, { addDirs: [added], ...fields }));
const mayRun = (command, ...allowedTools) => may({ tool: 'Bash', command }, { allowedTools });

it.each([
  ['none', []],
  ['read', ['Read', 'Grep']],
  ['edit', ['Read', 'Grep', 'Edit']],
  ['all', ['Read', 'Grep', 'Edit', 'Bash', 'WebFetch', 'deploy']],
])('gives the access %s the tools %j', (access, tools) => {
  const asked = ['Read', 'Grep', 'Edit', 'Bash', 'WebFetch', 'deploy'];
  expect(asked.filter((tool) => may({ tool, paths: ['src/a'] }, { access }))).toEqual(tools);
});

describe('paths', () => {
  it.each([
    'src/a',
    'new/folder/file',
    'src/../b',
    'to-src/b',
    '.gitignore',
    '.github/x',
    '..a',
    `${added}/a`,
  ])('lets a call edit %s', (path) => expect(may({ tool: 'Edit', paths: [path] })).toBe(true));

  it.each([
    '../a',
    `${outside}/a`,
    `${cwd}-other/a`,
    'out/a',
    'out/../a',
    'new/../out/../a',
    'broken',
    '~/a',
    'file:///a',
    'a\0',
  ])('lets it neither edit nor read %j', (path) => {
    for (const tool of ['Edit', 'Read', 'Grep']) expect(may({ tool, paths: ['src/a', path] })).toBe(false);
  });

  it.each([
    ...[
      '.git/hooks/pre-commit',
      '.GIT/config',
      'sub/.git',
      'to-git/config',
      '.claude/settings.json',
      '.gemini/.env',
    ],
    ...[
      'opencode.jsonc',
      '.ko/agent-harnesses/x',
      'harness.config.json',
      '.harness/runs/x',
      `${added}/.husky/x`,
    ],
  ])('protects %s, even from a rule', (path) => {
    const request = requestIn(cwd, { addDirs: [added], allowedTools: ['Edit'] });
    expect(findDenial({ tool: 'Edit', paths: [path] }, request)).toMatchObject({ path, cause: 'protected' });
    expect(may({ tool: 'Read', paths: [path] })).toBe(true);
  });

  it('lets a call edit its folder where that is a link, or lies in a protected folder', () => {
    expect(may({ tool: 'Edit', paths: [`${cwd}/src/b`] }, { cwd: join(cwd, 'to-src') })).toBe(true);
    const project = folder({ '.claude/worktrees/one/a': '' });
    const fields = { cwd: join(project, '.claude/worktrees/one'), addDirs: [project] };
    expect(may({ tool: 'Edit', paths: ['a'] }, fields)).toBe(true);
  });

  it.each(['Edit', 'Read'])('denies a use of %s that names no file', (tool) => {
    expect(may({ tool })).toBe(false);
  });
});

describe('commands', () => {
  const RULES = ['Bash(npm test *),Bash(git status)', 'Bash(tail:*) Bash(git * --dry-run)'];

  it.each([
    'npm test',
    '  npm   test -- --grep "a; b" \'$(c) > d\' spec/*.ts',
    'npm test 2>&1 | tail -n 5',
    'npm test >/dev/null && git status\ngit status;',
    'timeout 60 npm test',
    'cd src && npm test',
    'git push origin --dry-run',
  ])('runs %j', (line) => expect(mayRun(line, ...RULES)).toBe(true));

  it.each(
    [
      ...['', ';', 'npm testing', 'git status -s', 'npm', 'A=1 npm test', './npm test'],
      ...[';', '&&', '||', '|', '&', '\n', '\r', '|&'].map((separator) => `npm test ${separator} touch x`),
      ...[
        '$(touch x)',
        '`touch x`',
        '"$(touch x)"',
        '"`touch x`"',
        '<(touch x)',
        '${A:=x}',
        "$'\\''; touch x",
      ],
      ...['> x', '>> x', '2>x', '&> x', '< x', '>&1x', '>/dev/null/../x', '>/dev/nullx', '<<END\nEND'],
      ...["\\'; touch x; \\'", '"\\""; touch x; "\\""', "# '\ntouch x\n'", "'open"],
      ...['cd .. && npm test', 'cd out && npm test', 'cd && npm test', 'cd src', '(npm test)'],
    ].map((line) => (/^([$`"<>&\\#']|2>)/.test(line) ? `npm test ${line}` : line)),
  )('does not run %j', (line) => {
    expect(mayRun(line, ...RULES)).toBe(false);
  });

  it('runs any command under a bare rule, and none under a rule for another tool', () => {
    expect(mayRun('touch $(pwd)/x > y', 'Bash')).toBe(true);
    expect(mayRun('npm test', 'Edit(npm test)', 'WebFetch')).toBe(false);
  });

  it('runs no command that the program does not show, or runs outside the folders', () => {
    expect(mayRun(undefined, 'Bash(npm *)')).toBe(false);
    expect(may({ tool: 'Bash', command: 'npm test', paths: [outside] }, { allowedTools: RULES })).toBe(false);
  });
});

it.each([
  ['WebFetch', 'WebFetch', true],
  ['WebFetch(domain:example.invalid)', 'WebFetch', false],
  ['Edit(*)', 'Edit', false],
  ['Write', 'Edit', true],
  ['mcp__docs', 'mcp__docs__search', true],
  ['mcp__docs', 'mcp__docs2__search', false],
  ['Bash(echo a,WebFetch b', 'Bash', false],
])('takes the rule %s to allow %s: %s', (rule, tool, isAllowed) => {
  expect(may({ tool, paths: ['a'] }, { access: 'read', allowedTools: [rule] })).toBe(isAllowed);
});
