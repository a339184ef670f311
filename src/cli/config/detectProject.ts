import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { HarnessError, toError } from '../../events/HarnessError';
import { readTextFile } from '../../tasks/textFiles';

/** The commands that suit a project, as `harness.config.json` has them. */
interface ProjectCommands {
  check: string[];
  setup?: string;
}

/** The files at the top of a project. */
interface Files {
  /** The first name that matches, in any letter case. */
  find(pattern: RegExp): string | undefined;
  /** That file's text, or '' if there is none. */
  read(pattern: RegExp): string;
}

type Detector = (files: Files) => Partial<ProjectCommands> | undefined;

const LOCKFILES: Record<string, RegExp> = {
  pnpm: /^pnpm-lock\.yaml$/,
  yarn: /^yarn\.lock$/,
  bun: /^bun\.lockb?$/,
  npm: /^(package-lock|npm-shrinkwrap)\.json$/,
};
/** Scripts that judge the code, the quickest first. */
const CHECK_SCRIPTS = ['typecheck', 'type-check', 'lint', 'test'];
const PYTHON_FILES = /^(pyproject\.toml|setup\.(py|cfg)|pytest\.ini|tox\.ini|Pipfile|requirements.*\.txt)$/;

const DETECTORS: Detector[] = [
  detectNode,
  detectPython,
  byFile(/^Cargo\.toml$/, 'cargo test'),
  byFile(/^go\.(mod|work)$/, 'go test ./...'),
  byFile(/^deno\.jsonc?$/, 'deno test'),
  byFile(/^mix\.exs$/, 'mix test', 'mix deps.get'),
  byFile(/^Package\.swift$/, 'swift test'),
  byFile(/\.(slnx?|csproj|fsproj)$/, 'dotnet test'),
  (files) => byFile(/^pom\.xml$/, `${files.find(/^mvnw$/) ? './mvnw' : 'mvn'} --batch-mode test`)(files),
  (files) => byFile(/\.gradle(\.kts)?$/, `${files.find(/^gradlew$/) ? './gradlew' : 'gradle'} test`)(files),
  (files) =>
    byFile(
      /^Gemfile$/,
      `bundle exec ${files.find(/^\.rspec$/) ? 'rspec' : 'rake test'}`,
      'bundle install',
    )(files),
  (files) =>
    byFile(
      /^composer\.json$/,
      files.find(/^phpunit\.xml/) && 'vendor/bin/phpunit',
      'composer install',
    )(files),
];

/** Finds a project's checks and setup from the names of its files, for each language that it has. It runs nothing. */
export function detectProject(cwd: string): ProjectCommands {
  const names = readdirSync(cwd);
  const find: Files['find'] = (pattern) => names.find((name) => new RegExp(pattern, 'i').test(name));
  const read: Files['read'] = (pattern) => {
    const name = find(pattern);
    return name ? readTextFile(join(cwd, name)).text.trim() : '';
  };
  const found = DETECTORS.flatMap((detect) => detect({ find, read }) ?? []);
  const check = found.flatMap(({ check = [] }) => check);
  if (check.length === 0 && /^test\s*:(?!=)/m.test(read(/^(GNU)?makefile$/))) check.push('make test');
  return { check, setup: found.flatMap(({ setup }) => setup ?? []).join(' && ') || undefined };
}

function byFile(pattern: RegExp, check: string | undefined, setup?: string): Detector {
  return (files) => (files.find(pattern) ? { check: check ? [check] : [], setup } : undefined);
}

function detectNode(files: Files): ProjectCommands | undefined {
  if (!files.find(/^package\.json$/)) return undefined;
  const { scripts, packageManager } = parseManifest(files.read(/^package\.json$/));
  const locked = Object.keys(LOCKFILES).filter((name) => files.find(LOCKFILES[name] as RegExp));
  const named = Object.keys(LOCKFILES).find((name) => String(packageManager).startsWith(`${name}@`));
  const manager = named ?? locked[0] ?? 'npm';
  // `npm init` writes a test script that always fails.
  const isReal = (name: string): boolean =>
    /^(?!.*no test specified).*\S/.test(String(scripts?.[name] ?? ''));
  // `bun test` would start Bun's own test runner, and not the script.
  const run = (name: string): string => (name === 'test' && manager !== 'bun' ? 'test' : `run ${name}`);
  const isYarnBerry = files.find(/^\.yarnrc\.yml$/) || /^yarn@(?!1\.)/.test(String(packageManager));
  const frozenInstall =
    manager === 'npm'
      ? 'ci'
      : `install ${manager === 'yarn' && isYarnBerry ? '--immutable' : '--frozen-lockfile'}`;
  return {
    check: CHECK_SCRIPTS.filter(isReal).map((name) => `${manager} ${run(name)}`),
    setup: `${manager} ${locked.includes(manager) ? frozenInstall : 'install'}`,
  };
}

function parseManifest(text: string): { scripts?: Record<string, unknown>; packageManager?: unknown } {
  try {
    return Object(JSON.parse(text)) as object;
  } catch (error) {
    throw new HarnessError(
      'INVALID_USAGE',
      `package.json is not valid JSON (${toError(error).message}). Correct it.`,
    );
  }
}

function detectPython(files: Files): ProjectCommands | undefined {
  if (!files.find(PYTHON_FILES)) return undefined;
  const test =
    files.find(/^manage\.py$/) && !files.find(/^(pytest\.ini|conftest\.py)$/)
      ? 'manage.py test'
      : '-m pytest';
  const using = (tool: string, install: string): ProjectCommands => ({
    check: [`${tool} run ${test === '-m pytest' ? 'pytest' : `python ${test}`}`],
    setup: `${tool} ${install}`,
  });
  if (files.find(/^uv\.lock$/)) return using('uv', 'sync');
  if (files.find(/^poetry\.lock$/) || /^\[tool\.poetry\]/m.test(files.read(/^pyproject\.toml$/)))
    return using('poetry', 'install');
  if (files.find(/^pdm\.lock$/)) return using('pdm', 'install');
  if (files.find(/^Pipfile$/)) return using('pipenv', 'install --dev');
  // pip would install into the user's own environment, which every worktree has already.
  return { check: [`python3 ${test}`] };
}
