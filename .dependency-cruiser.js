// The folders of src/, lowest first. Each may import those before it.
const layers = [
  'events',
  'options',
  'scope',
  'operators',
  'sinks',
  'process',
  'steps',
  'control',
  'runners',
  'git',
  'workspace',
  'recording',
  'tasks',
  'monologue',
  'agents',
  'harness',
  'classic',
  'board',
  'workflows',
  'request',
  'testing',
  'queue',
  'channel',
  'report',
  'viewer',
  'cli',
];
// These import less than their place would allow. Git and task files know nothing of runs.
const narrower = { git: ['events', 'process'], tasks: ['events'] };

module.exports = {
  forbidden: [
    {
      name: 'no-cycles',
      severity: 'error',
      // A run makes its root scope, which has the run's type.
      from: { pathNot: '^src/scope/(Run|Scope)\\.ts$' },
      to: { circular: true },
    },
    {
      name: 'folder-has-no-layer',
      severity: 'error',
      from: {},
      to: { path: '^src/[^/]+/', pathNot: `^src/(${layers.join('|')})/` },
    },
    {
      name: 'workflows-import-only-what-users-can',
      severity: 'error',
      from: { path: '^src/workflows/' },
      to: { path: '^src/', pathNot: '^src/(workflows/|api\\.ts$)' },
    },
    ...layers.map((folder, at) => ({
      name: `imports-of-${folder}`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: {
        path: '^src/',
        pathNot: `^src/(${[folder, ...(narrower[folder] ?? layers.slice(0, at))].join('|')})/${folder === 'workflows' ? '|^src/api' : ''}`,
      },
    })),
    {
      name: 'one-place-starts-programs',
      severity: 'error',
      from: { pathNot: '^src/process/spawn\\.ts$' },
      to: { path: '^(node:)?child_process$' },
    },
  ],
  options: { tsPreCompilationDeps: true, exclude: 'node_modules' },
};
