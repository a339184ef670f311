/** Lets async work run one piece at a time, in the order of asking. */
export class Turns {
  private readonly urgent: (() => void)[] = [];
  private readonly others: (() => void)[] = [];
  private isTaken = false;

  /** Work that `isUrgent` goes before any other that waits. */
  async take<T>(work: () => Promise<T>, isUrgent = false): Promise<T> {
    if (this.isTaken)
      await new Promise<void>((resolve) => (isUrgent ? this.urgent : this.others).push(resolve));
    this.isTaken = true;
    try {
      return await work();
    } finally {
      const next = this.urgent.shift() ?? this.others.shift();
      this.isTaken = next !== undefined;
      next?.();
    }
  }
}
