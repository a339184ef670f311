#!/usr/bin/env node
import { CommanderError } from 'commander';
import { program } from './program';
import { reportFailure } from './reportFailure';

// A closed pipe, as after `| head`, must not end the run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

program()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else reportFailure(error);
  });
