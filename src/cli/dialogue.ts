import { createInterface } from 'node:readline';
import { printable } from '../sinks/printable';
import type { Proposal } from '../request/RequestInput';
import { CLARIFYING_QUESTION } from '../request/requestWorkflow';

export function askIntent(): Promise<'write' | 'read' | undefined> {
  const question = `${CLARIFYING_QUESTION.replaceAll('**', '')} [understand/change] `;
  return choose(question, {
    read: /^(u|understand.*|analy[sz]e.*|r|read)$/,
    write: /^(c|changes?|m|make.*|w|write)$/,
  });
}

/** Shows a plan, and asks whether to carry it out. With no terminal, the answer is no. */
export async function askApproval(
  { folder, plan, tasks, signal }: Proposal,
  stream: NodeJS.WriteStream,
): Promise<boolean> {
  stream.write(printable(`\n${plan}\n${tasks}\n`));
  const question = `You can edit the files in ${folder} first. Carry out this plan? [y/N] `;
  return (await choose(question, { yes: /^y(es)?$/, no: /^(no?)?$/ }, signal)) === 'yes';
}

/** Asks until a line fits one of the answers. Without a terminal, or at the end of input, there is none. */
async function choose<Answer extends string>(
  question: string,
  answers: Record<Answer, RegExp>,
  signal?: AbortSignal,
): Promise<Answer | undefined> {
  if (!process.stdin.isTTY) return undefined;
  // The terminal edits the line itself, so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    process.stderr.write(question);
    for await (const line of lines) {
      const answer = (Object.keys(answers) as Answer[]).find((key) =>
        answers[key].test(line.trim().toLowerCase()),
      );
      if (answer) return answer;
      process.stderr.write(question);
    }
    process.stderr.write('\n');
    return undefined;
  } finally {
    lines.close();
  }
}
