import { BaseHarness } from '@openharness/sdk';

class Counter extends BaseHarness<{ sum: number; name: string }, number, number> {
  constructor() {
    super({ initialState: { sum: 0, name: 'counter' } });
  }

  protected async *execute() {
    for (const input of [1, 2, 3]) {
      this.updateState(
        input % 2 ? (state) => ({ ...state, sum: state.sum + input }) : { sum: this.state.sum + input },
      );
      yield { input, output: this.state.sum };
    }
  }
}

it('takes each step, and keeps its state and history', async () => {
  const counter = new Counter();
  expect([counter.isComplete(), counter.getCurrentStep()]).toEqual([false, 0]);
  await counter.run();
  expect([counter.isComplete(), counter.getCurrentStep(), counter.getState()]).toEqual([
    true,
    3,
    { sum: 6, name: 'counter' },
  ]);
  expect(counter.getStepHistory()[1]).toEqual({
    stepNumber: 2,
    timestamp: expect.any(Date),
    input: 2,
    output: 3,
  });
});

it('stops early when isComplete says so', async () => {
  class UpToThree extends Counter {
    isComplete = () => this.state.sum >= 3;
  }
  const counter = new UpToThree();
  await counter.run();
  expect(counter.getCurrentStep()).toBe(2);
});
