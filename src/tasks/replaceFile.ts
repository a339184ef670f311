import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../events/HarnessError';

/**
 * Replaces a file's content whole or not at all, through links, keeping its mode and owner.
 * write-file-atomic would overwrite a read-only file, and takes a short write on a full disk for a whole one.
 */
export function replaceFile(path: string, bytes: Buffer): void {
  const target = fs.realpathSync(path);
  const { mode, uid, gid } = fs.statSync(target);
  assertReplaceable(target);

  removeStaleTempFiles(dirname(target));
  const temporary = join(dirname(target), `.harness-${process.pid}.tmp`);
  try {
    fs.writeFileSync(temporary, bytes, { flag: 'wx', mode, flush: true });
    try {
      fs.chownSync(temporary, uid, gid);
    } catch {
      // Only root may give a file away.
    }
    fs.chmodSync(temporary, mode);
    fs.renameSync(temporary, target);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** Throws what `replaceFile` would for lack of permission. */
export function assertReplaceable(path: string): void {
  // A rename needs only write access to the folder, and `access` lets root write anything.
  if ((fs.statSync(path).mode & 0o222) === 0) throw new Error('the file is read-only');
  fs.accessSync(path, fs.constants.W_OK);
  fs.accessSync(dirname(fs.realpathSync(path)), fs.constants.W_OK);
}

// A process that was killed before its rename leaves its temporary file in the user's project.
function removeStaleTempFiles(folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    const pid = Number(/^\.harness-(\d+)\.tmp$/.exec(name)?.[1]);
    if (pid && (pid === process.pid || !isRunning(pid))) fs.rmSync(join(folder, name), { force: true });
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
