import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { contentToText, EventType, type RunAgentInput } from '@ag-ui/core';
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { EventEncoder } from '@ag-ui/encoder';
import type { Harness, HarnessEvent } from '@openharness/sdk';
import { toAgUi } from '@openharness/sdk/ag-ui';
import { ReplaySubject, takeWhile } from 'rxjs';

type Run = Pick<Harness, 'events$' | 'send' | 'abort'> & { run(): Promise<unknown> };

/** A run, which outlives the requests that show it. */
interface Thread {
  harness: Run;
  history$: ReplaySubject<HarnessEvent>;
  /** The keys of its open questions. */
  asking: Set<string>;
  /** How far the client has got. */
  after?: number;
}

/** Serves a workflow on loopback, with one run for each thread. `create` gets the user's last message. It has no login. */
export async function serve(create: (message: string) => Run, port = 0): Promise<Server> {
  const threads = new Map<string, Thread>();
  const encoder = new EventEncoder();

  function start({ threadId, messages }: RunAgentInput): Thread {
    threads.get(threadId)?.harness.abort();
    const message = messages.filter((each) => each.role === 'user').at(-1);
    const thread = {
      harness: create(contentToText(message?.content ?? '')),
      history$: new ReplaySubject<HarnessEvent>(),
      asking: new Set<string>(),
    };
    threads.set(threadId, thread);
    thread.harness.events$.subscribe(thread.history$);
    thread.history$.subscribe((event) => {
      if (event.topic === 'harness:question') thread.asking.add(event.key);
      if (event.topic === 'harness:answer') thread.asking.delete(event.key);
    });
    // A failure reaches the client as an event.
    thread.harness.run().catch(() => {});
    return thread;
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A page from another site cannot send this type without asking first.
    if (!request.headers['content-type']?.startsWith('application/json')) throw new Error('Send JSON.');
    const input = RunAgentInputSchema.parse(await json(request));
    const { threadId, runId, resume = [] } = input;
    const thread = resume.length > 0 ? threads.get(threadId) : start(input);
    if (!thread) throw new Error('This thread has no run that waits. Start a new thread.');

    for (const { interruptId, status, payload } of resume)
      if (status === 'resolved') thread.harness.send({ kind: 'answer', id: interruptId, value: payload });
      // A client also cancels a question that has timed out, and the run has gone on from that one.
      else if (thread.asking.has(interruptId)) thread.harness.abort('the user did not answer');

    response.writeHead(200, { 'content-type': encoder.getContentType() });
    const sending = thread.history$
      .pipe(
        toAgUi({ threadId, runId, after: thread.after }),
        takeWhile(({ type }) => type !== EventType.RUN_FINISHED && type !== EventType.RUN_ERROR, true),
      )
      .subscribe({
        next(event) {
          response.write(encoder.encode(event));
          if (event.type !== EventType.RUN_FINISHED && event.type !== EventType.RUN_ERROR) return;
          if (event.type === EventType.RUN_FINISHED && event.outcome?.type === 'interrupt')
            thread.after = event.metadata?.seq;
          else if (threads.get(threadId) === thread) threads.delete(threadId);
        },
        complete: () => response.end(),
      });
    response.on('close', () => {
      // A client that leaves in mid-run has stopped it.
      if (!sending.closed) thread.harness.abort('the client left');
    });
  }

  const server = createServer((request, response) => {
    respond(request, response).catch((error: Error) => response.writeHead(400).end(error.message));
  });
  server.on('close', () => threads.forEach(({ harness }) => harness.abort()));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}
