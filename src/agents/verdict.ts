// The timeline uses this in the browser, so it imports nothing from Node.
import { defineSchema } from './parseReply';

export interface ReviewResult {
  passed: boolean;
  feedback: string;
}

/** The verdict that a JSON object of the Reviewer's reply gives, if it is one. */
export function readVerdict({ passed, feedback }: Record<string, unknown>): ReviewResult | undefined {
  const text = typeof feedback === 'string' ? feedback : feedback ? JSON.stringify(feedback) : '';
  return typeof passed === 'boolean' ? { passed, feedback: text } : undefined;
}

export const verdictSchema = defineSchema('{"passed": true or false, "feedback": "…"}', readVerdict);
