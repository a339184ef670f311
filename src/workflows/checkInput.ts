import { refuseUnknown, type Rule, validateEach } from '../events/refusals';
import type { CodingSettings } from './CodingInput';

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const areTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const atLeast = (least: number): Rule => [
  `a whole number, ${least} or more`,
  (value) => Number.isInteger(value) && Number(value) >= least,
];
const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean'];

const SETTINGS: Record<keyof CodingSettings, Rule> = {
  only: ['an array of task ids', areTexts],
  limit: atLeast(0),
  retries: atLeast(0),
  review: FLAG,
  checks: ["an array of lines of shell, such as ['npm test']", areTexts],
  keepGoing: FLAG,
  commit: FLAG,
  parallel: ['a number, 1 or more', (value) => typeof value === 'number' && value >= 1],
  setup: ["a line of shell, such as 'npm ci'", isText],
  timeoutMs: ['a number, 0 or more', (value) => typeof value === 'number' && value >= 0],
};

/** Refuses input that would be misread, such as a check that could only pass. `own` is for a workflow's other keys. */
export function checkInput(input: CodingSettings, own: Record<string, Rule>): void {
  const rules: Record<string, Rule> = { ...SETTINGS, ...own };
  refuseUnknown(input, rules);
  validateEach(input, rules);
}
