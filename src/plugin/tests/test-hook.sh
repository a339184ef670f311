#!/usr/bin/env bash
# Runs the SessionStart hook directly. Needs jq, and neither Claude Code nor a model.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=test-helpers.sh
source "$(dirname -- "$0")/test-helpers.sh"
unset HARNESS_PROCESS_TREE

copy="$SCRATCH/it's a \$plugin (copy)"
cp -R "$PLUGIN_ROOT" "$copy"
hook=$copy/hooks/session-start.sh
skill=$copy/skills/using-harness/SKILL.md

# run COMMAND... sets status, out and err.
run() {
  status=0
  out=$("$@" 2>"$SCRATCH/err") || status=$?
  err=$(<"$SCRATCH/err")
}

# assert_context FILE NAME
assert_context() {
  local difference
  if difference=$(jq -j .hookSpecificOutput.additionalContext <<<"$out" | cmp - "$1" 2>&1); then
    pass "$2"
  else
    fail "$2" "$difference $err"
  fi
}

# repeat TEXT COUNT
repeat() {
  local i
  for ((i = 0; i < $2; i++)); do printf '%s' "$1"; done
}

run "$PLUGIN_ROOT/hooks/session-start.sh"
assert_equals "$status$err" 0 'succeeds quietly'
assert_equals "$(jq -sc 'map(.hookSpecificOutput.additionalContext |= type)' <<<"$out")" \
  '[{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"string"}}]' \
  'prints one JSON object, in the form that Claude Code reads'
assert_context "$PLUGIN_ROOT/skills/using-harness/SKILL.md" 'gives the whole skill, so it is within the limit'

run "$hook"
assert_context "$skill" 'works from a path with spaces and shell syntax'

cd "$copy/hooks"
run sh session-start.sh
assert_context "$skill" 'works from its own folder'

cat >"$skill" <<'TEXT'
"double" 'single' \ \\ \n \u0041 \(1) $HOME $(id) `id` %s é 日本語 🙂
TEXT
printf 'tab\t escape\033 CRLF\r\n\n\n' >>"$skill"
run env LC_ALL=C "$hook"
assert_context "$skill" 'is exact for quotes, backslashes, control characters and non-ASCII text'

repeat 語 9500 >"$skill"
run "$hook"
assert_context "$skill" 'is exact for 9,500 characters of three bytes each'

for text in "$(repeat a 9501)" "$(repeat 🙂 4751)"; do
  printf '%s' "$text" >"$skill"
  run "$hook"
  assert_contains "$(jq -r .hookSpecificOutput.additionalContext <<<"$out")" '^Before .* harness:using-harness' \
    'points to a skill that would be cut'
  assert_contains "$(jq -r .systemMessage <<<"$out")" 'Shorten it' 'and tells the user'
done

run env HARNESS_PROCESS_TREE=run "$hook"
assert_equals "$status$out$err" 0 'says nothing to an agent that Open Harness started'

run env PATH="$SCRATCH" "$hook"
assert_equals "$status$out" 1 'fails without jq, and prints no JSON'
assert_contains "$err" 'jq is required.*install jq' 'and says how to install it'
assert_not_contains "$err" 'not found' 'before the shell trips over it'

rm "$skill"
run "$hook"
assert_equals "$status$out" 1 'fails without the skill, and prints no JSON'
assert_contains "$err" 'SKILL.md is missing.*Reinstall' 'and names the file and the remedy'

finish
