import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { shellRunner } from '../../src/runners/shellRunner';
import { requestIn, settle } from '../runners/scripts';
import { filesOf, read, ROOT } from '../support/exec';
import { folder, write } from '../support/folders';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';
import { claude, homeWithPlugin, invokes, linesMissing, PLUGIN } from './claudeWithPlugin';

const SKILL = 'skills/using-harness/SKILL.md';
const STAGES = [
  ['define', 'defining'],
  ['research', 'researching'],
  ['plan', 'planning'],
  ['execute', 'executing'],
  ['verify', 'verifying'],
];

function copyOfPlugin() {
  const copy = join(folder(), 'my plugins', 'harness é');
  cpSync(PLUGIN, copy, { recursive: true });
  return copy;
}

describeWith('claude', 'jq')('the plugin in the real Claude Code', () => {
  it.each(['.', 'src/plugin', 'src/plugin/skills', 'src/plugin/commands'])('validates %s', async (path) => {
    expect(await claude(['plugin', 'validate', '--strict', join(ROOT, path)])).toMatchObject({ status: 0 });
  });

  it('sends the whole skill to the model, from a path with spaces', async () => {
    const { sent } = await claude(['-p', 'Hello', '--plugin-dir', copyOfPlugin()]);
    expect(sent).toContain(read(PLUGIN, SKILL).trim());
  });

  it("sends a skill of the hook's greatest size uncut", async () => {
    const copy = copyOfPlugin();
    const text = '"a" \\n 日本語 🙂\n'.repeat(600).padEnd(9500, '.');
    write(copy, { [SKILL]: text });
    expect((await claude(['-p', 'Hello', '--plugin-dir', copy])).sent).toContain(text);
  });

  it.each(STAGES)('/harness:%s leads to %s, which brings all its files unasked', async (command, skill) => {
    const { sent } = await claude(
      ['-p', `/harness:${command} 007-bond`, '--plugin-dir', copyOfPlugin(), '--permission-mode=default'],
      { reply: invokes(`harness:${skill}`) },
    );
    expect(sent).toMatch(new RegExp(`Invoke the \`harness:${skill}\` skill.*007-bond`));

    const dir = join(PLUGIN, 'skills', skill);
    for (const name of Object.keys(filesOf(dir))) {
      const body = read(dir, name).replace(/^---\n[^]*?\n---\n|.*CLAUDE_SKILL_DIR.*/g, '');
      expect({ name, missing: linesMissing(sent, body) }).toEqual({ name, missing: [] });
    }
  });

  describe('installed from the repository as a marketplace', () => {
    let home;
    beforeAll(async () => void (home = await homeWithPlugin(ROOT)));

    it('starts each session with the skill, and has the stages', async () => {
      const { sent } = await claude(['-p', '/harness:planning'], { home });
      expect(sent).toContain(read(PLUGIN, SKILL).trim());
      expect(linesMissing(sent, read(PLUGIN, 'skills/planning/tasks.md'))).toEqual([]);
    });

    it('stays out of the calls that a run makes', async () => {
      const model = await startStandInModel(() => ({ text: 'Done' }));
      const runner = shellRunner('claude', { env: claudeEnv(model.url, home) });
      await settle(runner(requestIn(folder(), { prompt: 'Add a login page' })));
      await model.close();
      expect(model.requests[0].prompt).toContain('Add a login page');
      expect(JSON.stringify(model.requests[0].body)).not.toContain('Before I proceed');
    });
  });
});
