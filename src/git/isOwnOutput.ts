import { fstatSync, lstatSync, type PathLike } from 'node:fs';

/** Whether this process's stdout or stderr is written to the file, as with `nohup` or `> run.log`. */
export function isOwnOutput(path: PathLike): boolean {
  try {
    return [1, 2].some((fd) => {
      const output = fstatSync(fd, { bigint: true });
      const file = output.isFile() && lstatSync(path, { bigint: true });
      return file && file.ino === output.ino && file.dev === output.dev;
    });
  } catch {
    return false;
  }
}
