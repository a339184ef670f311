// `npm test` runs the project `quick`, and `npm run test:slow` the project `slow`. `npx jest PATH` runs any spec.
// A spec is quick unless it is listed here.
const slow = [
  'spec/(board|examples|oracle|plugin|queue|report|safety)/',
  'spec/cli/(acpAgents|anyAgent|branch|checks|config|controlCommands|exportTraces|gitVersions|onEnd|parallel)',
  'spec/cli/(reportCommand|resumeCommand|roles|sandbox|spoiledIndex|until|workflowFile)',
  'spec/docs/guides',
  'spec/git/Snapshot',
  'spec/monologue/decorators',
  'spec/process/stopWithHost',
  'spec/runners/(agent-harnesses/|contract|acp/realPrograms)',
  'spec/viewer/(controls|livePage|results|savedPage|TaskWork)',
].map((path) => `${path}.*\\.spec\\.ts$`);

const shared = {
  roots: ['<rootDir>/src', '<rootDir>/spec', '<rootDir>/examples'],
  modulePathIgnorePatterns: ['<rootDir>/spec/programs', '<rootDir>/examples/sample'],
  transform: {
    '\\.ts$': ['ts-jest', { diagnostics: { ignoreCodes: [151002] } }],
    '/(p-limit|yocto-queue)/index\\.js$': '<rootDir>/spec/support/toCommonJs.js',
  },
  transformIgnorePatterns: ['/node_modules/(?!p-limit/|yocto-queue/)'],
  moduleNameMapper: {
    '^@openharness/sdk$': '<rootDir>/src',
    '^@openharness/sdk/([\\w-]+)$': '<rootDir>/src/$1',
  },
};
const core = { lines: 90, branches: 90 };

module.exports = {
  projects: [
    {
      ...shared,
      displayName: 'quick',
      testMatch: ['**/*.spec.ts'],
      // The installed specs need the network, and have a config of their own: npm run test:installed.
      testPathIgnorePatterns: ['<rootDir>/spec/installed', ...slow],
    },
    { ...shared, displayName: 'slow', testRegex: slow },
  ],
  testTimeout: 120_000,
  collectCoverageFrom: ['src/{events,scope,steps,operators,harness,agents,monologue,recording}/**/*.ts'],
  coverageThreshold: {
    global: core,
    './src/events/': core,
    './src/scope/': core,
    './src/steps/': core,
    './src/operators/': core,
    './src/harness/': core,
  },
};
