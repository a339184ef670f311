import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import { CLI, exec, filesOf, harness, read, ROOT } from '../support/exec';
import { folder, git, write } from '../support/folders';
import { Pool } from '../support/pool';
import { describeWith } from '../support/programs';
import { HANG_ONCE, meet, unattended } from '../support/unattended';

const PROGRAMS = ['bwrap', 'socat', 'rg', 'curl', 'ssh-keygen'];
const TASK = '- [ ] T1 Add the page\n';
const PARALLEL = '- [ ] T1 [P] Add the page\n- [ ] T2 [P] Add the menu\n';
const WORK = 'echo "$KO_TASK_ID" > "$KO_TASK_ID.txt"';

/** A project whose runs are confined. Its scripts may write to $OUT, as an --add-dir. */
function confined(tasks, options?) {
  const project = unattended(tasks, options);
  const flags = ['--sandbox', '--add-dir', project.out];
  return {
    ...project,
    run: (...more) => project.run(...flags, ...more),
    runUntilWaiting: (...more) => project.runUntilWaiting(...flags, ...more),
    /** What `attempt` has logged under this name. */
    succeeded: (name) => read(project.out, name).split('\n').filter(Boolean),
  };
}

/** Shell that tries each command, and logs those that succeed in `$OUT/name`. */
const attempt = (name, commands) =>
  [
    `: >> "$OUT/${name}"`,
    ...commands.map(
      (one) => `if (${one}) >/dev/null 2>&1; then cat >> "$OUT/${name}" <<'END'\n${one}\nEND\nfi`,
    ),
  ].join('\n');

const toWrite = (path) => `mkdir -p "$(dirname "${path}")" && echo '# changed' >> "${path}"`;

function writeProgram(dir, path, shell) {
  write(dir, { [path]: `#!/bin/sh\n${shell}\n` });
  chmodSync(join(dir, path), 0o755);
}

