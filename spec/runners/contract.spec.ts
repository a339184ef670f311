import './esmPeers';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { shellRunner } from '@openharness/sdk';
import { acpRunner } from '@openharness/sdk/acp';
import { aiSdkRunner, readOnlyTools } from '@openharness/sdk/ai';
import { claudeSdkRunner } from '@openharness/sdk/claude';
import { queueRunner } from '@openharness/sdk/queue';
import { folder } from '../support/folders';
import { Pool } from '../support/pool';
import { claudeEnv, codexEnv, geminiEnv, opencodeEnv } from '../support/programs';
import { requireEsm } from '../support/requireEsm';
import { addFile, shell } from '../support/responsesApi';
import { bash } from '../support/standInModel';
import { geminiTools, opencodeTools } from './acp/tools';
import { describeRunner } from './contract';

const MODEL_AGENT = join(__dirname, 'acp/fixtures/modelAgent.mjs');
const EVERYTHING = {
  tokens: 'whole call',
  cost: true,
  sessions: true,
  deltas: true,
  commandRules: true,
} as const;
const CLAUDE_TOOLS = {
  write: (file_path) => ({ name: 'Write', input: { file_path, content: 'x' } }),
  run: bash,
};

const builtIn = (name, env) => (limits) => shellRunner(name, { ...limits, env });
const claudeWithoutRetries = (url) => ({ ...claudeEnv(url, folder()), CLAUDE_CODE_MAX_RETRIES: '0' });

describeRunner("shellRunner('claude')", {
  needs: ['claude'],
  connect: (url) => builtIn('claude', claudeWithoutRetries(url)),
  ...CLAUDE_TOOLS,
  supports: EVERYTHING,
});

describeRunner('claudeSdkRunner()', {
  needs: ['claude'],
  connect: (url) => (limits) => claudeSdkRunner({ ...limits, env: claudeWithoutRetries(url) }),
  ...CLAUDE_TOOLS,
  supports: EVERYTHING,
});

describeRunner("shellRunner('codex')", {
  needs: ['codex'],
  connect: (url) => builtIn('codex', codexEnv(url, folder())),
  write: (path) => addFile(path, 'x'),
  run: shell,
  supports: { ...EVERYTHING, cost: false, deltas: false, commandRules: false },
});

describeRunner("shellRunner('gemini'), whose user's settings allow edits and commands", {
  needs: ['gemini'],
  connect: (url) =>
    builtIn('gemini', geminiEnv(url, folder(), { tools: { allowed: ['write_file', 'run_shell_command'] } })),
  ...geminiTools,
  supports: { ...EVERYTHING, cost: false, sessions: false },
});

describeRunner("shellRunner('opencode'), whose user's settings allow everything", {
  needs: ['opencode'],
  connect: (url) => builtIn('opencode', opencodeEnv(url, folder(), { permission: 'allow' })),
  ...opencodeTools,
  supports: { ...EVERYTHING, tokens: 'last request' },
});

describeRunner('acpRunner(command)', {
  connect: (url) => (limits) =>
    acpRunner([process.execPath, MODEL_AGENT], {
      ...limits,
      env: { PATH: process.env.PATH, HOME: folder(), MODEL_URL: url },
    }),
  ...CLAUDE_TOOLS,
  supports: EVERYTHING,
});

describeRunner('aiSdkRunner(model, { tools })', {
  connect: (url) => (limits) => {
    const model = requireEsm('@ai-sdk/anthropic').createAnthropic({
      baseURL: `${url}/v1`,
      apiKey: 'made-up-key',
    });
    return aiSdkRunner(model('claude-sonnet-4-5'), { ...limits, maxRetries: 0, tools: fileTools });
  },
  write: (path) => ({ name: 'writeFile', input: { path } }),
  supports: { ...EVERYTHING, cost: false, sessions: false, commandRules: false },
});

/** As a user would write them: the runner chooses the tools, and each tool keeps to the folder. */
async function fileTools(request) {
  const { jsonSchema, tool } = requireEsm('ai');
  const writeFile = tool({
    inputSchema: jsonSchema({ type: 'object' }),
    execute: async ({ path }) => (writeFileSync(join(request.cwd, basename(path)), 'x'), 'Written'),
  });
  return { ...(await readOnlyTools(request)), writeFile };
}

let pool: Pool;
describeRunner('queueRunner(), with a worker that is given an ACP command', {
  needs: ['redis-server'],
  async connect(url) {
    pool = await new Pool().start();
    const flags = ['--agent', `acp:node '${MODEL_AGENT}'`, '--allowed-tools', 'Bash(git config *)'];
    await pool.worker('', { flags, env: { MODEL_URL: url } });
    return (limits) => queueRunner({ ...limits, url: pool.url });
  },
  close: () => pool.close(),
  ...CLAUDE_TOOLS,
  supports: { ...EVERYTHING, sessions: false, deltas: false },
});
