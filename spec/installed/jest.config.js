// These specs need the network, to install the package: npm run test:installed.
module.exports = {
  ...require('../../jest.config').projects[0],
  displayName: 'installed',
  rootDir: '../..',
  roots: ['<rootDir>/spec/installed'],
  testPathIgnorePatterns: [],
  testTimeout: 300_000,
  globalSetup: '<rootDir>/spec/installed/installOnce.js',
};
