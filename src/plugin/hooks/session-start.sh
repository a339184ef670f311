#!/bin/sh
# Puts the using-harness skill into the context of each Claude Code session.
set -eu

# Claude Code cuts a hook's context somewhere past this many UTF-16 code units.
limit=9500

fail() {
  printf 'harness plugin: %s\n' "$1" >&2
  exit 1
}

# An agent that Open Harness started is already within a stage, and has nobody to ask.
[ -z "${HARNESS_PROCESS_TREE:-}" ] || exit 0

command -v jq >/dev/null 2>&1 ||
  fail 'jq is required but not installed. Install it ("brew install jq" or "sudo apt-get install jq"), then restart Claude Code.'

skill=$(dirname -- "$0")/../skills/using-harness/SKILL.md
if [ ! -r "$skill" ] || [ ! -s "$skill" ]; then
  fail "$skill is missing, empty or unreadable. Reinstall the plugin."
fi

jq -n --rawfile skill "$skill" --argjson limit "$limit" '
  def context(text): { hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: text } };
  def utf16length: explode | map(if . > 65535 then 2 else 1 end) | add;

  if ($skill | utf16length) <= $limit then
    context($skill)
  else
    context("Before you act on a request, invoke the harness:using-harness skill and follow it.")
    + { systemMessage: "harness plugin: using-harness/SKILL.md is over \($limit) characters, so Claude is only told to load it. Shorten it." }
  end'
