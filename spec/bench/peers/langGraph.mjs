// With no checkpointer, and the cheapest stream that reports each step.
import { Annotation, END, Send, START, StateGraph } from '@langchain/langgraph';
import { hear, measure, upTo, WIDTH } from '../measure.mjs';

const graph = () =>
  new StateGraph(
    Annotation.Root({
      value: Annotation(),
      doubled: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }),
    }),
  );
const addOne = async ({ value }) => ({ value: value + 1 });

function runner(built, value, options) {
  const compiled = built.compile();
  return async () => {
    let last;
    for await (const [mode, chunk] of await compiled.stream(
      { value },
      { streamMode: ['updates', 'custom'], ...options },
    )) {
      hear();
      if (mode === 'updates') [last] = Object.values(chunk);
    }
    return last.value;
  };
}

await measure({
  seq(n) {
    const next = ({ value }) => (value < n ? 'add' : END);
    return runner(graph().addNode('add', addOne).addEdge(START, 'add').addConditionalEdges('add', next), 0, {
      recursionLimit: 2 * n + 1,
    });
  },
  three: () => runner(graph().addSequence({ a: addOne, b: addOne, c: addOne }).addEdge(START, 'a'), 0),
  fan(n) {
    const built = graph()
      .addNode('double', async (i) => ({ doubled: [2 * i.value] }))
      .addNode('gather', async ({ doubled }) => ({ value: doubled }))
      .addConditionalEdges(START, ({ value }) => value.map((i) => new Send('double', { value: i })))
      .addEdge('double', 'gather');
    return runner(built, upTo(n), { maxConcurrency: WIDTH });
  },
  emit(n) {
    const speak = async (_, { writer }) => {
      for (let i = 0; i < n; i++) writer({ i });
      return { value: n };
    };
    return runner(graph().addNode('speak', speak).addEdge(START, 'speak'), 0);
  },
});
