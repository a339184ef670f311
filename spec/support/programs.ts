import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { BARE_PATH } from './gitUnderTest';

const INSTALLED = join(__dirname, '..', 'programs', 'node_modules', '.bin');
const AGENT_PATH = [INSTALLED, BARE_PATH, '/usr/local/bin'].join(delimiter);
/** Only the pinned copies of these count: whichever the machine has may behave otherwise. */
const PINNED = ['claude', 'codex', 'gemini', 'opencode', 'bun', 'api-extractor', 'attw', 'publint'];

/** Where a program is, if it is there. */
export function programPath(name: string): string | undefined {
  const others = PINNED.includes(name) ? [] : (process.env.PATH ?? '').split(delimiter);
  return [INSTALLED, ...others].map((dir) => join(dir, name)).find((path) => existsSync(path));
}

/** An environment in which the real `claude` knows only the stand-in model and an empty home. */
export function claudeEnv(modelUrl: string, home: string): NodeJS.ProcessEnv {
  return {
    PATH: AGENT_PATH,
    HOME: home,
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: 'made-up-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
}

/** The same for the real `codex`. `settings` go at the top of its config.toml. */
export function codexEnv(
  modelUrl: string,
  home: string,
  { settings = '', retries = 0 } = {},
): NodeJS.ProcessEnv {
  const config = `${settings}
model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.stand-in]
name = "stand-in"
base_url = "${modelUrl}/v1"
env_key = "STAND_IN_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = ${retries}
`;
  writeFileSync(join(home, 'config.toml'), config);
  return {
    PATH: AGENT_PATH,
    HOME: home,
    CODEX_HOME: home,
    STAND_IN_KEY: 'made-up-key',
  };
}

/** The same for the real `gemini`. `settings` are added to its settings.json. */
export function geminiEnv(modelUrl: string, home: string, settings = {}): NodeJS.ProcessEnv {
  const quiet = {
    model: { name: 'gemini-2.5-pro' },
    security: { auth: { selectedType: 'gemini-api-key' } },
    general: { maxAttempts: 1, enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
  };
  mkdirSync(join(home, '.gemini'), { recursive: true });
  writeFileSync(join(home, '.gemini', 'settings.json'), JSON.stringify({ ...quiet, ...settings }));
  return {
    PATH: AGENT_PATH,
    HOME: home,
    GEMINI_API_KEY: 'made-up-key',
    GOOGLE_GEMINI_BASE_URL: modelUrl,
    // It would start itself a second time, only to have more memory.
    GEMINI_CLI_NO_RELAUNCH: 'true',
  };
}

/** The same for the real `opencode`. `settings` are added to its opencode.json. */
export function opencodeEnv(modelUrl: string, home: string, settings = {}): NodeJS.ProcessEnv {
  const model = { cost: { input: 3, output: 15 }, limit: { context: 200_000, output: 8000 } };
  const provider = {
    npm: '@ai-sdk/anthropic',
    options: { baseURL: `${modelUrl}/v1`, apiKey: 'made-up-key' },
    models: { usual: model, other: model },
  };
  const quiet = {
    model: 'stand-in/usual',
    enabled_providers: ['stand-in'],
    share: 'disabled',
    snapshot: false,
  };
  const folder = join(home, '.config', 'opencode');
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, 'opencode.json'),
    JSON.stringify({ ...quiet, provider: { 'stand-in': provider }, ...settings }),
  );
  const off = [
    'AUTOUPDATE',
    'MODELS_FETCH',
    'DEFAULT_PLUGINS',
    'LSP_DOWNLOAD',
    'CLAUDE_CODE',
    'EXTERNAL_SKILLS',
  ];
  return {
    PATH: AGENT_PATH,
    HOME: home,
    OPENCODE_PURE: '1',
    ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
    // It installs a package for plugins at each start.
    npm_config_offline: 'true',
  };
}

/** `describe`, for specs that need these programs. Without one they are skipped, and in CI they fail. */
export function describeWith(...programs: string[]): (name: string, specs: () => void) => void {
  const missing = programs.find((program) => !programPath(program));
  if (!missing) return describe;

  const remedy = PINNED.includes(missing) ? 'Run `npm run programs`.' : 'Install it.';
  const reason = `${missing} is not installed. ${remedy}`;
  return (name, specs) => {
    if (process.env.CI) {
      return describe(name, () => {
        it(`needs ${missing}`, () => Promise.reject(new Error(reason)));
      });
    }
    process.stderr.write(`Skipped "${name}": ${reason}\n`);
    describe.skip(name, specs);
  };
}
