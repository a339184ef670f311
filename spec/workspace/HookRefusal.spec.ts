import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { withCommit } from '@openharness/sdk';
import { HookRefusal } from '../../src/workspace/HookRefusal';
import * as shell from '../../src/workspace/runShell';
import { outcomeOf } from '../agents/scripted';
import { hook } from '../safety/project';
import { git, repository, write } from '../support/folders';

async function failureOf(cwd) {
  const { error } = await outcomeOf(() => withCommit('Add', () => write(cwd, { file: 'new' })), { cwd });
  expect(error.code).toBe('COMMIT_FAILED');
  return error;
}

afterEach(() => jest.restoreAllMocks());

it("tells a pre-commit hook's refusal, with its output", async () => {
  const cwd = repository();
  hook(cwd, 'pre-commit', 'git diff --cached --name-only; echo "lacks a header" >&2; exit 3');
  const { cause, message } = await failureOf(cwd);
  expect(cause).toBeInstanceOf(HookRefusal);
  expect(cause.output).toContain('file\nlacks a header');
  expect(message).toBe(
    'The commit failed: file\nlacks a header\nIt ended with exit code 1. The changes are in your files: put that right, then resume.',
  );
});

it('tells the refusal of a silent hook in core.hooksPath', async () => {
  const cwd = repository({ '.husky/pre-commit': '#!/bin/sh\nexit 1\n' });
  chmodSync(join(cwd, '.husky/pre-commit'), 0o755);
  git(cwd, 'config', 'core.hooksPath', '.husky');
  expect((await failureOf(cwd)).cause).toBeInstanceOf(HookRefusal);
});

it.each([
  ['a commit-msg hook', (cwd) => hook(cwd, 'commit-msg', 'echo pre-commit failed; exit 1')],
  [
    'signing',
    (cwd) => (git(cwd, 'config', 'commit.gpgSign', 'true'), git(cwd, 'config', 'gpg.program', 'false')),
  ],
  [
    "a commit-msg hook, after the pre-commit hook's own commit was refused",
    (cwd) => {
      const other = repository();
      hook(other, 'pre-commit', 'exit 1');
      hook(cwd, 'pre-commit', `unset GIT_INDEX_FILE; ! git -C '${other}' commit --allow-empty -m Inner`);
      hook(cwd, 'commit-msg', 'exit 1');
    },
  ],
  [
    'a pre-commit hook that times out',
    (cwd) => {
      const { runUnrecorded } = shell;
      jest
        .spyOn(shell, 'runUnrecorded')
        .mockImplementation((line, dir, options) => runUnrecorded(line, dir, { ...options, timeoutMs: 500 }));
      hook(cwd, 'pre-commit', 'trap "exit 1" TERM; sleep 100 & wait');
    },
  ],
])('takes a failure of %s for no refusal', async (_, arrange) => {
  const cwd = repository();
  hook(cwd, 'pre-commit', 'true');
  arrange(cwd);
  const { cause } = await failureOf(cwd);
  expect([cause.code, cause instanceof HookRefusal]).toEqual(['GIT_FAILED', false]);
});
