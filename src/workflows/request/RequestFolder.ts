import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HarnessError, toError } from '../../events/HarnessError';
import { requireScope } from '../../scope/findScope';
import { memo } from '../../steps/Memo';
import { mayChangeFiles } from '../../steps/Recording';
import { readTaskFile } from '../../tasks/TaskFile';

export type DocumentName = 'requirements' | 'codebase' | 'research' | 'plan' | 'tasks' | 'verification';
export type Documents = Partial<Record<DocumentName, string>>;

const MAX_SLUG = 40;

/** `.harness/NNN-slug/`, where the documents of one request are kept. */
export class RequestFolder {
  /** What the documents say, as far as the run knows. */
  readonly texts: Documents = {};
  private readonly scope = requireScope();

  /** @param path Relative to the run's directory. */
  private constructor(readonly path: string) {}

  static async for(request: string): Promise<RequestFolder> {
    const name = await memo<string>('folder').run(
      () => `${nextNumber(requireScope().cwd)}-${slugOf(request)}`,
    );
    if (/^\d+-[a-z\d-]+$/.test(name)) return new RequestFolder(`.harness/${name}`);
    throw new HarnessError(
      'RECORDING_DAMAGED',
      `The recording names the folder "${name}", which no run makes. Record the run again.`,
    );
  }

  pathOf(name: DocumentName): string {
    return `${this.path}/${name}.md`;
  }

  /** These documents as a prompt shows them, less any that is empty. */
  documents(names: DocumentName[]): { path: string; text: string }[] {
    return names
      .map((name) => ({ path: this.pathOf(name), text: this.texts[name]?.trim() ?? '' }))
      .filter(({ text }) => text);
  }

  /** A resumed run does not write it again: the user may have edited it, and boxes may be ticked. */
  async save(name: DocumentName, text: string): Promise<void> {
    this.texts[name] = text;
    const write = (): true => (this.write(name), true);
    await memo('saved', name).run(write, write);
  }

  /** The documents that the user has edited since they were saved. One that is deleted counts as empty. */
  edits(): Documents {
    const now = (Object.keys(this.texts) as DocumentName[]).map(
      (name) => [name, existsSync(this.fileOf(name)) ? readTaskFile(this.fileOf(name)).text : ''] as const,
    );
    return Object.fromEntries(now.filter(([name, text]) => text !== this.texts[name]));
  }

  /** Asks for approval once, and takes in the edits that `approve` gives. */
  async adoptEdits(approve: () => Promise<Documents>): Promise<void> {
    const namesIn = (edits: Documents): DocumentName[] =>
      (Object.keys(this.texts) as DocumentName[]).filter((name) => name in edits);
    const edits = await memo<Documents>('approval').run(approve, (recorded) =>
      namesIn(recorded).forEach((name) => this.write(name, recorded[name])),
    );
    for (const name of namesIn(edits)) this.texts[name] = edits[name] ?? this.texts[name];
  }

  private fileOf(name: DocumentName): string {
    return join(this.scope.cwd, this.pathOf(name));
  }

  private write(name: DocumentName, text = this.texts[name]): void {
    if (!mayChangeFiles()) return;
    try {
      mkdirSync(join(this.scope.cwd, this.path), { recursive: true });
      writeFileSync(this.fileOf(name), text ?? '');
    } catch (cause) {
      const message = `Cannot write ${this.pathOf(name)}: ${toError(cause).message}. Check the disk and the folder, then resume.`;
      throw new HarnessError('DOCUMENT_WRITE_FAILED', message, { cause });
    }
  }
}

/** The first words of a request, in lower-case ASCII letters and digits alone. */
export function slugOf(request: string): string {
  const plain = request
    .slice(0, 1000)
    .normalize('NFKD')
    .replace(/[\p{M}'’]/gu, '')
    .toLowerCase();
  const slug = (plain.match(/[a-z\d]+/g) ?? ['request']).join('-');
  return slug.length <= MAX_SLUG
    ? slug
    : slug
        .slice(0, MAX_SLUG + 1)
        .replace(/-[^-]*$/, '')
        .slice(0, MAX_SLUG);
}

function nextNumber(cwd: string): string {
  const parent = join(cwd, '.harness');
  const numbers = (existsSync(parent) ? readdirSync(parent) : []).map((name) =>
    Number(/^(\d{1,9})-/.exec(name)?.[1] ?? 0),
  );
  return String(Math.max(0, ...numbers) + 1).padStart(3, '0');
}
