#!/usr/bin/env bash
# Sourced by the plugin's tests. A failed assertion is counted and the test goes on; `finish` gives the exit code.

PLUGIN_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
passed=0
failed=0

# pass NAME
pass() {
  passed=$((passed + 1))
  printf 'PASS %s\n' "$1"
}

# fail NAME DETAIL
fail() {
  failed=$((failed + 1))
  printf 'FAIL %s\n     %s\n' "$1" "${2:0:2000}"
}

# assert_equals ACTUAL EXPECTED NAME
assert_equals() {
  if [[ $1 == "$2" ]]; then pass "$3"; else fail "$3" "expected \"$2\", got: $1"; fi
}

# assert_contains TEXT PATTERN NAME, where PATTERN is an extended regular expression.
assert_contains() {
  if [[ $1 =~ $2 ]]; then pass "$3"; else fail "$3" "expected /$2/ in: $1"; fi
}

# assert_not_contains TEXT PATTERN NAME
assert_not_contains() {
  local status=0
  grep -Eq -e "$2" <<<"$1" || status=$?
  # Status 2 is a malformed pattern, which must not pass for an absent one.
  if ((status == 1)); then pass "$3"; else fail "$3" "expected no /$2/ in: $1"; fi
}

# run_claude PROMPT [FLAG...]
# Runs Claude Code headless in the current folder, with the plugin and read-only tools, and prints its messages as
# JSON lines. Running out of turns is no failure; any other error is.
run_claude() {
  local prompt=$1 messages
  shift
  messages=$(claude -p --plugin-dir "$PLUGIN_ROOT" --output-format stream-json --verbose --max-turns 6 \
    --tools Skill,Read,Glob,Grep --permission-mode dontAsk --strict-mcp-config --no-session-persistence \
    "$@" <<<"$prompt") || true
  printf '%s\n' "$messages"
  jq -se 'any(.type == "result" and (.is_error == false or .subtype == "error_max_turns"))' <<<"$messages" >/dev/null
}

# skills_invoked MESSAGES
skills_invoked() {
  jq -r 'select(.type == "assistant") | .message.content[] | select(.name == "Skill") | .input.skill' <<<"$1"
}

# reply_of MESSAGES
reply_of() {
  jq -r 'select(.type == "result") | .result // empty' <<<"$1"
}

finish() {
  printf '\n%d passed, %d failed\n' "$passed" "$failed"
  exit $((failed > 0 || passed == 0))
}
