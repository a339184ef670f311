import { join } from 'node:path';
import { programsOf } from '../../src/runners/programsOf';
import { folder } from '../support/folders';

it.each([
  ['BIN=$(command -v one || command -v two)\nexec $BIN "$KO_PROMPT"', ['one', 'two']],
  ['# command -v old\nexec 2>&1\nexec my-agent "$@" <"$KO_PROMPT_FILE"', ['my-agent']],
  ['echo "$KO_PROMPT" | mycli $args', ['mycli']],
  [`printf '%s' "\${KO_PROMPT}" | exec mycli`, ['mycli']],
  ['./bin/agent --ask \\\n  "$KO_PROMPT"', ['./bin/agent']],
  ['if [ -n "$KO_PROMPT" ]; then\n  echo "$KO_PROMPT"\nfi', []],
  ['#!/usr/bin/env python3\nexec code', []],
])('reads %j', (script, programs) => {
  expect(programsOf(join(folder({ script }), 'script'))).toEqual(programs);
});
