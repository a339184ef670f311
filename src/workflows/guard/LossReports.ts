import { nameSome } from '../../git/gitPaths';
import { type FileChange, readTree } from '../../git/trees';
import { status } from '../../scope/publish';
import type { OpenProject } from '../../workspace/Project';
import { type Restore, restoreCommand } from '../../workspace/restoreCommand';
import type { Loss } from './History';

/** Tells the user of each loss once, and keeps its command from overwriting what later tasks write. */
export class LossReports {
  /** For each loss that has been told, the files in which its command replaces later edits. */
  private readonly told = new Map<Loss, Set<string>>();
  private readonly restored = new Set<Loss>();

  constructor(private readonly project: OpenProject) {}

  /** `changes` led to the snapshot `tree`. */
  async update(losses: readonly Loss[], tree: string, changes: readonly FileChange[]): Promise<void> {
    const changed = new Set(changes.map(({ path }) => path));
    const due = losses.filter(
      (loss) =>
        !this.restored.has(loss) &&
        (!this.told.has(loss) || loss.changes.some(({ path }) => changed.has(path))),
    );
    if (due.length === 0) return;
    const files = await readTree(this.project.snapshots.git.runWithoutIndex, tree);
    for (const loss of due) {
      const restore = await restoreCommand(this.project, loss.name, loss.changes, files);
      if (restore.command || restore.uncopied.length > 0) this.tell(loss, restore);
      else this.restored.add(loss);
    }
  }

  private tell(loss: Loss, restore: Restore): void {
    const known = this.told.get(loss);
    const replaced = restore.replaced.filter((path) => !known?.has(path));
    this.told.set(loss, new Set([...(known ?? []), ...replaced]));
    if (!known) status(`${loss.message} ${adviceOf(restore)}`, { importance: 'critical' });
    else if (replaced.length > 0)
      status(`Restoring ${nameSome(replaced)} now replaces later edits there.`, {
        importance: 'critical',
      });
  }
}

/** The command comes last, so that it can be copied to the end of its line. */
export function adviceOf({ command, uncopied, replaced }: Restore): string {
  return [
    uncopied.length > 0 && `There is no copy of ${nameSome(uncopied)}, since snapshots leave out large data.`,
    replaced.length > 0 && `Restoring replaces the later edits in ${nameSome(replaced)}.`,
    command && `To restore: ${command}`,
  ]
    .filter(Boolean)
    .join(' ');
}
