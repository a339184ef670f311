const ENTRY_POINTS = Object.keys(require('../../package.json').exports)
  .filter((path) => path !== './package.json')
  .map((path) => `@openharness/sdk${path.slice(1)}`);

/** The values that each entry point exports in the source. */
const EXPORTS = ENTRY_POINTS.map((from) => ({ from, names: Object.keys(require(from)).join(', ') }));

export const IMPORTS = EXPORTS.map(({ from, names }) => `import { ${names} } from '${from}';`).join('\n');
export const REQUIRES = EXPORTS.map(({ from, names }) => `const { ${names} } = require('${from}');`).join(
  '\n',
);

/** Both JavaScript and strict TypeScript. Its `main` uses every export, and runs a workflow. */
export const MAIN = `
async function main() {
  const everything = Object.entries({ ${EXPORTS.map(({ names }) => names).join(', ')} });
  const { result, events } = await defineHarness({
    agents: { coder: CodingAgent },
    runner: fakeRunner({ Coder: reply('Done', { delay: 1 }) }),
    run: ({ agents, task }) => Promise.all(['T1', 'T2'].map((id) => task(id, () => agents.coder.execute('Do it')))),
  }).create().run();
  return {
    missing: everything.filter(([, value]) => !value).map(([name]) => name),
    summaries: result.map(({ summary }) => summary),
    calledIn: events.filter(({ topic }) => topic === 'agent:session_end').map(({ metadata }) => metadata.taskId),
  };
}`;

/** What `main` resolves to. */
export const OUTCOME = { missing: [], summaries: ['Done', 'Done'], calledIn: ['T1', 'T2'] };
