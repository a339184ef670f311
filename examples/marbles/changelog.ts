import { Agent, CodingAgent, defineHarness } from '@openharness/sdk';

class Writer extends Agent {}

const agents = { coder: CodingAgent, writer: Writer };
const state = () => ({ changelog: [] as string[] });

/** Does its tickets in parallel, and logs each. It has a bug, which shows only when two Writers overlap. */
export const Changelog = defineHarness({
  agents,
  state,
  run: ({ agents, state, task }, tickets: string[]) =>
    Promise.all(
      tickets.map((ticket) =>
        task(ticket, async () => {
          const { summary } = await agents.coder.execute(ticket);
          // The bug: the old changelog is read before the await, and written back after it.
          state.changelog = [...state.changelog, await agents.writer.ask(`Put in one line: ${summary}`)];
        }),
      ),
    ),
});

/** The same, with no await between the read and the write. */
export const FixedChangelog = defineHarness({
  agents,
  state,
  run: ({ agents, state, task }, tickets: string[]) =>
    Promise.all(
      tickets.map((ticket) =>
        task(ticket, async () => {
          const { summary } = await agents.coder.execute(ticket);
          const line = await agents.writer.ask(`Put in one line: ${summary}`);
          state.changelog = [...state.changelog, line];
        }),
      ),
    ),
});
