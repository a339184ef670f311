import type { Git } from './git';

interface GitObject {
  id: string;
  type: string;
  size: number;
}

/** The object that each revision names, if there is one. */
export async function findObjects(
  git: Git,
  revisions: readonly string[],
): Promise<(GitObject | undefined)[]> {
  const lines = String(await query(git, '--batch-check', revisions)).split('\n');
  return revisions.map((_, at) => parseHeader(lines[at]));
}

/** The content of each of these objects, if it is stored. */
export async function readObjects(git: Git, ids: readonly string[]): Promise<(Buffer | undefined)[]> {
  const output = await query(git, '--batch', ids);
  let at = 0;
  return ids.map(() => {
    const start = output.indexOf('\n', at) + 1;
    const object = parseHeader(output.toString('latin1', at, start - 1));
    at = object ? start + object.size + 1 : start;
    return object && output.subarray(start, at - 1);
  });
}

async function query(git: Git, mode: string, revisions: readonly string[]): Promise<Buffer> {
  if (revisions.length === 0) return Buffer.alloc(0);
  return git(['cat-file', mode], { input: `${revisions.join('\n')}\n`, isQuery: true });
}

function parseHeader(line = ''): GitObject | undefined {
  const [, id, type = '', size] = /^(\w+) (\w+) (\d+)$/.exec(line) ?? [];
  return id ? { id, type, size: Number(size) } : undefined;
}
