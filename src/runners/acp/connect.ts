import type { Writable } from 'node:stream';
import type {
  AnyMessage,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk' with {
  'resolution-mode': 'import',
};
import type { Observable, Subscription } from 'rxjs';
import type { Message } from '../decoders/Message';
import type { Launch } from './AcpProgram';
import type { Sdk } from './loadSdk';
import { parseFailure, takeTurn, type TurnPlan } from './takeTurn';

/** The ends of a running program. `messages$` completes when it has exited. */
interface Wire {
  messages$: Observable<Message>;
  stdin: Writable;
}

/** Speaks to a program as its client for one turn. It never rejects: a failure goes to the decoder. */
export async function connect(sdk: Sdk, { messages$, stdin }: Wire, plan: TurnPlan & Launch): Promise<void> {
  const { decoder, dialect } = plan;
  let hasExited = false;
  let reading: Subscription | undefined;
  // `ndJsonStream` would read the output a second time, and without the limits of `AgentOutput`.
  const readable = new ReadableStream<AnyMessage>({
    start(controller) {
      reading = messages$.subscribe({
        next: (message) => controller.enqueue(message as AnyMessage),
        complete() {
          hasExited = true;
          controller.close();
        },
      });
    },
    cancel: () => reading?.unsubscribe(),
  });
  const writable = new WritableStream<AnyMessage>({
    write: (message) => void stdin.write(`${JSON.stringify(message)}\n`),
  });

  try {
    await sdk
      .client()
      .onRequest('session/request_permission', ({ params }) => answer(params, plan))
      .connectWith({ readable, writable }, (agent) => takeTurn(agent, plan));
  } catch (error) {
    // If the connection merely closed, the program's exit and its stderr say more.
    if (error instanceof sdk.RequestError || !hasExited) decoder.fail(parseFailure(error, dialect));
  }
}

/** Never answers "always": the program would stop asking, and might store that in the user's settings. */
async function answer(
  { toolCall, options }: RequestPermissionRequest,
  plan: TurnPlan & Launch,
): Promise<RequestPermissionResponse> {
  const find = (kind: string): string | undefined => options.find((option) => option.kind === kind)?.optionId;
  const allow = find('allow_once');
  const use = await plan.decoder.permit(toolCall, { canAllow: allow !== undefined });
  if (use) plan.onAllowed?.(use);
  const optionId = use ? allow : find('reject_once');
  return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
}
