const core = { lines: 90, branches: 90 };

module.exports = {
  roots: ['<rootDir>/src', '<rootDir>/spec', '<rootDir>/examples/marbles'],
  testMatch: ['**/*.spec.ts'],
  // Those need the network, to install the packed package: npm run test:installed.
  testPathIgnorePatterns: ['<rootDir>/spec/installed'],
  modulePathIgnorePatterns: ['<rootDir>/spec/programs'],
  transform: {
    '\\.ts$': ['ts-jest', { diagnostics: { ignoreCodes: [151002] } }],
    '/(p-limit|yocto-queue)/index\\.js$': '<rootDir>/spec/support/toCommonJs.js',
  },
  transformIgnorePatterns: ['/node_modules/(?!p-limit/|yocto-queue/)'],
  moduleNameMapper: {
    '^@openharness/sdk$': '<rootDir>/src',
    '^@openharness/sdk/(\\w+)$': '<rootDir>/src/$1',
  },
  testTimeout: 120_000,
  collectCoverageFrom: ['src/{events,operators,harness,agents,monologue,recording}/**/*.ts'],
  coverageThreshold: {
    global: core,
    './src/events/': core,
    './src/operators/': core,
    './src/harness/': core,
  },
};
