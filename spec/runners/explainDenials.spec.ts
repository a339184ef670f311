import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';
import { explainDenials } from '../../src/runners/explainDenials';
import { folder } from '../support/folders';
import { requestIn } from './scripts';

const cwd = folder();
const adviceFor = (denial, request = {}) => explainDenials([denial], requestIn(cwd, request))[0].advice;

it.each([
  ['npm test -- a.test.js', 'Bash(npm test *)'],
  ['CI=1 npm run lint:fix 2>&1 | tail -5', 'Bash(CI=1 npm run lint:fix *),Bash(tail -5 *)'],
  ['cd api && python -m pytest tests/a.py', 'Bash(python -m pytest *)'],
  ['git commit -m "one; rm two"', 'Bash(git commit *)'],
  ['timeout 60 npm test', 'Bash(npm test *)'],
  ['git -C api push', 'Bash(git -C api push *)'],
])('advises a rule that allows arguments for %s', (command, rules) => {
  expect(adviceFor({ tool: 'Bash', command })).toContain(`--allowed-tools "${rules}"`);
});

it.each([
  'echo "$(id)" > f',
  'for f in a b; do node $f; done',
  'bash -c "npm test"',
  'cd api && git commit',
  'npm test',
])('says that no further rule fits %s', (command) => {
  expect(adviceFor({ tool: 'Bash', command }, { allowedTools: ['Bash(npm test *)'] })).toMatch(/^No rule/);
});

it('names a folder so that a shell takes it as it is', () => {
  const odd = `${folder()}/it's $(id) here`;
  const [, argument] = adviceFor({ tool: 'Write', path: `${odd}/file` }).split('--add-dir ');
  expect(execFileSync('sh', ['-c', `printf %s ${argument}`], { encoding: 'utf8' })).toBe(odd);
});

it.each([
  ['a write by a call that may only read', { tool: 'Write', path: 'a' }, { access: 'read' }],
  ['a file at the top of the home folder', { tool: 'Write', path: `${homedir()}/notes` }, {}],
  ['a file at the top of the disk', { tool: 'Read', path: '/notes' }, {}],
  ['a file in the project', { tool: 'Edit', path: '.vscode/settings.json' }, {}],
])('advises no flag for %s', (_, denial, request) => {
  expect(adviceFor(denial, request)).not.toMatch(/--allowed-tools|with --add-dir/);
});

it('advises --add-dir for a read outside by a call that may only read', () => {
  const out = folder();
  expect(adviceFor({ tool: 'Grep', path: out }, { access: 'read' })).toContain(`--add-dir ${out}`);
});

it("advises an MCP tool's name, whichever path it was given", () => {
  expect(adviceFor({ tool: 'mcp__docs__find', path: '/guides' })).toContain(
    '--allowed-tools mcp__docs__find',
  );
});
