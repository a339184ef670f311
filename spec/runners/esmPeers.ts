// Import this to use the runners whose SDK is an ES module. Jest cannot load one, so Node itself does.
import { join } from 'node:path';
import { constants, runInThisContext } from 'node:vm';

function mockImport(name: string, from: string) {
  const importModuleDynamically = constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  return runInThisContext(`import('${name}')`, { filename: join(__dirname, from), importModuleDynamically });
}

jest.mock('../../src/runners/acp/loadSdk', () => ({
  ...jest.requireActual('../../src/runners/acp/loadSdk'),
  loadSdk: () => mockImport('@agentclientprotocol/sdk', '../../package.json'),
}));
jest.mock('../../src/runners/claudeSdk/loadSdk', () => ({
  loadSdk: () => mockImport('@anthropic-ai/claude-agent-sdk', '../programs/package.json'),
}));
jest.mock('ai', () => require('../support/requireEsm').requireEsm('ai'));
