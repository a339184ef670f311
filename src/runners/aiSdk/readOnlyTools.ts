import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isWithin } from '../../process/paths';
import type { AgentRequest } from '../Runner';
import { loadSdk, type ToolSet } from './sdk';

const MAX_FILE_BYTES = 10_000_000;
const MAX_REPLY = 50_000;
const MAX_MATCHES = 100;
const NOT_SEARCHED = new Set(['.git', '.harness', 'node_modules']);

const PATH = { type: 'string', description: 'Relative to the project, which is "."' } as const;
const OFFSET = { type: 'integer', description: 'How many characters to skip' } as const;

/**
 * The tools `readFile`, `listFiles` and `searchFiles`, which reach only a call's `cwd` and `addDirs`.
 *
 * @example
 * aiSdkRunner(model, { tools: readOnlyTools })
 */
export async function readOnlyTools({
  cwd,
  addDirs = [],
}: Pick<AgentRequest, 'cwd' | 'addDirs'>): Promise<ToolSet> {
  const { jsonSchema, tool } = await loadSdk();
  const project = await realpath(cwd);
  const roots = [project, ...(await Promise.all(addDirs.map((dir) => realpath(dir))))];
  const locate = async (path: string): Promise<string> => {
    // With links resolved, since one may lead outside.
    const real = await realpath(resolve(project, path));
    if (roots.some((root) => isWithin(root, real))) return real;
    throw new Error(`${path} is outside the project.`);
  };

  return {
    readFile: tool({
      description: 'Reads a text file.',
      inputSchema: jsonSchema<{ path: string; offset?: number }>({
        type: 'object',
        properties: { path: PATH, offset: OFFSET },
        required: ['path'],
      }),
      execute: async ({ path, offset }) =>
        toPage(await readText(await locate(required('path', path))), offset),
    }),
    listFiles: tool({
      description: "Lists one folder. A folder's name ends in a slash.",
      inputSchema: jsonSchema<{ path?: string; offset?: number }>({
        type: 'object',
        properties: { path: PATH, offset: OFFSET },
      }),
      async execute({ path, offset }) {
        const entries = await readdir(await locate(path ?? '.'), { withFileTypes: true });
        const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : ''));
        return toPage(names.sort().join('\n'), offset);
      },
    }),
    searchFiles: tool({
      description: 'Finds the lines that hold an exact text, in a file or in all the files under a folder.',
      inputSchema: jsonSchema<{ text: string; path?: string }>({
        type: 'object',
        properties: { text: { type: 'string' }, path: PATH },
        required: ['text'],
      }),
      execute: async ({ text, path }, { abortSignal }) =>
        search(required('text', text), await locate(path ?? '.'), project, abortSignal),
    }),
  };
}

/** The SDK does not hold a model to a JSON Schema. */
function required(name: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw new Error(`Give "${name}", as a string.`);
}

async function readText(path: string): Promise<string> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error('This is not a file.');
  if (stats.size > MAX_FILE_BYTES) throw new Error('This file is too large to read.');
  const bytes = await readFile(path);
  if (bytes.includes(0)) throw new Error('This is not a text file.');
  return bytes.toString();
}

function toPage(text: string, offset?: number): string {
  const start = Number(offset) || 0;
  const end = start + MAX_REPLY;
  const page = text.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '\ufffd');
  return end < text.length ? `${page}\n[Cut off. Go on with the offset ${end}.]` : page || '[Empty]';
}

async function search(text: string, start: string, project: string, signal?: AbortSignal): Promise<string> {
  const matches: string[] = [];
  for await (const file of walk(start)) {
    signal?.throwIfAborted();
    const lines = (await readText(file).catch(() => '')).split('\n');
    for (const [index, line] of lines.entries()) {
      if (!line.includes(text)) continue;
      if (matches.length === MAX_MATCHES) return [...matches, '[Cut off. Narrow the search.]'].join('\n');
      matches.push(`${relative(project, file)}:${index + 1}: ${line.slice(0, 300)}`);
    }
  }
  return matches.join('\n') || '[No match]';
}

/** The files at or under a path. It follows no link. */
async function* walk(path: string): AsyncGenerator<string> {
  const entries = await readdir(path, { withFileTypes: true }).catch(() => undefined);
  if (!entries) yield path;
  for (const entry of entries ?? [])
    if (entry.isFile()) yield join(path, entry.name);
    else if (entry.isDirectory() && !NOT_SEARCHED.has(entry.name)) yield* walk(join(path, entry.name));
}
