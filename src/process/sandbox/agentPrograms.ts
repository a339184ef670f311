// What each agent program needs in the sandbox, besides the call's folders.
import { foldersDownTo } from '../paths';

/** As OpenCode writes it. The file ignores itself, so it reaches no commit. */
const OPENCODE_IGNORES = 'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore';

/** A folder in HOME that holds both a program's state and its settings. */
export interface AgentHome {
  path: string;
  /** The entries that the program may change. It may also add entries. Without it, the folder is only made. */
  state?: RegExp;
  /** Settings to make if they are missing, so that they can be protected. Each has a text that sets nothing. */
  files?: Record<string, string>;
  /** The same for folders. */
  folders?: string[];
  /** Settings that would displace the user's even if they were empty. One that appears is renamed afterwards. */
  overrides?: string[];
  /** Folders of scripts, which the user's own sessions run. On Linux a command gets an empty one of its own. */
  scripts?: string[];
}

export interface AgentProgram {
  name: string;
  /** Of its API, and for renewing a login. */
  hosts: string[];
  /** Matches the variables that may give the API another address. */
  urlVariables: RegExp;
  /** The files that may do so too. */
  urlFiles: string[];
  homes: AgentHome[];
  /** No other command can read these. */
  logins: string[];
  /** Files that it would make in a protected folder, and cannot start without. Each is made if its folder exists. */
  needsFiles?: (cwd: string) => Record<string, string>;
  /** Given the command's own temporary folder. */
  env?: (temp: string) => Record<string, string>;
}

export function listAgentPrograms(env: NodeJS.ProcessEnv, home: string): AgentProgram[] {
  const claude = env.CLAUDE_CONFIG_DIR || `${home}/.claude`;
  const codex = env.CODEX_HOME || `${home}/.codex`;
  const gemini = `${env.GEMINI_CLI_HOME || home}/.gemini`;
  const config = env.XDG_CONFIG_HOME || `${home}/.config`;
  const opencode = `${env.XDG_DATA_HOME || `${home}/.local/share`}/opencode`;
  return [
    {
      name: 'claude',
      hosts: ['api.anthropic.com', 'platform.claude.com', 'console.anthropic.com', 'claude.ai'],
      urlVariables: /^ANTHROPIC_\w*BASE_URL$/,
      urlFiles: [`${claude}/settings.json`],
      homes: [
        {
          path: claude,
          state:
            /^(projects|sessions|todos|tasks|plans|debug|telemetry|statsig|history\.jsonl)$|^\.credentials\.json(\.|$)|\.lock(\.owner)?$/,
          files: {
            'settings.json': '{}\n',
            'settings.local.json': '{}\n',
            'CLAUDE.md': '',
            ...(env.CLAUDE_CONFIG_DIR && { '.claude.json': '{}\n' }),
          },
          folders: ['agents', 'commands', 'hooks', 'local', 'output-styles', 'plugins', 'rules', 'skills'],
          overrides: ['.config.json', 'remote-settings.json'],
          scripts: ['shell-snapshots', 'session-env'],
        },
      ],
      logins: [`${claude}/.credentials.json`, `${claude}/backups`, `${home}/.claude.json`],
      env: (temp) => ({ CLAUDE_CODE_TMPDIR: temp, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    },
    {
      name: 'codex',
      hosts: ['api.openai.com', 'auth.openai.com', 'chatgpt.com'],
      urlVariables: /^OPENAI_BASE_URL$/,
      urlFiles: [`${codex}/config.toml`],
      homes: [
        {
          path: codex,
          state:
            /^(auth\.json|\w*sessions|log|installation_id|models_cache\.json)$|\.(sqlite(-\w+)?|jsonl|lock)$|-locks$/,
          files: { 'config.toml': '', 'hooks.json': '{}\n', 'AGENTS.md': '', '.env': '' },
          folders: ['agents', 'plugins', 'prompts', 'rules', 'skills'],
          overrides: ['AGENTS.override.md'],
          scripts: ['shell_snapshots', 'tmp'],
        },
      ],
      logins: [`${codex}/auth.json`],
    },
    {
      name: 'cursor',
      hosts: ['*.cursor.sh', '*.cursor.com'],
      urlVariables: /^CURSOR_API_ENDPOINT$/,
      urlFiles: [],
      homes: [
        {
          path: `${home}/.cursor`,
          state: /^(chats|projects)$/,
          files: { 'mcp.json': '{ "mcpServers": {} }\n', 'hooks.json': '{ "version": 1, "hooks": {} }\n' },
          folders: ['commands', 'extensions', 'rules'],
          overrides: ['cli-config.json'],
        },
      ],
      logins: [`${config}/cursor/auth.json`],
    },
    {
      name: 'gemini',
      hosts: ['generativelanguage', 'cloudcode-pa', 'oauth2'].map((name) => `${name}.googleapis.com`),
      urlVariables: /^GOOGLE_\w+_BASE_URL$/,
      urlFiles: [],
      homes: [
        {
          path: gemini,
          state:
            /^(tmp|history|installation_id|(projects|state|oauth_creds|google_accounts|gemini-credentials)\.json)$|\.(lock|tmp)$/,
          files: {
            'settings.json': '{}\n',
            'trustedFolders.json': '{}\n',
            'trusted_hooks.json': '{}\n',
            'GEMINI.md': '',
          },
          folders: ['agents', 'commands', 'extensions', 'policies', 'skills', 'tmp/bin'],
          overrides: ['.env'],
        },
      ],
      logins: ['oauth_creds.json', 'gemini-credentials.json', 'mcp-oauth-tokens.json', '.env'].map(
        (name) => `${gemini}/${name}`,
      ),
    },
    {
      name: 'opencode',
      hosts: [
        'opencode.ai',
        '*.opencode.ai',
        'models.dev',
        'api.anthropic.com',
        'api.openai.com',
        'generativelanguage.googleapis.com',
      ],
      urlVariables: /^OPENCODE_CONFIG_CONTENT$/,
      urlFiles: [`${config}/opencode/opencode.json`, `${config}/opencode/opencode.jsonc`],
      homes: [
        {
          path: opencode,
          state: /^(auth\.json|log|storage|snapshot|tool-output)$|\.db(-\w+)?$/,
          folders: ['bin', 'repos'],
        },
        { path: `${env.XDG_STATE_HOME || `${home}/.local/state`}/opencode`, state: /./ },
        {
          path: `${env.XDG_CACHE_HOME || `${home}/.cache`}/opencode`,
          state: /^(models.*\.json|version)$/,
          folders: ['bin', 'node_modules', 'packages'],
        },
        { path: `${config}/opencode` },
      ],
      logins: [`${opencode}/auth.json`, `${opencode}/mcp-auth.json`],
      needsFiles(cwd) {
        const folders = [
          `${config}/opencode`,
          ...[home, ...foldersDownTo(cwd)].map((dir) => `${dir}/.opencode`),
        ];
        return Object.fromEntries(folders.map((folder) => [`${folder}/.gitignore`, OPENCODE_IGNORES]));
      },
    },
  ];
}
