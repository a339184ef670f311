// Logs the programs that Node starts by their path, which the wrappers on the PATH do not see.
import { ChildProcess } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const wrappers = process.env.PATH;
const { spawn } = ChildProcess.prototype;

ChildProcess.prototype.spawn = function (options) {
  if (options.file.includes('/') && dirname(options.file) !== wrappers)
    appendFileSync(join(wrappers, '.log'), `${basename(options.file)}\n`);
  return spawn.call(this, options);
};
