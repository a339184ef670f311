import { join } from 'node:path';
import { guessPrograms } from '../../src/runners/listAgentHarnesses';
import { folder } from '../support/folders';

it.each([
  ['BIN=$(command -v one || command -v two)\nexec $BIN "$KO_PROMPT"', ['one', 'two']],
  ['# command -v old\nexec 2>&1\nexec my-agent "$@" <"$KO_PROMPT_FILE"', ['my-agent']],
  ['echo "$KO_PROMPT" | mycli $args', ['mycli']],
  [`printf '%s' "\${KO_PROMPT}" | exec mycli`, ['mycli']],
  ['./bin/agent --ask \\\n  "$KO_PROMPT"', ['./bin/agent']],
  ['if [ -n "$KO_PROMPT" ]; then\n  echo "$KO_PROMPT"\nfi', []],
  ['#!/bin/sh\n\nexec my-agent "$KO_PROMPT" # it\'s new', ['my-agent']],
  ['command -v jq || exit 1\ncat "$KO_PROMPT_FILE" | tee log | mycli | jq -r .text', ['mycli']],
  ['cd src && KEY=1 timeout 10m mycli --message "$KO_PROMPT" | ts', ['mycli']],
  ['mycli <<END\nPlease do $KO_PROMPT\nEND', ['mycli']],
  ['if command -v one; then one "$KO_PROMPT"; else two "$KO_PROMPT"; fi', ['one', 'two']],
  ['ask() { "$PROGRAM" "$1"; }\ncp "$KO_PROMPT_FILE" last\nask "$KO_PROMPT"', []],
  ['#!/usr/bin/env python3\nexec code', []],
])('reads %j', (script, programs) => {
  expect(guessPrograms(join(folder({ script }), 'script'))).toEqual(programs);
});
