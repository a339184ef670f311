import { HarnessError } from '../events/HarnessError';

/** The form that a task must have, for messages. */
export const EXPECTED_FORM = 'Write each task as a checkbox item, such as "- [ ] T001 Add the login page".';

/** The refusal of a file that would be misread. `index` counts lines from 0. */
export function unsupported(
  name: string,
  index: number,
  cause: string,
  remedy = EXPECTED_FORM,
): HarnessError {
  return new HarnessError('TASK_FILE_UNSUPPORTED', `${name}, line ${index + 1}: ${cause}. ${remedy}`);
}
