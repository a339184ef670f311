import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelReply, ModelRequest } from './standInModel';

const SOLUTION = join(__dirname, 'fixtures', 'solution');

const TASKS = {
  T001: ['parse', "I'll read the digits as text, so that no float gets near the cents."],
  T002: ['format', "I'll pad the digits, then put the point before the last two."],
  T003: ['split', "I'll give everyone the same whole number of cents."],
  T004: ['settle', "I'll turn what each one paid into a balance, then match debtors with creditors."],
  T005: ['cli', "I'll read name=amount pairs and print the payments."],
};

const LOSES_CENTS = `export function split(cents, people) {
  return Array.from({ length: people }, () => Math.floor(cents / people));
}
`;

/** The files that solve one task of the sample project. A first try at T003 loses cents. */
export function solutionOf(id, { firstTry = false } = {}): Record<string, string> {
  const [name] = TASKS[id];
  if (id === 'T003' && firstTry) return { 'src/split.js': LOSES_CENTS };
  const paths = [`src/${name}.js`, `test/${name}.test.js`];
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(SOLUTION, path), 'utf8')]));
}

/** A stand-in model that does the sample project. Its Reviewer goes by the file that it has read. */
export function sampleScript({ stumble = true } = {}) {
  return (request: ModelRequest): ModelReply => {
    if (request.system.includes('inner voice')) return narrator(request);
    const id = /T00\d/.exec(request.prompt)![0];
    return request.system.includes('You are the Reviewer')
      ? reviewer(id, request)
      : coder(id, request, stumble);
  };
}

/** Repeats the last thing that the agent said in prose. */
function narrator({ prompt }: ModelRequest): ModelReply {
  const said = [...prompt.matchAll(/^- Said: ([^{\n]+)/gm)].map((match) => match[1].trim());
  return { text: said.at(-1) ?? '...' };
}

function coder(id, { prompt, turn }: ModelRequest, stumble): ModelReply {
  const [name, plan] = TASKS[id];
  const again = prompt.includes('<feedback>');
  const files = Object.entries(solutionOf(id, { firstTry: stumble && !again }));
  const turns = [
    {
      text: again ? "I'll hand out the leftover cents one by one, and test an uneven split." : plan,
      tools: [{ name: 'Read', input: { file_path: again ? `src/${name}.js` : 'README.md' } }],
    },
    { tools: files.map(([file_path, content]) => ({ name: 'Write', input: { file_path, content } })) },
    { text: `I wrote ${files.map(([path]) => path).join(' and ')}.` },
  ];
  return turns[turn];
}

function reviewer(id, { turn, toolResults }: ModelRequest): ModelReply {
  const path = `src/${TASKS[id][0]}.js`;
  if (turn === 0) return { tools: [{ name: 'Read', input: { file_path: path } }] };
  const [{ output, isError }] = toolResults;
  const fault = isError
    ? `${path} is missing.`
    : id === 'T003' && !output.includes('%') && 'split(1000, 3) adds up to 999, and there is no test.';
  const verdict = JSON.stringify({ passed: !fault, feedback: fault || `${path} does what the task asks.` });
  return {
    text: `${fault ? `I can't pass this: ${fault}` : `I read ${path}, and it holds up.`}\n${verdict}`,
  };
}
