import { HarnessError } from '../events/HarnessError';
import type { AgentRequest } from './Runner';

/** Linux takes 128 KiB in one variable or argument, and a script may join both prompts in one. */
const MAX_BYTES = 127 * 1024;

/** The `KO_*` variables of a call. Each is always set, so that none is inherited from an outer run. */
export function contractOf(
  request: AgentRequest,
  promptFile: string,
  jsonFile: string,
): Record<string, string> {
  const { prompt, systemPrompt = '', maxCostUsd } = request;
  const room = MAX_BYTES - Buffer.byteLength(systemPrompt);
  if (room < 0) {
    throw new HarnessError(
      'INVALID_USAGE',
      `The system prompt is over ${MAX_BYTES / 1024} KiB, which is more than a script can be given. Move some of it into the prompt.`,
    );
  }

  const fits = Buffer.byteLength(prompt) <= room && !prompt.includes('\0');
  const variables = {
    KO_PROMPT: fits
      ? prompt
      : `Your instructions are in the file ${promptFile}. Read all of it, and follow them.`,
    KO_PROMPT_FILE: promptFile,
    KO_PROMPT_JSON_FILE: jsonFile,
    KO_SYSTEM_PROMPT: systemPrompt,
    KO_MODEL: request.model ?? '',
    KO_ACCESS: request.access,
    KO_ALLOW_ALL: String(request.access === 'all'),
    KO_ALLOWED_TOOLS: request.allowedTools?.join(',') ?? '',
    KO_ADD_DIRS: request.addDirs?.join('\n') ?? '',
    KO_MAX_COST_USD: Number.isFinite(maxCostUsd) ? String(maxCostUsd) : '',
    KO_AGENT: request.agent,
    KO_TASK_ID: request.taskId ?? '',
  };
  for (const [name, value] of Object.entries(variables)) {
    if (value.includes('\0')) {
      throw new HarnessError(
        'INVALID_USAGE',
        `${name} cannot hold a NUL character. Remove it from the request.`,
      );
    }
  }
  return variables;
}
