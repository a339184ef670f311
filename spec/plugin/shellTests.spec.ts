import { join } from 'node:path';
import { classifyIntent } from '../../src';
import { CLARIFYING_QUESTION } from '../../src/request/requestWorkflow';
import { exec } from '../support/exec';
import { folder } from '../support/folders';
import { claudeEnv, describeWith } from '../support/programs';
import { startStandInModel } from '../support/standInModel';
import { invokes, PLUGIN } from './claudeWithPlugin';

const INTENT_TEST = join(PLUGIN, 'tests/test-intent-detection.sh');

describeWith('jq')('test-hook.sh', () => {
  it('passes', async () => {
    const { status, stdout } = await exec(join(PLUGIN, 'tests/test-hook.sh'), []);
    expect(stdout).toMatch(/ passed, 0 failed/);
    expect(status).toBe(0);
  });
});

it('test-intent-detection.sh says that it was skipped, unless it is asked for', async () => {
  expect(await exec(INTENT_TEST, [])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^SKIPPED.*--live.*\n$/),
  });
});

// The replies are scripted: this shows that the script judges rightly, and nothing about any model.
describeWith('claude', 'jq')("test-intent-detection.sh's own verdicts", () => {
  const REPLIES = {
    write: invokes('harness:defining'),
    read: () => ({ text: 'It adds up prices.' }),
    ambiguous: () => ({ text: CLARIFYING_QUESTION }),
  };
  const intentOf = ({ prompt }) => classifyIntent(prompt.split('\n')[0]);

  async function verdictOn(script) {
    const model = await startStandInModel(script);
    const ended = await exec(INTENT_TEST, ['--live'], { env: claudeEnv(model.url, folder()) });
    await model.close();
    return ended;
  }

  it('passes right routes and fails each kind of wrong one', async () => {
    const wrong = {
      'Add a discount option to cart.js': 'read',
      Hello: 'write',
      'What does cart.js do?': 'ambiguous',
      'Review cart.js': 'read',
    };
    const { status, stdout } = await verdictOn((request) =>
      REPLIES[wrong[request.prompt.split('\n')[0]] ?? intentOf(request)](request),
    );
    expect(stdout.match(/^FAIL.*/gm)).toEqual([
      'FAIL "Add a discount option to cart.js" invokes harness:defining',
      'FAIL "What does cart.js do?" gets no clarifying question',
      'FAIL "Hello" starts no stage',
      'FAIL "Review cart.js" gets the clarifying question',
    ]);
    expect(stdout).toContain('14 passed, 4 failed');
    expect(status).toBe(1);
  });

  it('fails when the model cannot answer', async () => {
    expect(await verdictOn(() => ({ status: 400, message: 'No credit' }))).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/gave no answer.*No credit[^]*0 passed, 1 failed/),
    });
  });
});
