#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, toError } from '../events/HarnessError';
import { printable } from '../sinks/printable';
import { exitCodeOf } from './exitCodeOf';
import { program } from './program';

// A reader that has left, as `| head` does, must not end the work.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

program()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2);
    const { message, stack } = toError(error);
    // An error with no code is a fault of ours, and its stack is what a report of it needs.
    process.stderr.write(`${printable(codeOf(error) ? `harness: ${message}` : (stack ?? message))}\n`);
    process.exitCode = exitCodeOf(error);
  });
