const core = { lines: 90, branches: 90 };

module.exports = {
  roots: ['<rootDir>/src', '<rootDir>/spec'],
  testMatch: ['**/*.spec.ts'],
  modulePathIgnorePatterns: ['<rootDir>/spec/programs'],
  transform: { '\\.ts$': ['ts-jest', { diagnostics: { ignoreCodes: [151002] } }] },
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
