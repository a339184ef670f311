#!/bin/sh
# Runs one call through Codex. docs/agent-harnesses.md describes the KO_* variables.
set -eu

if ! command -v codex >/dev/null 2>&1; then
  echo 'Codex is not installed, or not on your PATH. Install it with "npm install -g @openai/codex", then run "codex login".' >&2
  exit 127
fi

set -- exec --json --skip-git-repo-check
[ -z "$KO_MODEL" ] || set -- "$@" "--model=$KO_MODEL"

if [ "$KO_ALLOW_ALL" = true ]; then
  set -- "$@" --dangerously-bypass-approvals-and-sandbox
else
  # An approval would let a command out of the sandbox, and the user's settings can give them unasked.
  set -- "$@" --config approval_policy=never
  case $KO_ACCESS in
    edit) set -- "$@" --sandbox workspace-write ;;
    read) set -- "$@" --sandbox read-only ;;
    *) set -- "$@" --sandbox read-only --ephemeral --config features.shell_tool=false --config web_search=disabled ;;
  esac
fi

# Its own setting for a system prompt would displace the user's.
{
  [ -z "$KO_SYSTEM_PROMPT" ] || printf '%s\n\n' "$KO_SYSTEM_PROMPT"
  cat "$KO_PROMPT_FILE"
} | codex "$@" -
