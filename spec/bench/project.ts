import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { repository } from './repository';

/** The build to measure. BENCH_CLI names the `dist/cli/main.js` of another checkout. */
export const CLI = resolve(process.env.BENCH_CLI || join(__dirname, '..', '..', 'dist', 'cli', 'main.js'));

/** A repository with `[P]` tasks, whose agent harness is `script`. */
export function project({ tasks, script, files = 0 }) {
  const list = Array.from({ length: tasks }, (_, i) => `- [ ] T${i + 1} [P] Write a file\n`).join('');
  const { cwd, git, time } = repository(
    { 'tasks.md': list, '.ko/agent-harnesses/script': `#!/bin/sh\n${script}\n` },
    files,
  );

  async function run(...flags) {
    const command = [process.execPath, CLI, 'run', 'tasks.md', '--agent', 'script', '--json', ...flags];
    const { ms, status, stdout, stderr } = await time(command);
    if (status !== 0) throw new Error(`The run ended with status ${status}. ${stderr}`);
    const names = readdirSync(cwd).filter((name) => /\.(txt|md)$/.test(name));
    return {
      ms,
      events: stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
      files: Object.fromEntries(names.map((name) => [name, readFileSync(join(cwd, name), 'utf8')])),
    };
  }
  return { git, run };
}