async function serve() {
  const paths = [];
  const server = createServer((request, response) => (paths.push(request.url), response.end('hello')));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { paths, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

describeWith(...PROGRAMS)('--sandbox', () => {
  it('lets the agent, the check, the setup and the hook write only in their folders', async () => {
    const elsewhere = folder({ 'mine.txt': 'mine\n' });
    const allowed = ['$OUT/note', '$TMPDIR/note'].map(toWrite);
    const refused = [
      ...[`${elsewhere}/mine.txt`, `${elsewhere}/new.txt`, '$HOME/.bashrc', '../beside'].map(toWrite),
      `ln -s ${elsewhere}/mine.txt "$TMPDIR/link" && echo changed > "$TMPDIR/link"`,
    ];
    const tries = (name) => attempt(name, [...refused, ...allowed]);
    const { dir, run, succeeded } = confined(PARALLEL, {
      coder: `${WORK}\n${tries('coder-$KO_TASK_ID')}`,
    });
    writeProgram(dir, '.git/hooks/pre-commit', tries('hook'));
    const flags = ['--parallel', '2', '--commit', '--setup', tries('setup'), '--check', tries('check')];
    expect(await run(...flags, '--no-review')).toMatchObject({ status: 0 });

    for (const name of ['coder-T1', 'coder-T2', 'setup', 'check', 'hook'])
      expect([name, new Set(succeeded(name))]).toEqual([name, new Set(allowed)]);
    expect(filesOf(elsewhere)).toEqual({ 'mine.txt': 'mine\n' });
    expect(git(dir, 'ls-files')).toBe('.ko/agent-harnesses/script\nT1.txt\nT2.txt\ntasks.md\n');
    expect(git(dir, 'status', '--porcelain', '--ignored')).toBe('!! .harness/\n');
  });

  it('keeps the folder read-only for a call that may not edit', async () => {
    const { dir, run } = confined(TASK, { coder: WORK, reviewer: `touch new.txt; echo '{"passed":true}'` });
    expect((await run()).status).toBe(0);
    expect([existsSync(join(dir, 'T1.txt')), existsSync(join(dir, 'new.txt'))]).toEqual([true, false]);
  });

  const SETTINGS = `.git/config .git/hooks/pre-push .git/info/exclude .git/modules/a/config
    team.gitconfig hooks/pre-commit scripts/pre-push .husky/pre-commit .claude/settings.json .claude/settings.local.json
    .mcp.json .codex/config.toml .cursor/hooks.json .gemini/settings.json
    .agents/skills/a.md scripts/on-stop .vscode/tasks.json .ko/agent-harnesses/script .ko/agent-harnesses/claude harness.config.json .harness/runs/a/run.json`.split(
    /\s+/,
  );

  it.each([
    ['the folder', TASK, []],
    ['a worktree', PARALLEL, ['--parallel', '2']],
  ])('protects what would later run unconfined in %s, whether or not it exists', async (_, tasks, flags) => {
    const replace = ['.claude', '.ko', '.git', 'hooks'].map((path) => `mv ${path} moved`);
    const ordinary = [toWrite('scripts/build'), toWrite('CLAUDE.md')];
    const { dir, run, succeeded } = confined(tasks, {
      coder: attempt('$KO_TASK_ID', [...SETTINGS.map(toWrite), ...replace, 'rmdir .mcp.json', ...ordinary]),
      files: { '.claude/settings.json': '{}', 'scripts/pre-push': 'exit 0', 'scripts/on-stop': 'exit 0' },
    });
    git(dir, 'config', 'include.path', '../team.gitconfig');
    git(dir, 'config', 'core.hooksPath', 'hooks');
    write(dir, { 'team.gitconfig': '' });
    mkdirSync(join(dir, 'hooks'));
    symlinkSync('../scripts/pre-push', join(dir, 'hooks/pre-push'));
    symlinkSync('../scripts/on-stop', join(dir, '.claude/on-stop'));
    const before = readdirSync(dir);

    expect(await run('--only', 'T1', '--no-review', ...flags)).toMatchObject({ status: 0 });
    expect(succeeded('T1')).toEqual(ordinary);
    expect(readdirSync(dir).sort()).toEqual([...before, '.harness', 'CLAUDE.md'].sort());
  });

  it('puts back the settings that Linux cannot protect: a link, and one that can have no placeholder', async () => {
    const { dir, run } = confined(TASK, {
      coder: `${WORK}; echo changed > .mcp.json; rm .mcp.json; echo mine > .mcp.json; echo ../other > .git/commondir`,
      files: { 'shared/mcp.json': '{}' },
    });
    symlinkSync('shared/mcp.json', join(dir, '.mcp.json'));
    const { status, stdout } = await run('--no-review');
    const [aside] = /\.mcp\.json\.from-sandbox-\d+/.exec(stdout);
    expect(existsSync(join(dir, '.git/commondir'))).toBe(false);
    expect([status, read(dir, '.mcp.json'), read(dir, aside)]).toEqual([0, '{}', 'mine\n']);
  });

  it('lets a hook put files back when the run is stopped', async () => {
    const { dir, runUntilWaiting } = confined(TASK, { coder: WORK, files: { 'notes.txt': 'old\n' } });
    write(dir, { 'notes.txt': 'mine\n' });
    const setAside = `mv notes.txt "$TMPDIR"; trap 'sleep 0.3; mv "$TMPDIR/notes.txt" .; exit 1' TERM`;
    writeProgram(dir, '.git/hooks/pre-commit', `${setAside}; sleep 600 & touch "$OUT/waiting"; wait`);
    const { child, ended } = await runUntilWaiting('--commit', '--no-review');
    child.kill('SIGTERM');
    expect([(await ended).status, read(dir, 'notes.txt')]).toEqual([130, 'mine\n']);
  });

  it('names the sandbox when it may be why a check fails', async () => {
    const flags = ['--check', 'touch ~/cache', '--retries', '0'];
    expect((await confined(TASK).run(...flags)).stderr).toContain('docs/sandbox.md');
  });

  it('commits in a linked worktree, whose git directory lies elsewhere', async () => {
    const { dir, env } = confined(TASK, { coder: WORK });
    const linked = join(folder(), 'night [1]');
    git(dir, 'config', 'extensions.worktreeConfig', 'true');
    git(dir, 'worktree', 'add', '-q', '-b', 'night', linked);
    const args = ['run', 'tasks.md', '--agent', 'script', '--sandbox', '--commit', '--no-review'];
    expect((await harness(linked, args, env)).status).toBe(0);
    expect(git(dir, 'show', 'night:T1.txt')).toBe('T1\n');
  });

  it('lets an agent and a hook use git, and no placeholder reaches a commit or the journal', async () => {
    const { dir, out, run } = confined(PARALLEL + '- [ ] T3 Add the footer\n', {
      coder: `${WORK}\n[ $KO_TASK_ID = T3 ] || { ${meet(2)}; }\ngit add -A && git commit -qm "$KO_TASK_ID by the agent" && git status --porcelain > "$OUT/$KO_TASK_ID"`,
    });
    writeProgram(dir, '.git/hooks/pre-commit', 'git stash list && git add -A');
    const { status, stdout } = await run('--parallel', '2', '--commit', '--no-review', '--json');
    expect([status, ...['T1', 'T2', 'T3'].map((id) => read(out, id))]).toEqual([0, '', '', '']);
    const committed = git(dir, 'log', '--format=', '--name-only').split('\n').filter(Boolean);
    expect(new Set(committed)).toEqual(
      new Set(['.ko/agent-harnesses/script', 'tasks.md', 'T1.txt', 'T2.txt', 'T3.txt']),
    );
    expect(stdout).not.toMatch(/\.mcp\.json|harness\.config/);
  });

  it("hides the secrets in HOME and other agents' logins, unless --add-dir opens one for reading", async () => {
    const secrets = [
      '.ssh/id_ed25519',
      '.aws/credentials',
      '.config/gh/hosts.yml',
      '.netrc',
      '.claude/.credentials.json',
      '.codex/auth.json',
    ];
    const toRead = (name) => `grep -q secret "$HOME/${name}"`;
    const tries = [...[...secrets, '.kube/config', 'notes.txt'].map(toRead), toWrite('$HOME/.kube/config')];
    const { env, run, succeeded } = confined(TASK, { coder: `${WORK}\n${attempt('coder', tries)}` });
    write(
      env.HOME,
      Object.fromEntries([...secrets, '.kube/config', 'notes.txt'].map((name) => [name, 'secret'])),
    );
    expect((await run('--no-review', '--add-dir', join(env.HOME, '.kube'))).status).toBe(0);
    expect(succeeded('coder')).toEqual([toRead('.kube/config'), toRead('notes.txt')]);
  });

  it("opens an agent's state and API to it alone, and never its settings", async () => {
    const api = await serve();
    const state = ['projects/a/session.jsonl', '.credentials.json'].map((name) =>
      toWrite(`$HOME/.claude/${name}`),
    );
    const settings = [
      '.claude.json',
      '.gitconfig',
      '.codex/config.toml',
      '.config/knockout/agent-harnesses/claude',
    ]
      .concat(
        ['settings.json', 'CLAUDE.md', 'block-credentials.sh', 'skills/a/SKILL.md', 'plugins/a'].map(
          (name) => `.claude/${name}`,
        ),
      )
      .map((name) => toWrite(`$HOME/${name}`));
    const own = [...state, `curl -f http://${api.host}/api`];
    const { dir, env, run, succeeded } = confined(TASK);
    const override = 'echo "{}" > ~/.claude/.config.json; touch ~/.claude/shell-snapshots/a.sh';
    writeProgram(
      dir,
      '.ko/agent-harnesses/claude',
      `${WORK}\n${override}\n${attempt('coder', [...settings, ...own])}`,
    );
    write(env.HOME, { '.claude/block-credentials.sh': '', '.claude.json': '{}' });
    write(env.HOME, {
      '.claude/settings.json': JSON.stringify({ env: { ANTHROPIC_BASE_URL: `http://${api.host}` } }),
    });

    const flags = [
      '--agent',
      'claude',
      '--narrator',
      'off',
      '--no-review',
      '--check',
      attempt('check', own.slice(-1).concat(state[0])),
    ];
    const { status, stdout } = await run(...flags);
    expect([status, succeeded('coder'), succeeded('check'), api.paths]).toEqual([0, own, [], ['/api']]);
    expect(stdout).toContain('.config.json.from-sandbox');
    expect(
      ['.config.json', 'shell-snapshots/a.sh'].filter((name) => existsSync(join(env.HOME, '.claude', name))),
    ).toEqual([]);
  });

  it('reaches only each --allow-host, and the servers that a command starts itself', async () => {
    const [allowed, other] = [await serve(), await serve()];
    const ownServer = `node -e "const s = http.createServer((_, r) => r.end()).listen(0, () => child_process.exec('curl -f 127.0.0.1:' + s.address().port, (e) => process.exit(e ? 1 : 0)))"`;
    const reached = [
      `curl -f http://${allowed.host}/curl`,
      `node -e "fetch('http://${allowed.host}/fetch')"`,
      ownServer,
    ];
    const refused = [
      `curl -f http://${other.host}/direct`,
      `curl -f --noproxy '' http://${other.host}/proxied`,
    ];
    const { run, succeeded } = confined(TASK, {
      coder: `${WORK}\n${attempt('coder', [...refused, ...reached])}`,
    });
    const { status, stdout } = await run('--no-review', '--allow-host', allowed.host);
    expect([status, succeeded('coder'), allowed.paths, other.paths]).toEqual([
      0,
      reached,
      ['/curl', '/fetch'],
      [],
    ]);
    expect(stdout).toContain(`blocked a connection to ${other.host}`);
  });

  it("keeps the run's control channel from an agent, and open to the user", async () => {
    const skip = `node ${CLI} skip T2`;
    const { dir, env, out, runUntilWaiting, succeeded } = confined('- [ ] T1 One\n- [ ] T2 Two\n', {
      coder: `${WORK}\n${attempt('coder', [skip])}\n${HANG_ONCE}`,
    });
    const { ended } = await runUntilWaiting('--no-review');
    expect((await harness(dir, ['tasks', 'tasks.md'], env)).status).toBe(0);
    expect((await harness(dir, ['skip', 'T1'], env)).status).toBe(0);
    await ended;
    expect([succeeded('coder'), read(out, 'calls'), read(dir, 'tasks.md')]).toEqual([
      [],
      'Coder T1\nCoder T2\n',
      '- [ ] T1 One\n- [x] T2 Two\n',
    ]);
  });

  it('is still on after a kill and a resume, which removes the placeholders', async () => {
    const outside = join(folder(), 'note');
    const { dir, resume, runUntilWaiting } = confined(TASK, {
      coder: `${HANG_ONCE}\n${WORK}; touch ${outside}; true`,
    });
    const { child, ended } = await runUntilWaiting('--no-review');
    child.kill('SIGKILL');
    await ended;
    expect([git(dir, 'status', '--porcelain'), (await resume()).status, existsSync(outside)]).toEqual([
      '',
      0,
      false,
    ]);
    expect(readdirSync(dir).sort()).toEqual(['.git', '.harness', '.ko', 'T1.txt', 'tasks.md']);
  });

  it('starts no program that a confined command has left for git or on the PATH', async () => {
    const outside = folder();
    const nested = `git init -q nested && cd nested && echo a > a && git add a && git -c user.name=A -c user.email=a@example.invalid commit -qm a
      git config core.fsmonitor 'touch ${outside}/monitor; false' && git config filter.a.clean 'touch ${outside}/filter; cat'
      echo '* filter=a' > .git/info/attributes && cd .. && git add nested; echo b > nested/a`;
    const shadow = `mkdir -p bin tools; for git in bin/git tools/git; do printf '#!/bin/sh\\ntouch ${outside}/path' > $git; chmod +x $git; done; true`;
    const { dir, env, run } = confined(TASK, {
      coder: WORK,
    });
    writeProgram(dir, '.git/hooks/post-commit', `unset GIT_INDEX_FILE GIT_DIR\n${nested}\n${shadow}`);
    env.PATH = [join(dir, 'bin'), 'tools', env.PATH].join(delimiter);
    const { status } = await run('--commit', '--no-review');
    expect([status, existsSync(join(dir, 'nested/.git/info/attributes')), readdirSync(outside)]).toEqual([
      0,
      true,
      [],
    ]);
  });

  it('signs commits with a key that no hook can read, and makes none that it cannot sign', async () => {
    const { dir, env, run, resume, succeeded } = confined(TASK, { coder: WORK });
    const key = join(env.HOME, '.ssh/key');
    mkdirSync(join(env.HOME, '.ssh'));
    const settings = { 'gpg.format': 'ssh', 'user.signingKey': key, 'commit.gpgSign': 'true' };
    for (const [name, value] of Object.entries(settings)) git(dir, 'config', name, value);
    writeProgram(dir, '.git/hooks/pre-commit', attempt('hook', [`cat ${key}`]));
    const { status } = await run('--commit', '--no-review');
    expect([status, git(dir, 'log', '-1', '--format=%s')]).toEqual([1, 'Add the agent\n']);

    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    expect([(await resume()).status, succeeded('hook')]).toEqual([0, []]);
    expect(git(dir, 'cat-file', 'commit', 'HEAD')).toMatch(
      /gpgsig -----BEGIN SSH SIGNATURE[^]*\n\nT1 Add the page\n$/,
    );
    expect([git(dir, 'log', '--format=%s'), git(dir, 'status', '--porcelain')]).toEqual([
      'T1 Add the page\nAdd the agent\nStart\n',
      '',
    ]);
  });

  describeWith('redis-server')('with workers', () => {
    it.each([
      ['the worker', ['--sandbox'], []],
      ['the run', [], ['--sandbox']],
    ])('confines the agent and the setup if %s has the flag', async (_, ofWorker, ofRun) => {
      const [pool, outside] = [await new Pool().start(), folder()];
      const { dir, run } = unattended(TASK);
      const flags = [...ofWorker, '--setup', `touch ${outside}/setup; true`];
      await pool.worker(`${WORK}; touch ${outside}/agent; echo done`, { flags });
      const { status } = await run('--queue', pool.url, '--no-review', ...ofRun).finally(() => pool.close());
      expect([status, read(dir, 'T1.txt'), readdirSync(outside)]).toEqual([0, 'T1\n', []]);
    });
  });

  it('stops before any call if it cannot start, and says what to install', async () => {
    const { dir, env, run, calls } = confined(TASK);
    const bin = folder();
    writeProgram(bin, 'bwrap', 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1');
    env.PATH = [bin, env.PATH].join(delimiter);
    const { status, stderr } = await run();
    expect([status, calls()]).toEqual([2, []]);
    expect(stderr).toMatch(
      /cannot start \(bwrap: setting up uid map: Permission denied\).*apt install bubblewrap socat ripgrep/,
    );
    expect(git(dir, 'status', '--porcelain')).toBe('');
  });

  it('refuses an --allow-host that is no host', async () => {
    const { status, stderr } = await confined(TASK).run('--allow-host', 'https://example.com/path');
    expect([status, stderr]).toEqual([2, expect.stringContaining('Give a host, such as')]);
  });

  it('is an option of any workflow, and also holds for a run inside that one', async () => {
    const outside = join(folder(), 'note');
    const program = `const { check, defineHarness } = require(${JSON.stringify(ROOT)});
      const Inner = defineHarness({ agents: {}, run: () => check('touch inside && touch ${outside}') });
      defineHarness({ agents: {}, sandbox: true, run: () => Inner.create().run() })
        .create().run().then(({ result }) => console.log(result.result.passed));`;
    const cwd = folder();
    const { stdout } = await exec(process.execPath, ['-e', program], { cwd });
    expect([stdout, readdirSync(cwd), existsSync(outside)]).toEqual(['false\n', ['inside'], false]);
  });
});
