import { createHook } from 'node:async_hooks';

// By the names that process.getActiveResourcesInfo() gives.
const REQUEST = /^(FSReq|CloseReq|Get(Addr|Name)InfoReq|ConnectWrap)/;
const HANDLE = /^(ProcessWrap|PipeWrap|TCPSocketWrap)$/;

/** Watches the real I/O under way: file operations, and processes and sockets opened since. Call `stop()` afterwards. */
export class RealIo {
  private readonly before: string[];
  // Node 26 does readFile and writeFile as one job each, which only a hook can see.
  private readonly fileJobs = new Set<number>();
  private readonly hook = createHook({
    init: (id, type) => type === 'FSREQCALLBACK' && this.fileJobs.add(id),
    before: (id) => this.fileJobs.delete(id),
  }).enable();

  constructor() {
    // These open on first use, and a pipe that a log line opened is nothing to wait for.
    void [process.stdout, process.stderr];
    this.before = process.getActiveResourcesInfo();
  }

  /** What is under way now, by its kinds. */
  list(): string[] {
    const now = process.getActiveResourcesInfo();
    const isNew = (kind: string): boolean => count(now, kind) > count(this.before, kind);
    const listed = now.filter((kind) => REQUEST.test(kind) || (HANDLE.test(kind) && isNew(kind)));
    return this.fileJobs.size > 0 ? [...listed, 'FSReqCallback'] : listed;
  }

  stop(): void {
    this.hook.disable();
  }
}

function count(kinds: string[], kind: string): number {
  return kinds.filter((other) => other === kind).length;
}
