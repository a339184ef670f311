/** A binary heap, which gives the value with the lowest `index` first. */
export class Heap<T extends { index: number }> {
  private readonly values: T[] = [];

  get size(): number {
    return this.values.length;
  }

  get first(): T | undefined {
    return this.values[0];
  }

  push(value: T): void {
    let at = this.size;
    while (at > 0 && this.indexAt((at - 1) >> 1) > value.index) {
      this.values[at] = this.values[(at - 1) >> 1] as T;
      at = (at - 1) >> 1;
    }
    this.values[at] = value;
  }

  pop(): T {
    const first = this.values[0] as T;
    const last = this.values.pop() as T;
    if (this.size === 0) return first;
    let at = 0;
    for (;;) {
      const left = 2 * at + 1;
      const child = this.indexAt(left + 1) < this.indexAt(left) ? left + 1 : left;
      if (this.indexAt(child) > last.index) break;
      this.values[at] = this.values[child] as T;
      at = child;
    }
    this.values[at] = last;
    return first;
  }

  private indexAt(at: number): number {
    return this.values[at]?.index ?? Infinity;
  }
}
