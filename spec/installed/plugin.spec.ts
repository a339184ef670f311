import { join } from 'node:path';
import { claude, homeWithPlugin, linesMissing, PLUGIN } from '../plugin/claudeWithPlugin';
import { exec, filesOf, read } from '../support/exec';
import { installed } from '../support/installed';
import { describeWith } from '../support/programs';

const PACKAGE = './node_modules/@openharness/sdk';

describeWith('claude', 'jq')('the plugin in the installed package', () => {
  let cwd;
  beforeAll(async () => void (cwd = await installed()), 300_000);

  function expectLoaded({ sent }) {
    expect(sent).toContain(read(PLUGIN, 'skills/using-harness/SKILL.md').trim());
    expect(linesMissing(sent, read(PLUGIN, 'skills/defining/requirements.md'))).toEqual([]);
  }

  it('is whole, and passes its own test', async () => {
    const plugin = join(cwd, PACKAGE, 'src/plugin');
    expect(filesOf(plugin)).toEqual(filesOf(PLUGIN));
    expect(await exec(join(plugin, 'tests/test-hook.sh'), [])).toMatchObject({ status: 0 });
  });

  it('loads with --plugin-dir', async () => {
    expectLoaded(await claude(['-p', '/harness:defining', '--plugin-dir', `${PACKAGE}/src/plugin`], { cwd }));
  });

  it('installs as a marketplace', async () => {
    const home = await homeWithPlugin(PACKAGE, cwd);
    expectLoaded(await claude(['-p', '/harness:defining'], { home }));
  });
});
