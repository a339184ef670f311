import { perRun } from './perRun';

const MAX_KEPT = 16;

/** Things that are costly to make, kept for the next use within a run. Outside one, each is used once. */
export class Spares<T> {
  private readonly shelf = perRun((run) => {
    const shelf = { spares: [] as T[], isOpen: run !== undefined };
    run?.bus.events$.subscribe({
      complete: () => {
        shelf.isOpen = false;
        for (const spare of shelf.spares.splice(0)) run.root.hold(this.dispose(spare));
      },
    });
    return shelf;
  });

  constructor(
    private readonly make: () => T,
    private readonly dispose: (spare: T) => Promise<void>,
  ) {}

  /** One that `work` fails with is not kept. */
  async use<Result>(work: (spare: T) => Promise<Result>): Promise<Result> {
    const shelf = this.shelf();
    const spare = shelf.spares.pop() ?? this.make();
    let isKept = false;
    try {
      const result = await work(spare);
      isKept = shelf.isOpen && shelf.spares.length < MAX_KEPT;
      return result;
    } finally {
      if (isKept) shelf.spares.push(spare);
      else await this.dispose(spare);
    }
  }
}
