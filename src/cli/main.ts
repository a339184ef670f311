#!/usr/bin/env node
import { CommanderError } from 'commander';
import { program } from './program';
import { reportFailure } from './reportFailure';

// A reader that has left, as `| head` does, must not end the work.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

program()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else reportFailure(error);
  });
