import type * as Acp from '@agentclientprotocol/sdk' with { 'resolution-mode': 'import' };
import { toError } from '../../events/HarnessError';
import { importPeer, requirePeer } from '../../options/requirePeer';

export type Sdk = typeof Acp;

const PACKAGE = '@agentclientprotocol/sdk';

/** Loads nothing, so that a run can check this before it starts. */
export function findSdkProblem(user: string): Error | undefined {
  try {
    return void requirePeer(() => require.resolve(PACKAGE), user, PACKAGE);
  } catch (error) {
    return toError(error);
  }
}

/** The SDK has `zod` as a peer of its own, which not every package manager installs. */
export function loadSdk(user: string): Promise<Sdk> {
  return importPeer(() => import(PACKAGE) as Promise<Sdk>, user, `${PACKAGE} zod`);
}
