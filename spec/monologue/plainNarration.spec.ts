import { CodingAgent } from '@openharness/sdk';
import { of } from 'rxjs';
import { end, inVirtualTime, narratives, said } from '../agents/scripted';

const tell = (...work) =>
  narratives(
    inVirtualTime(({ agents }) => agents.coder.execute$('Work'), {
      agents: { coder: CodingAgent },
      runner: () => of(...work),
      cwd: '/project',
    }).events,
  );

describe('plain narration', () => {
  it.each([
    ['Read', { file_path: '/project/src/a.ts' }, "I'm reading src/a.ts"],
    ['Write', { file_path: '/project-two/a.ts' }, "I'm writing /project-two/a.ts"],
    ['MultiEdit', { file_path: 'a.ts' }, "I'm editing a.ts"],
    ['Bash', { command: 'npm ci &&\n  npm test' }, "I'm running npm ci && npm test"],
    ['Grep', { pattern: 'TODO', path: 'src' }, "I'm searching for TODO"],
    ['Read', null, "I'm using Read"],
    ['TodoWrite', { todos: [] }, "I'm using TodoWrite"],
    ['Bash', { command: '😀'.repeat(200) }, `I'm running ${'😀'.repeat(99)}…`],
  ])('tells a call of %s', (name, input, text) => {
    expect(tell(said('Hmm'), { kind: 'tool_call', id: '1', name, input }, end(''))).toEqual([
      text,
      "I'm done.",
    ]);
  });

  it.each([
    ['Added the flag.\nAnd more.', "I'm done: Added the flag."],
    ['{"passed":false,"feedback":"No \\"flag\\".\\nAdd it."}', 'I\'m done: No "flag". Add it.'],
    ['{"tickets":[]}', "I'm done."],
    ['```json\n{\n  "passed": true\n}\n```', "I'm done."],
  ])('gives the gist of %j', (output, text) => {
    expect(tell(end(output))).toEqual([text]);
  });
});
