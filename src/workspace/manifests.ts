import { posix } from 'node:path';
import { fromLatin1 } from '../git/gitPaths';

/** The names of the files from which package managers install, in lower case. */
const MANIFESTS = [
  /[.-]lock(\.\w+|b|ed|file)?$/,
  /^(package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|deno\.jsonc?|bunfig\.toml|\.npmrc|\.yarnrc(\.yml)?)$/,
  /^(pyproject\.toml|setup\.(py|cfg)|pipfile|environment\.ya?ml|pixi\.toml|(.*[-_.])?(requirements|constraints).*\.(txt|in))$/,
  /^(cargo\.toml|go\.(mod|sum|work)|gemfile|.*\.gemspec|composer\.json|mix\.exs|pubspec\.yaml|podfile)$/,
  /^(pom\.xml|.*\.gradle(\.kts)?|libs\.versions\.toml|build\.sbt|deps\.edn|project\.clj|.*\.cabal|stack\.yaml)$/,
  /^(.*\.(cs|fs|vb)proj|directory\.packages\.props|package\.(swift|resolved)|conanfile\.(txt|py)|vcpkg\.json)$/,
  /^(\.gitmodules|\.tool-versions|\.?mise\.toml|\.nvmrc|\.(node|python|ruby)-version|flake\.nix)$/,
];

/** Whether a change of any of these latin1 paths calls for a new run of `setup`: a manifest, or a file that it names. */
export function affectsSetup(setup: string | undefined, paths: readonly string[]): boolean {
  if (!setup) return false;
  const named = new Set(setup.split(/[\s;&|<>()'"=]+/).map((word) => posix.basename(word)));
  return paths
    .map((path) => posix.basename(fromLatin1(path)))
    .some((name) => named.has(name) || MANIFESTS.some((pattern) => pattern.test(name.toLowerCase())));
}
