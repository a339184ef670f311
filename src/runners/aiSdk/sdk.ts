// The AI SDK is an optional peer. tsc keeps a directive in its declarations only in this form, on one line.
/* eslint-disable @typescript-eslint/ban-ts-comment */
import { codeOf } from '../../events/HarnessError';
import { importPeer } from '../../options/requirePeer';

/** @ts-ignore The SDK's own type where it is installed, and `any` where it is not. */
type Sdk = typeof import('ai');
/** @ts-ignore Likewise. */
export type Model = Exclude<import('ai').LanguageModel, string>;
/** @ts-ignore Likewise. */
export type ToolSet = import('ai').ToolSet;
/** @ts-ignore Likewise. */
export type StreamPart = import('ai').TextStreamPart<ToolSet>;
/** @ts-ignore Likewise. */
export type Settings<Name extends string> = Partial<Pick<Parameters<Sdk['streamText']>[0], Name>>;

/** Loads the SDK. Version 7 is only an ES module, but `require` comes first, since `import()` fails under jest. */
export function loadSdk(): Promise<Sdk> {
  const load = async (): Promise<Sdk> => {
    try {
      return require('ai') as Sdk;
    } catch (error) {
      if (!codeOf(error)?.startsWith('ERR_REQUIRE_')) throw error;
      return import('ai');
    }
  };
  return importPeer(load, 'aiSdkRunner()', 'ai');
}
