// Codes and reviews the sample project. It replays a recording of a scripted model, unless given --live.
import { CodingAgent, consoleSink, defineHarness, ParserAgent, ReviewAgent } from '@openharness/sdk';
import type { ParsedTask } from '@openharness/sdk';
import { sampleOptions } from '../sampleOptions';

const Coding = defineHarness({
  agents: { parser: ParserAgent, coder: CodingAgent, reviewer: ReviewAgent },
  state: (path: string) => ({ path, open: [] as ParsedTask[], passed: 0 }),
  async run({ agents, state, phase, task, emit }) {
    await phase('Parsing', async () => {
      const { tasks } = await agents.parser.parseFile(state.path);
      state.open = tasks.filter(({ status }) => status === 'pending');
      return { count: tasks.length };
    });
    await phase('Execution', async () => {
      for (const todo of state.open) {
        const codeAndReview = async () =>
          agents.reviewer.review(todo, (await agents.coder.execute(todo)).summary);
        const { passed } = await task(todo.id, codeAndReview, { description: todo.description });
        if (passed) state.passed++;
      }
    });
    emit('summary', { total: state.open.length, passed: state.passed });
  },
});

void Coding.create('tasks.md', sampleOptions()).pipeTo(consoleSink()).run();
