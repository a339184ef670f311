import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { gitMarker } from '../process/clearLeftovers';
import { tempPrefix } from '../process/paths';
import { git, type Git, type GitOptions } from './git';
import { quotePath, toLatin1 } from './gitPaths';

const NO_USER_CONFIG = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: undefined,
  GIT_CONFIG_PARAMETERS: undefined,
};

/** `info/attributes` outranks every `.gitattributes`. */
const NO_CONVERSIONS = '* -text !eol !crlf !filter !ident !working-tree-encoding !diff\n';

/** A temporary git directory for the user's files. It has none of their settings or hooks, and converts no bytes. */
export class PrivateGit {
  /** Where new objects go, if not into this directory. */
  objects?: string;
  /** Another place to read objects from. */
  alternate?: string;
  /** Another git directory that reads the same objects, and so can answer the queries of this one. */
  twin?: PrivateGit;

  private constructor(
    readonly gitDir: string,
    readonly workTree: string,
    readonly idLength: number,
    readonly config: Record<string, string>,
  ) {}

  /** `objectFormat` is `sha1` or `sha256`. `at` defaults to a temporary folder. Call `remove()` afterwards. */
  static create(
    workTree: string,
    objectFormat: string,
    config: Record<string, string> = {},
    at?: string,
  ): PrivateGit {
    const gitDir = at ?? realpathSync(mkdtempSync(`${tempPrefix()}git-`));
    const repository = new PrivateGit(gitDir, workTree, objectFormat === 'sha256' ? 64 : 40, config);
    try {
      for (const name of ['objects/info', 'refs', 'info']) mkdirSync(join(gitDir, name), { recursive: true });
      repository.write('HEAD', 'ref: refs/heads/main\n');
      repository.write('config', formatConfig(objectFormat));
      repository.write('info/attributes', NO_CONVERSIONS);
      return repository;
    } catch (error) {
      repository.remove();
      throw error;
    }
  }

  /** The same git directory with another work tree, for commands that use no index. */
  withWorkTree(workTree: string): PrivateGit {
    return new PrivateGit(this.gitDir, workTree, this.idLength, this.config);
  }

  /** Runs git at the top of the work tree. */
  run(args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
    return git(this.workTree, args, {
      ...options,
      config: { ...this.config, ...options.config },
      env: {
        ...NO_USER_CONFIG,
        ...gitMarker(),
        GIT_DIR: this.gitDir,
        GIT_WORK_TREE: this.workTree,
        GIT_OBJECT_DIRECTORY: this.objects,
        GIT_ALTERNATE_OBJECT_DIRECTORIES: this.alternate && quotePath(toLatin1(this.alternate)),
        ...options.env,
      },
    });
  }

  /** Runs git as if there were no index, so that the answer cannot come from it. */
  readonly runWithoutIndex: Git = (args, options) =>
    options?.isQuery && this.twin
      ? this.twin.runWithoutIndex(args, options)
      : this.run(args, {
          ...options,
          env: { ...options?.env, GIT_INDEX_FILE: join(this.gitDir, 'no-index') },
        });

  /** Runs git without the alternate, since git skips writing an object that it finds there. */
  readonly runWithoutAlternate: Git = (args, options) =>
    this.run(args, { ...options, env: { ...options?.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: undefined } });

  /** The id of the tree that an index holds. The content of its files need not be stored. */
  async writeTree(env?: NodeJS.ProcessEnv): Promise<string> {
    return String(await this.runWithoutAlternate(['write-tree', '--missing-ok'], { env })).trim();
  }

  /** Runs `work` with these lines as `info/attributes`, and so with conversions on. Their other attributes stay. */
  async withAttributes<T>(attributes: Buffer | string, work: () => Promise<T>): Promise<T> {
    this.write('info/attributes', attributes);
    return work().finally(() => appendFileSync(join(this.gitDir, 'info/attributes'), `\n${NO_CONVERSIONS}`));
  }

  write(name: string, content: Buffer | string): void {
    writeFileSync(join(this.gitDir, name), content);
  }

  remove(): void {
    rmSync(this.gitDir, { recursive: true, force: true });
  }
}

// The index keeps git's defaults. Settings that speed it up can lose its entries: see docs/architecture.md.
function formatConfig(objectFormat: string): string {
  // Git before 2.29 refuses the extension, even for its own format.
  const extensions = objectFormat === 'sha256' ? '[extensions]\n  objectFormat = sha256\n' : '';
  return `[core]\n  repositoryFormatVersion = 1\n  untrackedCache = false\n${extensions}`;
}
