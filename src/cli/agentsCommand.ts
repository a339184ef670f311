import { Command } from 'commander';
import { listAgentHarnesses } from '../runners/listAgentHarnesses';
import { printable } from '../sinks/printable';

const MARKS = { ready: '✓', missing: '✗', invalid: '✗', unknown: '?' };

export function agentsCommand(): Command {
  return new Command('agents')
    .summary('list the agent harnesses')
    .description('show each agent harness, where it comes from, and whether it can start')
    .option('--json', 'print {"agents":[…]}')
    .action(show);
}

function show({ json }: { json?: boolean }): void {
  const agents = listAgentHarnesses();
  if (json) return void process.stdout.write(`${JSON.stringify({ agents })}\n`);

  const width = Math.max(...agents.map(({ name }) => name.length));
  for (const { name, origin, path, status, program, problem } of agents) {
    const note = program ?? problem ?? `${path} does not show which program it needs`;
    const line = `${MARKS[status]} ${name.padEnd(width)}  ${origin.padEnd(8)}  ${status.padEnd(7)}  ${note}`;
    process.stdout.write(`${printable(line)}\n`);
  }
}
