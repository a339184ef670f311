import { STOP_LAST } from '../ProcessTree';
import type { Command } from '../runProcess';
import { shellQuoted } from '../shellQuoted';
import { routeTo } from './hosts';

/** The program that starts the sandbox must not follow the command's values of these, or the library replaces them. */
export const SET_INSIDE = ['PATH', 'NODE_OPTIONS', 'BASH_ENV', 'GIT_CONFIG_PARAMETERS'];

/** On Linux, the end of the first process kills all others. After a SIGTERM, a hook may still be putting files back. */
const OUTLAST_OTHERS =
  'trap stopped=1 TERM; "$@"; code=$?; while [ "$stopped" ] && kill -0 -1 2>/dev/null; do sleep 0.05; done; exit $code';

/** The bash script that starts a command inside the sandbox, with `more` variables. */
export function toScript(
  { file, args = [], cwd, env }: Command,
  more: Record<string, string>,
  hosts: readonly string[],
): string {
  const variables = [...Object.entries(more), ...SET_INSIDE.map((name) => [name, env[name]] as const)];
  const wrapper = process.platform === 'linux' ? ['/bin/sh', '-c', OUTLAST_OTHERS, 'sh'] : [];
  return [
    `unset ${STOP_LAST}`,
    ...routeTo(hosts),
    ...variables.flatMap(([name, value]) =>
      value === undefined ? [] : `export ${name}=${shellQuoted(value)}`,
    ),
    'echo started >&3',
    `cd ${shellQuoted(cwd)} && exec ${[...wrapper, file, ...args].map(shellQuoted).join(' ')} 3>&-`,
  ].join('\n');
}
