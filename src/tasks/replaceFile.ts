import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

/**
 * Replaces a file's content whole or not at all, through links, keeping its mode and owner.
 * write-file-atomic would overwrite a read-only file, and takes a short write on a full disk for a whole one.
 */
export function replaceFile(path: string, bytes: Buffer): void {
  const target = fs.realpathSync(path);
  const { mode, uid, gid } = fs.statSync(target);
  // A rename asks only the folder's leave, and `access` lets root write anything.
  if ((mode & 0o222) === 0) throw new Error('the file is read-only');
  fs.accessSync(target, fs.constants.W_OK);

  const temporary = join(dirname(target), `.harness-${randomUUID()}.tmp`);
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
