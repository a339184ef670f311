// The approval example behind an AG-UI server, driven by the protocol's own client.
import type { AddressInfo } from 'node:net';
import { HttpAgent } from '@ag-ui/client';
import { fakeRunner } from '@openharness/sdk/testing';
import { Deploy } from '../approval/deploy';
import { serve } from './server';

async function main() {
  const runner = fakeRunner({ Releaser: ['Migrate the database, then roll out.', 'Rolled out.'] });
  const server = await serve((version) => Deploy.create(version, { runner }));

  const agent = new HttpAgent({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
  agent.subscribe({
    onTextMessageEndEvent: ({ textMessageBuffer }) => console.log(`Releaser: ${textMessageBuffer}`),
  });
  agent.addMessage({ id: 'request', role: 'user', content: 'v2.1' });
  await agent.runAgent();

  const resume = agent.pendingInterrupts.map(({ id, message }) => {
    console.log(`${message} Yes.`);
    return { interruptId: id, status: 'resolved' as const, payload: { approved: true, by: 'the client' } };
  });
  console.log((await agent.runAgent({ resume })).result);
  server.close();
}

console.log('A scripted stand-in answers, not a real model, and nothing is deployed.');
void main();
