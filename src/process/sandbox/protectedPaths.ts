// What a confined command may not read, and what it may not write even in a folder that is open to it.
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { isFolder, toReal } from '../paths';
import { tryRead } from '../tryRead';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Through these files, a project gives an agent program hooks, servers and permissions. */
export const AGENT_SETTINGS = words(`
  .claude .mcp.json .codex .cursor .gemini .opencode opencode.json opencode.jsonc
`);

/** In a project, these run code or grant rights with no further step by the user. */
const PROJECT_SETTINGS = [
  ...AGENT_SETTINGS,
  ...words('.harness harness.config.json .ko .agents .husky .vscode .idea'),
];
/** These act only where the user has set up a tool for them, so they need no placeholder. */
const TOOL_SETTINGS = words(`
  .envrc .githooks .pre-commit-config.yaml .lefthook .lefthook.yml lefthook.yml lefthook-local.yml
`);

/** In a git directory: settings, hooks, those of submodules, and the run's own snapshots. */
const GIT_SETTINGS = words('config hooks info/attributes info/exclude modules harness');

/** They count if HOME, or a folder in it, is open to a command. */
const HOME_SETTINGS = words(`
  .bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .zlogin .gitconfig .claude.json
  .config/git .config/fish .config/knockout .config/autostart .config/systemd .local/bin Library/LaunchAgents
`);

const SECRETS = words(`
  .ssh .gnupg .password-store .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli .config/hub
  .aws .azure .config/gcloud .boto .s3cfg .oci .config/doctl .config/rclone .kube .docker .config/containers/auth.json
  .terraform.d .terraformrc .vault-token .pulumi/credentials.json .config/op .config/sops .pgpass .my.cnf
  .npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml
  .gradle/gradle.properties .cache/huggingface/token .bash_history .zsh_history .local/share/fish/fish_history
  .local/share/keyrings .local/share/kwalletd .mozilla .config/google-chrome
  .config/chromium Library/Cookies
`);

export function listSecrets(home: string): string[] {
  return SECRETS.map((name) => join(home, name));
}

export function listHomeSettings(home: string): string[] {
  return HOME_SETTINGS.map((name) => join(home, name));
}

/** The protected paths of a folder, present or not, apart from git's. */
export function listProjectSettings(folder: string): string[] {
  return [
    ...PROJECT_SETTINGS.map((name) => join(folder, name)),
    ...TOOL_SETTINGS.map((name) => join(folder, name)).filter((path) => existsSync(path)),
  ];
}

/** Where the links at these paths lead, and those one or two levels into them. Tools for dotfiles make such links. */
export function listLinkTargets(paths: readonly string[], depth = 2): string[] {
  return paths.flatMap((path) => {
    const names = depth > 0 ? (tryRead(() => readdirSync(path)) ?? []) : [];
    const inner = listLinkTargets(
      names.map((name) => join(path, name)),
      depth - 1,
    );
    return tryRead(() => lstatSync(path).isSymbolicLink()) ? [toReal(path), ...inner] : inner;
  });
}

/** The `.git` of each repository one or two levels into a folder. */
export function listNestedGitDirs(folder: string): string[] {
  const nested = listSubfolders(folder).flatMap((child) => [child, ...listSubfolders(child)]);
  return nested.map((child) => join(child, '.git')).filter((path) => existsSync(path));
}

/** Where there is no git directory, the path itself: a new one, or a changed link to one, would bring its own settings. */
export function listGitSettings(gitDir: string): string[] {
  if (!existsSync(join(gitDir, 'HEAD'))) return [gitDir];
  // The directory of a linked worktree has little of its own.
  if (!existsSync(join(gitDir, 'config'))) return listWorktreeSettings(gitDir);
  const linked = listSubfolders(join(gitDir, 'worktrees')).flatMap(listWorktreeSettings);
  return [...GIT_SETTINGS.map((name) => join(gitDir, name)), ...listWorktreeSettings(gitDir), ...linked];
}

function listWorktreeSettings(gitDir: string): string[] {
  return [join(gitDir, 'commondir'), join(gitDir, 'config.worktree')];
}

function listSubfolders(folder: string): string[] {
  return (tryRead(() => readdirSync(folder, { withFileTypes: true })) ?? [])
    .filter((entry) => entry.isDirectory() && !/^(\.git|node_modules)$/.test(entry.name))
    .map(({ name }) => join(folder, name));
}

/** The code of Open Harness and of the packages that it loads, which runs unconfined. */
export function listOwnCode(): string[] {
  const root = resolve(__dirname, '../../..');
  const packages = new Set([root]);
  for (const folder of packages) for (const found of findDependencies(folder)) packages.add(found);
  // A checkout of Open Harness may be the very project that the agents work on.
  if (!root.split(sep).includes('node_modules')) packages.delete(root);
  // A package's scope could otherwise be given a node_modules, which would be searched first.
  const withScope = (folder: string): string =>
    basename(dirname(folder))[0] === '@' ? dirname(folder) : folder;
  // npx starts the command, and its `node`, from there.
  const commands = packages.has(root) ? [resolve(root, '../../.bin')] : [];
  return [resolve(__dirname, '../..'), ...commands, ...[...packages].map(withScope)];
}

function findDependencies(folder: string): string[] {
  const manifest = join(folder, 'package.json');
  const { dependencies, peerDependencies } = JSON.parse(readFileSync(manifest, 'utf8')) as Record<
    string,
    object
  >;
  const { paths } = createRequire(manifest).resolve;
  return Object.keys({ ...dependencies, ...peerDependencies }).flatMap((name) => {
    const found = paths(name)
      ?.map((modules) => join(modules, name))
      .find(isFolder);
    return found && existsSync(join(found, 'package.json')) ? realpathSync(found) : [];
  });
}
