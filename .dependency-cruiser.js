// Each folder of src/, and the folders that it may import.
const lower = {
  events: [],
  operators: ['events'],
  sinks: ['events', 'operators'],
  runners: ['events'],
  workspace: ['events', 'runners'],
  recording: ['events', 'runners', 'workspace'],
  tasks: ['events'],
  monologue: ['events', 'operators', 'runners'],
  agents: ['events', 'runners', 'monologue', 'tasks'],
};
// Each of these may import all that comes before it.
const upper = ['harness', 'classic', 'workflows', 'testing', 'queue', 'viewer', 'cli'];

const allowed = { ...lower };
for (const folder of upper) allowed[folder] = Object.keys(allowed);

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(allowed).map(([folder, others]) => ({
      name: `imports-of-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...others].join('|')})/` },
    })),
  ],
  options: { tsPreCompilationDeps: true, exclude: 'node_modules' },
};
