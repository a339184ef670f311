// The job of examples/coding, on the classic API: a class, a container, and a bus to subscribe to.
import {
  BaseHarness,
  CodingAgent,
  createContainer,
  IEventBusToken,
  ParserAgent,
  ReviewAgent,
} from '@openharness/sdk';
import type { IEventBus, ParsedTask } from '@openharness/sdk';
import { sampleOptions } from '../sampleOptions';

interface State {
  path: string;
  open: ParsedTask[];
  passed: number;
}

class Coding extends BaseHarness<State, string, unknown> {
  private readonly parser: ParserAgent;
  private readonly coder: CodingAgent;
  private readonly reviewer: ReviewAgent;
  private readonly bus: IEventBus;
  readonly cleanup: () => void;

  constructor(path: string) {
    super({ initialState: { path, open: [], passed: 0 } });
    const container = createContainer(sampleOptions('classic-example.jsonl'));
    this.parser = container.get(ParserAgent);
    this.coder = container.get(CodingAgent);
    this.reviewer = container.get(ReviewAgent);
    this.bus = container.get(IEventBusToken);
    const unsubscribe = this.bus.subscribe(
      (event) => console.log(`    💭 [${event.agent_name}] ${event.content}`),
      {
        eventTypes: ['monologue'],
      },
    );
    this.cleanup = () => {
      unsubscribe();
      void container.close();
    };
  }

  protected async *execute() {
    console.log('  ▶ Parsing');
    const { tasks } = await this.parser.parseFile(this.state.path);
    this.updateState({ open: tasks.filter(({ status }) => status === 'pending') });
    console.log('  ✓ Parsing');
    yield { input: this.state.path, output: { count: tasks.length } };

    console.log('  ▶ Execution');
    for (const todo of this.state.open) {
      console.log(`  ○ [${todo.id}] ${todo.description}`);
      const { summary } = await this.coder.execute(todo);
      const review = await this.reviewer.review(todo, summary);
      if (review.passed) this.updateState({ passed: this.state.passed + 1 });
      console.log(`  ● [${todo.id}] ${todo.description}`);
      yield { input: todo.id, output: review };
    }
    console.log('  ✓ Execution');

    const { open, passed } = this.state;
    this.bus.publish({ type: 'summary', payload: { total: open.length, passed } });
    console.log(`  Summary: ${passed}/${open.length} passed, ${open.length - passed} failed`);
  }
}

const harness = new Coding('tasks.md');
void harness.run().finally(harness.cleanup);
