import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Mutex } from 'async-mutex';
import { PrivateGit } from '../../git/PrivateGit';
import { clearLeftovers } from '../../process/clearLeftovers';
import { isAlive, processIdentity } from '../../process/listProcesses';
import type { ObjectStore } from '../../workspace/Checkout';
import type { JobFiles } from '../Job';

const PREFIX = 'harness-worker-';
/** How many trees a worker names when it asks for files. */
const OFFERED = 16;

/** A worker's temporary folder: the git objects that it has been sent, and a mark for each call at work. */
export class Home {
  private readonly dir = mkdtempSync(resolve(tmpdir(), `${PREFIX}${processIdentity()}.`));
  private readonly stores = new Map<string, PrivateGit>();
  /** The oldest comes first. */
  private readonly trees = new Set<string>();
  private readonly turns = new Mutex();

  constructor() {
    mkdirSync(join(this.dir, 'calls'));
  }

  /** Stops the agents that killed workers on this machine have left, and removes their files. */
  static async clearDead(): Promise<void> {
    for (const name of readdirSync(tmpdir()).filter((name) => name.startsWith(PREFIX))) {
      if (isAlive(name.slice(PREFIX.length).replace(/\..*/, ''))) continue;
      try {
        await clearLeftovers(readdirSync(join(tmpdir(), name, 'calls')));
        rmSync(join(tmpdir(), name), { recursive: true, force: true });
      } catch {
        // It is another user's, or another worker was quicker.
      }
    }
  }

  /** Gives the function that takes the mark away. */
  mark(runId: string): () => void {
    const path = join(this.dir, 'calls', runId);
    writeFileSync(path, '');
    return () => rmSync(path, { force: true });
  }

  /** A store that holds the tree, or nothing if `fetch` brings no pack. One at a time, so that none is sent twice. */
  storeFor(
    { tree, objectFormat }: JobFiles,
    fetch: (has: string[]) => Promise<Buffer | undefined>,
  ): Promise<ObjectStore | undefined> {
    const store = { commonDir: join(this.dir, objectFormat), objectFormat, fileSettings: {} };
    if (this.trees.has(tree)) return Promise.resolve(store);
    return this.turns.runExclusive(async () => {
      if (this.trees.has(tree)) return store;
      const git =
        this.stores.get(objectFormat) ?? PrivateGit.create(this.dir, objectFormat, {}, store.commonDir);
      this.stores.set(objectFormat, git);
      const all = [...this.trees];
      const pack = await fetch([...new Set([...all.slice(0, 1), ...all.slice(-OFFERED)])]);
      if (!pack) return undefined;
      // Many small packs would slow every later lookup.
      await git.run(pack.length < 100_000 ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'], {
        input: pack,
      });
      this.trees.add(tree);
      return store;
    });
  }

  /** After a checkout has failed, what it claims to hold is in doubt. */
  forget(): void {
    this.trees.clear();
  }

  remove(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
