import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentSession } from '../../../src/events/RunnerEvent';
import { shellRunner } from '../../../src/runners/shellRunner';
import { Run } from '../../../src/scope/Run';
import { folder } from '../../support/folders';
import { claudeEnv, codexEnv, describeWith } from '../../support/programs';
import { addFile } from '../../support/responsesApi';
import { type StandInModel, startStandInModel } from '../../support/standInModel';
import { install, PROJECT, requestIn, settle } from '../scripts';

const BUILT_INS = join(__dirname, '../../../src/runners/agent-harnesses');
const ONE_REQUEST = { inputTokens: 1000, outputTokens: 50 };
const PROGRAMS = [
  {
    name: 'claude',
    envOf: claudeEnv,
    write: { name: 'Write', input: { file_path: 'written', content: 'x' } },
  },
  { name: 'codex', envOf: codexEnv, write: addFile('written', 'x') },
];

for (const { name, envOf, write } of PROGRAMS) {
  describeWith(name)(`a conversation on the real ${name}`, () => {
    let model: StandInModel;
    let env: NodeJS.ProcessEnv;
    let replies: object[] = [];
    let first: Awaited<ReturnType<typeof say>>;

    /** One call. `heard` lists the words in capitals, such as SAY_ONE, in the model's last request. */
    async function say(message, after?, { cwd = folder(), ...fields }: Record<string, unknown> = {}) {
      const session = after?.end.session as AgentSession | undefined;
      const request = { prompt: `SAY_WHOLE ${message}`, conversation: { message, session }, ...fields };
      const run = new Run(String(cwd));
      const statuses: unknown[] = [];
      run.bus.events$.subscribe((event) => statuses.push(event));
      const settled = await run.root.enter(() => settle(shellRunner(name, { env })(requestIn(cwd, request))));
      const heard = JSON.stringify(model.requests.at(-1)!.body).match(/SAY_[A-Z]+/g);
      return { ...settled, statuses, heard, files: readdirSync(String(cwd)) };
    }

    beforeAll(async () => {
      model = await startStandInModel(() => replies.shift() ?? { text: 'Done' });
      env = envOf(model.url, folder());
      first = await say('SAY_ONE', undefined, { access: 'none', systemPrompt: 'Be brief' });
    });
    afterEach(() => void (replies = []));
    afterAll(() => model.close());

    it('sends only the new message, counts each call by itself, and forks', async () => {
      const second = await say('SAY_TWO', first);
      const third = await say('SAY_THREE', second);
      const fork = await say('SAY_FORK', first);
      expect(third.heard).toEqual(['SAY_WHOLE', 'SAY_ONE', 'SAY_TWO', 'SAY_THREE']);
      expect(fork.heard).toEqual(['SAY_WHOLE', 'SAY_ONE', 'SAY_FORK']);
      expect(first.end.usage).toMatchObject(ONE_REQUEST);
      for (const { end } of [second, third, fork]) expect(end.usage).toEqual(first.end.usage);
      expect(third.end.session).toMatchObject({ program: name, total: { inputTokens: 3000 } });
    });

    it("takes each call's own system prompt, access and folder", async () => {
      replies = [{ tools: [write] }];
      const edits = await say('SAY_TWO', first, { systemPrompt: 'SAY_ROLE' });
      expect(edits.heard).toContain('SAY_ROLE');
      expect(edits.files).toEqual(['written']);
      expect(edits.end.usage).toMatchObject({ inputTokens: 2000, outputTokens: 100 });

      replies = [{ tools: [write] }];
      const reads = await say('SAY_THREE', edits, { access: 'read' });
      expect([reads.end.output, reads.files]).toEqual(['Done', []]);
    });

    it('counts no earlier call in one that fails, and does not make it again', async () => {
      // Claude Code tries a refused request again in other forms.
      replies = [{ tools: [write] }, ...Array(5).fill({ status: 400 })];
      const { error, statuses } = await say('SAY_TWO', first);
      expect([error.code, statuses]).toEqual(['AGENT_FAILED', []]);
      // Codex reports nothing for a turn that fails.
      expect(error.usage).toEqual(name === 'claude' ? first.end.usage : undefined);
    });

    it('sends the whole prompt, and says so, when the session is lost', async () => {
      const session = { ...Object(first.end.session), id: '00000000-0000-4000-8000-000000000000' };
      const { end, heard, statuses } = await say('SAY_TWO', { end: { session } });
      expect(heard).toEqual(['SAY_WHOLE', 'SAY_TWO']);
      expect(end).toMatchObject({ usage: ONE_REQUEST, session: { total: ONE_REQUEST } });
      expect(statuses).toMatchObject([{ message: expect.stringContaining('could not be continued') }]);
    });

    it("sends the whole prompt after another program's call", async () => {
      const session = { ...Object(first.end.session), program: 'other' };
      const { heard, statuses } = await say('SAY_TWO', { end: { session } });
      expect([heard, statuses]).toEqual([['SAY_WHOLE', 'SAY_TWO'], []]);
    });

    it('subtracts nothing from a script that ignores the session', async () => {
      const text = readFileSync(join(BUILT_INS, `${name}.sh`), 'utf8').replace('$KO_SESSION_PROGRAM', 'none');
      replies = [{ tools: [write] }];
      const { end, heard } = await say('SAY_TWO', first, {
        cwd: install(folder(), `${PROJECT}/${name}`, text),
      });
      expect(heard).toEqual(['SAY_WHOLE', 'SAY_TWO']);
      expect(end.usage).toMatchObject({ inputTokens: 2000, outputTokens: 100 });
    });
  });
}
