import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { currentScope } from '../events/Scope';
import { tempPrefix } from '../events/tempPrefix';
import { git, type GitOptions } from './git';

/** Names the run in the environment of its git commands, so that a later run can wait for them. */
export const GIT_OF_RUN = 'HARNESS_GIT_OF_RUN';

const NO_USER_CONFIG = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: undefined,
  GIT_CONFIG_PARAMETERS: undefined,
};

/** `info/attributes` outranks every `.gitattributes`. */
const NO_CONVERSIONS = '* -text !eol !crlf !filter !ident !working-tree-encoding !diff\n';

/**
 * A temporary git directory over someone's files. It has none of their settings or hooks,
 * and it reads and writes bytes as they are.
 */
export class PrivateGit {
  private constructor(
    readonly gitDir: string,
    readonly workTree: string,
    readonly idLength: number,
    private readonly config: Record<string, string>,
  ) {}

  /** Where new objects go, if not into this directory. */
  objects?: string;

  /** `objectFormat` is `sha1` or `sha256`. Call `remove()` afterwards. */
  static async create(
    workTree: string,
    objectFormat: string,
    config: Record<string, string> = {},
    at?: string,
  ): Promise<PrivateGit> {
    const gitDir = at ?? (await realpath(await mkdtemp(`${tempPrefix()}git-`)));
    const repository = new PrivateGit(gitDir, workTree, objectFormat === 'sha256' ? 64 : 40, config);
    try {
      for (const name of ['objects/info', 'refs', 'info'])
        await mkdir(join(gitDir, name), { recursive: true });
      await repository.write('HEAD', 'ref: refs/heads/main\n');
      await repository.write('config', settingsFor(objectFormat));
      await repository.write('info/attributes', NO_CONVERSIONS);
      return repository;
    } catch (error) {
      await repository.remove();
      throw error;
    }
  }

  /** Runs git at the top of the work tree. */
  run(args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
    return git(this.workTree, args, {
      ...options,
      config: { ...this.config, ...options.config },
      env: {
        ...NO_USER_CONFIG,
        [GIT_OF_RUN]: currentScope()?.run.id,
        GIT_DIR: this.gitDir,
        GIT_WORK_TREE: this.workTree,
        GIT_OBJECT_DIRECTORY: this.objects,
        ...options.env,
      },
    });
  }

  /** Runs `work` with these lines as `info/attributes`, and so with conversions on. */
  async withAttributes<T>(attributes: Buffer | string, work: () => Promise<T>): Promise<T> {
    await this.write('info/attributes', attributes);
    return work().finally(() => this.write('info/attributes', NO_CONVERSIONS));
  }

  /** Writes a file in the git directory. */
  write(name: string, content: Buffer | string): Promise<void> {
    return writeFile(join(this.gitDir, name), content);
  }

  remove(): Promise<void> {
    return rm(this.gitDir, { recursive: true, force: true });
  }
}

function settingsFor(objectFormat: string): string {
  return `[core]
  repositoryFormatVersion = 1
  splitIndex = false
  untrackedCache = false
[index]
  skipHash = true
[extensions]
  objectFormat = ${objectFormat}
`;
}
