import { chmodSync, existsSync, readdirSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, filter, interval } from 'rxjs';
import { setUpProject } from '../../src/workspace/setUpProject';
import { only, outcomeOf } from '../agents/scripted';
import { read } from '../support/exec';
import { folder, repository, write } from '../support/folders';

function project() {
  const cwd = repository({
    '.gitignore': '.env\n*.jsonl\nnode_modules/\n',
    '.env.example': 'example',
    'app/file': '',
  });
  write(cwd, { '.env': 'mine', 'config/.env': 'also mine', 'node_modules/lock': 'old' });
  chmodSync(join(cwd, '.env'), 0o600);
  return cwd;
}

async function setUp(cwd, line, options = {}) {
  const outcome = await outcomeOf(() => setUpProject(line), { cwd, ...options });
  return { ...outcome, said: only(outcome.events, 'harness:status').map(({ message }) => message) };
}

it("installs in the run's directory, with no event and no copy left behind", async () => {
  const cwd = project();
  const before = readdirSync(join(cwd, '.git'));
  const { result, said, events } = await setUp(
    join(cwd, 'app'),
    'printf new > ../node_modules/lock; echo $PWD',
  );
  expect([result, read(cwd, 'node_modules/lock')]).toEqual([
    { passed: true, output: join(cwd, 'app') },
    'new',
  ]);
  expect([said, only(events, 'validation:start')]).toEqual([[], []]);
  expect(
    readdirSync(join(cwd, '.git')).filter((name) => !before.includes(name) && name !== 'harness'),
  ).toEqual([]);
});

it.each([
  'cp .env.example .env; echo X > config/.env',
  'git clean -qxfd',
  'ln -sf .env.example .env; rm -r config',
  'chmod 644 .env; echo X >> config/.env; exit 1',
])('puts back the ignored files after %j, and says so', async (line) => {
  const cwd = project();
  const { said } = await setUp(cwd, line);
  expect(['.env', 'config/.env', '.env.example'].map((path) => read(cwd, path))).toEqual([
    'mine',
    'also mine',
    'example',
  ]);
  expect(statSync(join(cwd, '.env')).mode & 0o777).toBe(0o600);
  expect(said).toEqual([expect.stringMatching(/: \.env, config\/\.env\. They were put back/)]);
});

it('lets the setup replace any other ignored file, and keeps its old version unless it is named as a copy', async () => {
  const cwd = repository({ '.gitignore': 'installed\nlocal.yml\n' });
  write(cwd, { installed: 'old', 'local.yml': 'mine' });
  const line = 'printf new > installed; printf new > local.yml';
  const { events } = await outcomeOf(() => setUpProject(line, { copy: ['local.yml'] }), { cwd });
  const kept = only(events, 'harness:status').at(-1).message.split(' ').at(-1);
  expect([read(cwd, 'installed'), read(cwd, 'local.yml')]).toEqual(['new', 'mine']);
  expect([readdirSync(join(cwd, kept)), read(cwd, join(kept, 'installed'))]).toEqual([['installed'], 'old']);
});

it('puts back a link, and the file that was written through it', async () => {
  const [cwd, out] = [project(), folder({ env: 'shared' })];
  symlinkSync(join(out, 'env'), join(cwd, 'app/.env'));
  await setUp(cwd, 'echo X > app/.env; rm app/.env');
  expect([readlinkSync(join(cwd, 'app/.env')), read(out, 'env')]).toEqual([join(out, 'env'), 'shared']);
});

it("leaves the run's own files alone", async () => {
  const cwd = project();
  write(cwd, { '.harness/runs/.gitignore': '*\n', '.harness/runs/lock': '' });
  const { said } = await setUp(cwd, 'echo >> run.jsonl; echo >> .harness/runs/lock', {
    record: join(cwd, 'run.jsonl'),
  });
  expect(said.join()).not.toContain('put back');
});

it('puts the files back before a run that is aborted ends', async () => {
  const [cwd, controller] = [project(), new AbortController()];
  const running = setUp(cwd, 'echo X > .env; touch begun; sleep 100', { signal: controller.signal });
  await firstValueFrom(interval(20).pipe(filter(() => existsSync(join(cwd, 'begun')))));
  controller.abort();
  expect([(await running).error.code, read(cwd, '.env')]).toEqual(['ABORTED', 'mine']);
});
