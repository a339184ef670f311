// The programs that Open Harness starts for a task, counted in untimed runs. A shell's subshells, and the helpers
// that git starts by itself, are not counted.
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { openHarness } from './contenders';
import { cell, faultOf, PATH, readLines, trial } from './trial';

const [SHORT, LONG] = [2, 12];

/** Fills `folder` with a wrapper for each program on the PATH, which logs its name and then runs it. */
function wrapPrograms(folder) {
  for (const dir of PATH.split(delimiter).filter(existsSync).reverse()) {
    for (const name of readdirSync(dir)) {
      const text = `#!/bin/sh\necho '${name}' >> '${folder}/.log'\nexec '${join(dir, name)}' "$@"\n`;
      writeFileSync(join(folder, name), text, { mode: 0o755 });
    }
  }
}

async function count(tasks) {
  const folder = mkdtempSync(join(tmpdir(), 'harness-bench-'));
  try {
    wrapPrograms(folder);
    const env = { PATH: folder, NODE_OPTIONS: `--import "${join(__dirname, 'logSpawns.mjs')}"` };
    const { fault } = await trial(openHarness, { tasks, env });
    return { names: readLines(join(folder, '.log')), fault };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function* processes() {
  const [short, long] = [await count(SHORT), await count(LONG)];
  const perTask = (isCounted) =>
    Number(
      ((long.names.filter(isCounted).length - short.names.filter(isCounted).length) / (LONG - SHORT)).toFixed(
        1,
      ),
    );
  const each = [...new Set(long.names)]
    .map((name) => ({ name, starts: perTask((other) => other === name) }))
    .filter(({ starts }) => starts > 0)
    .sort((a, b) => b.starts - a.starts)
    .map(({ name, starts }) => `${starts} ${name}`);
  yield {
    what: 'processes per task, with a commit',
    cells: [cell(`${perTask(() => true)}: ${each.join(', ')}`, faultOf([short, long]))],
  };
}
