// By the names that process.getActiveResourcesInfo() gives.
const REQUEST = /^(FSReq|CloseReq|Get(Addr|Name)InfoReq|ConnectWrap)/;
const HANDLE = /^(ProcessWrap|PipeWrap|TCPSocketWrap)$/;

/** Gives a function that lists the real I/O under way: file operations, and processes and sockets opened since. */
export function watchRealIo(): () => string[] {
  // These open on first use, and a pipe that a log line opened is nothing to wait for.
  void [process.stdout, process.stderr];
  const before = process.getActiveResourcesInfo();
  const count = (kinds: string[], kind: string): number => kinds.filter((other) => other === kind).length;
  return () => {
    const now = process.getActiveResourcesInfo();
    return now.filter(
      (kind) => REQUEST.test(kind) || (HANDLE.test(kind) && count(now, kind) > count(before, kind)),
    );
  };
}
