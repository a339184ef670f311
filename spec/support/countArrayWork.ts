/** Adds up the lengths of the arrays that `work` shifts or searches. That sum is what a quadratic queue costs. */
export async function countArrayWork(work: () => Promise<unknown>): Promise<number> {
  const { shift, indexOf } = Array.prototype;
  let count = 0;
  const counting = (method) =>
    function (this: unknown[], ...args) {
      count += this.length;
      return method.apply(this, args);
    };
  Object.assign(Array.prototype, { shift: counting(shift), indexOf: counting(indexOf) });
  try {
    await work();
  } finally {
    Object.assign(Array.prototype, { shift, indexOf });
  }
  return count;
}
