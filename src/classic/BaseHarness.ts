import { asyncScheduler } from 'rxjs';

/** One step that a classic harness has taken. */
export interface StepRecord<Input, Output> {
  /** From 1. */
  stepNumber: number;
  timestamp: Date;
  input: Input;
  output: Output;
}

/** A workflow as a class: `execute` yields steps, and `run` drives it. `defineHarness` is the shorter way. */
export abstract class BaseHarness<State, Input = unknown, Output = unknown> {
  protected state: State;
  readonly #steps: StepRecord<Input, Output>[] = [];
  #finished = false;

  constructor({ initialState }: { initialState: State }) {
    this.state = initialState;
  }

  protected abstract execute(): AsyncIterable<{ input: Input; output: Output }>;

  /** Takes steps until `execute` ends, or until `isComplete()` is true after one. */
  async run(): Promise<void> {
    this.#finished = false;
    for await (const { input, output } of this.execute()) {
      const timestamp = new Date(asyncScheduler.now());
      this.#steps.push({ stepNumber: this.#steps.length + 1, timestamp, input, output });
      if (this.isComplete()) break;
    }
    this.#finished = true;
  }

  /** True once `run` has succeeded. Override it to stop early. */
  isComplete(): boolean {
    return this.#finished;
  }

  getState(): State {
    return this.state;
  }

  /** How many steps it has taken. */
  getCurrentStep(): number {
    return this.#steps.length;
  }

  getStepHistory(): StepRecord<Input, Output>[] {
    return [...this.#steps];
  }

  /** Takes a function that gives the next state, or fields to merge into this one. */
  protected updateState(update: ((state: State) => State) | Partial<State>): void {
    this.state = typeof update === 'function' ? update(this.state) : { ...this.state, ...update };
  }
}
