import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HarnessError, toError } from '../events/HarnessError';
import { requireScope } from '../scope/findScope';
import { memo } from '../steps/Memo';
import { mayChangeFiles } from '../steps/Recording';
import { parseTasks } from '../tasks/parseTasks';
import { readTextFile } from '../tasks/textFiles';
import type { RequestInput } from './RequestInput';

export type DocumentName = 'requirements' | 'codebase' | 'research' | 'plan' | 'tasks' | 'verification';
type Documents = Partial<Record<DocumentName, string>>;

const MAX_SLUG = 40;

/** `.harness/NNN-slug/`, where the documents of one request are kept. */
export class RequestFolder {
  /** What the documents say, as far as the run knows. */
  readonly texts: Documents = {};
  private readonly scope = requireScope();

  /** @param path Relative to the run's directory. */
  private constructor(readonly path: string) {}

  static async for(request: string): Promise<RequestFolder> {
    const { cwd } = requireScope();
    const name = await memo<string>('folder').run(() => `${nextNumber(cwd)}-${toSlug(request)}`);
    if (/^\d+-[a-z\d-]+$/.test(name)) return new RequestFolder(`.harness/${name}`);
    const message = `The recording names the folder "${name}", which no run makes. Record the run again.`;
    throw new HarnessError('RECORDING_DAMAGED', message);
  }

  get names(): DocumentName[] {
    return Object.keys(this.texts) as DocumentName[];
  }

  pathOf(name: DocumentName): string {
    return `${this.path}/${name}.md`;
  }

  /** These documents as a prompt shows them, without the empty ones. */
  documents(names: DocumentName[]): { path: string; text: string }[] {
    return names
      .map((name) => ({ path: this.pathOf(name), text: this.texts[name]?.trim() ?? '' }))
      .filter(({ text }) => text);
  }

  /** A resumed run does not write the document again: the user may have edited it, and boxes may be ticked. */
  async save(name: DocumentName, text: string): Promise<void> {
    this.texts[name] = text;
    const write = (): true => (this.write(name), true);
    await memo('saved', name).run(write, write);
  }

  /** Fails unless the plan is approved, and adopts what the user edited while deciding. A resume does not ask again. */
  async requireApproval(approve: RequestInput['approve'], signal: AbortSignal): Promise<void> {
    const ask = async (): Promise<Documents> => {
      const { plan = '', tasks = '' } = { ...this.texts, ...this.readEdits() };
      const proposal = { folder: this.path, plan, tasks, signal };
      if ((typeof approve === 'function' ? await approve(proposal) : approve) !== true) {
        const message = `The plan was not approved, so no code has changed. Edit it in ${this.path} if you like, then resume with --yes.`;
        throw new HarnessError('NOT_APPROVED', message);
      }
      const edits = this.readEdits();
      // An edit that breaks the task file is refused now, while it can still be fixed and approved again.
      if (edits.tasks !== undefined) parseTasks(edits.tasks, this.pathOf('tasks'));
      return edits;
    };
    const edits = await memo<Documents>('approval').run(ask, (recorded) => {
      for (const name of this.names) if (name in recorded) this.write(name, recorded[name]);
    });
    for (const name of this.names) this.texts[name] = edits[name] ?? this.texts[name];
  }

  /** The documents that the user has edited since they were saved. A deleted one counts as empty. */
  private readEdits(): Documents {
    const edits: Documents = {};
    for (const name of this.names) {
      const text = existsSync(this.fileOf(name)) ? readTextFile(this.fileOf(name)).text : '';
      if (text !== this.texts[name]) edits[name] = text;
    }
    return edits;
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

export function toSlug(request: string): string {
  const plain = request
    .slice(0, 1000)
    .normalize('NFKD')
    .replace(/[\p{M}'’]/gu, '')
    .toLowerCase();
  const slug = (plain.match(/[a-z\d]+/g) ?? ['request']).join('-');
  if (slug.length <= MAX_SLUG) return slug;
  const wholeWords = slug.slice(0, MAX_SLUG + 1).replace(/-[^-]*$/, '');
  return wholeWords.slice(0, MAX_SLUG);
}

function nextNumber(cwd: string): string {
  const parent = join(cwd, '.harness');
  const numbers = (existsSync(parent) ? readdirSync(parent) : []).map((name) =>
    Number(/^(\d{1,9})-/.exec(name)?.[1] ?? 0),
  );
  return String(Math.max(0, ...numbers) + 1).padStart(3, '0');
}
