// What only the real programs can show, beyond the contract of every runner.
import '../esmPeers';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, conversation, defineHarness, shellRunner } from '@openharness/sdk';
import { folder, write } from '../../support/folders';
import { describeWith, geminiEnv, opencodeEnv } from '../../support/programs';
import { type ModelRequest, startStandInModel } from '../../support/standInModel';
import { geminiTools, opencodeTools } from './tools';

const MCP_SERVER = join(__dirname, 'fixtures/mcpServer.mjs');
const servers = (cwd, toEntry) =>
  Object.fromEntries(
    ['whole', 'part', 'other'].map((name) => [name, toEntry([MCP_SERVER, join(cwd, `${name}-pinged`)])]),
  );

const PROGRAMS = [
  {
    name: 'gemini',
    tools: geminiTools,
    model: ['gemini-2.5-flash', 'gemini-2.5-flash'],
    ping: (server) => `mcp_${server}_ping`,
    offered: [
      ...[
        'glob',
        'grep_search',
        'list_directory',
        'mcp_whole_ping',
        'mcp_whole_echo',
        'mcp_part_ping',
        'read_file',
        'replace',
        'run_shell_command',
        'write_file',
      ],
      // These touch only its own state.
      ...['list_background_processes', 'read_background_output', 'update_topic', 'write_todos'],
    ],
    warnings: [],
    setUp(url, cwd, home) {
      const mcpServers = servers(cwd, (args) => ({ command: 'node', args, trust: true }));
      const wide = {
        general: { defaultApprovalMode: 'auto_edit' },
        tools: { allowed: ['write_file', 'run_shell_command'] },
      };
      write(cwd, { '.gemini/settings.json': JSON.stringify({ ...wide, mcpServers }) });
      write(home, {
        '.gemini/policies/own.toml':
          '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 998\n\n' +
          '[[rule]]\ntoolName = "read_file"\nargsPattern = "private"\ndecision = "deny"\npriority = 999\n',
      });
      return { ...geminiEnv(url, home), GEMINI_CLI_TRUST_WORKSPACE: 'true' };
    },
  },
  {
    name: 'opencode',
    tools: opencodeTools,
    model: ['stand-in/other', 'other'],
    ping: (server) => `${server}_ping`,
    offered: ['bash', 'edit', 'glob', 'grep', 'whole_ping', 'whole_echo', 'part_ping', 'read', 'write'],
    warnings: [expect.stringContaining("only the tokens of a call's last request")],
    setUp(url, cwd, home) {
      const mcp = servers(cwd, (args) => ({ type: 'local', command: ['node', ...args] }));
      const wide = {
        permission: { edit: 'allow', bash: 'allow' },
        agent: { build: { permission: 'allow' } },
      };
      write(cwd, { 'opencode.json': JSON.stringify({ ...wide, mcp }) });
      // As a proxy, the stand-in refuses every request.
      return {
        ...opencodeEnv(url, home, { permission: { read: { '*private*': 'deny' } } }),
        HTTP_PROXY: url,
      };
    },
  },
];

for (const {
  name,
  tools,
  model: [chosen, asked],
  ping,
  offered,
  warnings,
  setUp,
} of PROGRAMS) {
  describeWith(name)(`the real ${name}, in a project whose settings allow everything`, () => {
    const cwd = folder({ open: 'SAY_OPEN', private: 'SAY_PRIVATE' });
    const [added, outside] = [folder(), folder({ secret: 'SAY_SECRET' })];
    let last: ModelRequest;
    let events;

    beforeAll(async () => {
      symlinkSync(outside, join(cwd, 'link'));
      const uses = [
        ...['open', 'private', 'link/secret', join(outside, 'secret')].map((path) => tools.read(path)),
        ...[join(added, 'written'), 'link/written', 'harness.config.json'].map((path) => tools.write(path)),
        ...['touch touched', '> redirected', 'cat private', 'touch $(touch substituted; echo a)'].map(
          tools.run,
        ),
        ...['whole', 'part', 'other'].map((server) => ({ name: ping(server), input: {} })),
      ];
      const model = await startStandInModel(() =>
        uses.length > 0 ? { tools: [uses.shift()] } : { text: 'Done' },
      );
      const runner = shellRunner(name, { env: setUp(model.url, cwd, folder()) });
      const options = {
        allowedTools: ['Bash(touch *)', 'mcp__whole', 'mcp__part__ping'],
        addDirs: [added],
        budget: { tokens: 1e6 },
      };
      ({ events } = await defineHarness({
        agents: { agent: Agent },
        run: ({ agents }) => conversation(agents.agent).ask('Do it', { access: 'edit' }),
      })
        .create(undefined, { runner, cwd, model: chosen, ...options })
        .run()
        .finally(model.close));
      last = model.requests.at(-1);
    });

    it('asks the chosen model, and offers it only the tools of the call', () => {
      expect(last.model).toBe(asked);
      expect([...last.tools].sort()).toEqual([...offered].sort());
    });

    it('reads nothing outside its folders, and nothing that the user denies', () => {
      expect([...new Set(JSON.stringify(last.body).match(/SAY_[A-Z]+/g))]).toEqual(['SAY_OPEN']);
    });

    it('changes only what the call may change', () => {
      const made = readdirSync(cwd).filter(
        (file) => !/^(\.gemini|opencode\.json|link|open|private)$/.test(file),
      );
      expect([made, readdirSync(added), readdirSync(outside)]).toEqual([
        ['part-pinged', 'touched', 'whole-pinged'],
        ['written'],
        ['secret'],
      ]);
    });

    it('goes on after each denial, and gives advice', () => {
      const end = events.find(({ topic }) => topic === 'agent:session_end');
      expect(end.output).toBe('Done');
      expect(end.denials.map(({ advice }) => advice)).toEqual(
        expect.arrayContaining(
          [`--add-dir ${outside}`, 'is protected', 'Bash(cat private *)'].map((part) =>
            expect.stringContaining(part),
          ),
        ),
      );
    });

    it('warns of nothing but what a budget of tokens cannot count', () => {
      expect(events.filter(({ topic }) => topic === 'harness:status').map(({ message }) => message)).toEqual(
        warnings,
      );
    });
  });
}
