import type { HarnessEvent } from '../events/HarnessEvent';
import { unnumbered } from '../steps/stepIds';

/** The phases that `Workflow.call` opened in a recording, with the hash of each one's input. */
export class CalledWorkflows {
  /** In the order of adding, without repeats. */
  readonly all: [id: string, inputHash: string][] = [];
  private readonly hashes = new Map<string, string>();
  private readonly byInput = new Map<string, Set<string>>();

  observe(event: HarnessEvent): void {
    if (event.type !== 'phase' || event.callId === undefined || event.inputHash === undefined) return;
    this.add(event.callId, event.inputHash);
  }

  add(id: string, inputHash: string): void {
    if (this.hashes.get(id) === inputHash) return;
    this.all.push([id, inputHash]);
    this.hashes.set(id, inputHash);
    const key = inputKey(id, inputHash);
    this.byInput.set(key, (this.byInput.get(key) ?? new Set<string>()).add(id));
  }

  has(id: string): boolean {
    return this.hashes.has(id);
  }

  find(id: string, inputHash: string): string[] {
    return [...(this.byInput.get(inputKey(id, inputHash)) ?? [])];
  }

  /** The inputs of the called workflows around a step. */
  inputsAround(stepId: string): string[] {
    return [...stepId.matchAll(/\//g)].flatMap(({ index }) => this.hashes.get(stepId.slice(0, index)) ?? []);
  }
}

function inputKey(id: string, inputHash: string): string {
  return `${unnumbered(id)} ${inputHash}`;
}
