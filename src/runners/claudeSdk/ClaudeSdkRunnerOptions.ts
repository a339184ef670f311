import type { TimeLimits } from '../processes/runProcess';

// This package builds without the SDK. tsc keeps the directive in its declarations only in this form, on one line.
// eslint-disable-next-line @typescript-eslint/ban-ts-comment
/** @ts-ignore The SDK's own type where it is installed, and `any` where it is not. */
type SdkOptions = import('@anthropic-ai/claude-agent-sdk').Options;

/** The Claude Agent SDK's own options, and our two time limits. The directory is each call's own. */
export type ClaudeSdkRunnerOptions = Omit<SdkOptions, 'cwd'> & TimeLimits;
