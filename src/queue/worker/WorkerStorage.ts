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
const MAX_KNOWN_TREES = 16;

/** A worker's temporary folder: the git objects that it has received, and a marker file for each running call. */
export class WorkerStorage {
  private readonly dir = mkdtempSync(resolve(tmpdir(), `${PREFIX}${processIdentity()}.`));
  private readonly stores = new Map<string, PrivateGit>();
  /** The trees that the stores hold, oldest first. */
  private readonly trees = new Set<string>();
  private readonly fetchMutex = new Mutex();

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
        // The folder is another user's, or another worker removed it first.
      }
    }
  }

  /** Records a call's run id for `clearDead`. Returns the function that removes the record. */
  mark(runId: string): () => void {
    const path = join(this.dir, 'calls', runId);
    writeFileSync(path, '');
    return () => rmSync(path, { force: true });
  }

  /** Returns a store that holds the tree, unless `fetch` brings no pack. Fetches take turns, so none is repeated. */
  storeFor(
    { tree, objectFormat }: JobFiles,
    fetch: (has: string[]) => Promise<Buffer | undefined>,
  ): Promise<ObjectStore | undefined> {
    const store = { commonDir: join(this.dir, objectFormat), objectFormat, fileSettings: {} };
    if (this.trees.has(tree)) return Promise.resolve(store);
    return this.fetchMutex.runExclusive(async () => {
      if (this.trees.has(tree)) return store;
      const git =
        this.stores.get(objectFormat) ?? PrivateGit.create(this.dir, objectFormat, {}, store.commonDir);
      this.stores.set(objectFormat, git);
      const all = [...this.trees];
      const pack = await fetch([...new Set([...all.slice(0, 1), ...all.slice(-MAX_KNOWN_TREES)])]);
      if (!pack) return undefined;
      // Many small packs would slow every later lookup.
      await git.run(pack.length < 100_000 ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'], {
        input: pack,
      });
      this.trees.add(tree);
      return store;
    });
  }

  /** Call this after a failed checkout, since the stores may lack objects of the known trees. */
  forgetTrees(): void {
    this.trees.clear();
  }

  remove(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
