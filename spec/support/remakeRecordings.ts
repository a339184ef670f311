// Remakes recordings/ by driving the real claude program against the stand-in model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { copyOfSample } from '../../examples/copyOfSample';
import { claudeEnv } from './programs';
import { sampleScript } from './sampleScript';
import { startStandInModel } from './standInModel';

const root = join(__dirname, '..', '..');
const target = resolve(process.argv[2] ?? join(root, 'recordings'));

async function remake(name, script, cwd, args) {
  const model = await startStandInModel(script);
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'harness-home-')));
  const file = join(home, name);
  try {
    const env = { ...claudeEnv(model.url, home), TMPDIR: home };
    const child = spawn(process.execPath, [...args, '--record', file], { cwd, env, stdio: 'inherit' });
    const [status] = await once(child, 'exit');
    if (status !== 0) throw new Error(`Recording ${name} ended with status ${status}.`);
    // Claude Code reports absolute paths, which mean nothing on another machine.
    writeFileSync(
      join(target, name),
      readFileSync(file, 'utf8').replace(/(\/[\w.-]+)+\/fair-share-\w+/g, '/fair-share'),
    );
  } finally {
    await model.close();
    rmSync(home, { recursive: true, force: true });
  }
}

async function main() {
  const sample = copyOfSample();
  await remake('coding-workflow.jsonl', sampleScript(), sample, [
    join(root, 'dist/cli/main.js'),
    'run',
    'tasks.md',
  ]);
  rmSync(sample, { recursive: true });
  for (const name of ['coding', 'classic']) {
    const args = ['--import', 'tsx', `examples/${name}/index.ts`, '--live'];
    await remake(`${name}-example.jsonl`, sampleScript({ stumble: false }), root, args);
  }
}

void main();
