import type { AgentRequest } from '../Runner';
import type { CallLimits } from '../timeToStop';

// This package builds without the SDK. tsc keeps the directive in its declarations only in this form, on one line.
// eslint-disable-next-line @typescript-eslint/ban-ts-comment
/** @ts-ignore The SDK's own type where it is installed, and `any` where it is not. */
type SdkOptions = import('@anthropic-ai/claude-agent-sdk').Options;

type PerCall<T> = T | ((request: AgentRequest) => T);

/** The Claude Agent SDK's own options, and our time limits. The directory is each call's own. */
export type ClaudeSdkRunnerOptions = Omit<SdkOptions, 'cwd' | 'mcpServers'> &
  CallLimits & {
    /** An in-process server serves one call at a time. Give a function, and each call gets its own. */
    mcpServers?: PerCall<Record<string, PerCall<NonNullable<SdkOptions['mcpServers']>[string]>>>;
  };
