#!/bin/sh
# Runs one call through Claude Code. docs/agent-harnesses.md describes the KO_* variables.
set -eu

if ! command -v claude >/dev/null 2>&1; then
  echo 'Claude Code is not installed, or not on your PATH. Install it with "npm install -g @anthropic-ai/claude-code", then run "claude" once to log in.' >&2
  exit 127
fi

# Each value is joined to its flag, so that none can pass for a flag itself.
set -- -p --input-format stream-json --output-format stream-json --verbose --include-hook-events
[ -z "$KO_MODEL" ] || set -- "$@" "--model=$KO_MODEL"
[ -z "$KO_MAX_COST_USD" ] || set -- "$@" "--max-budget-usd=$KO_MAX_COST_USD"
[ -z "$KO_ALLOWED_TOOLS" ] || set -- "$@" "--allowedTools=$KO_ALLOWED_TOOLS"
while IFS= read -r folder; do
  [ -z "$folder" ] || set -- "$@" "--add-dir=$folder"
done <<END
$KO_ADD_DIRS
END

if [ "$KO_ACCESS" = none ]; then
  # A bare reply needs no coding instructions, and is not worth a place in the user's history.
  set -- "$@" --no-session-persistence
  [ -z "$KO_SYSTEM_PROMPT" ] || set -- "$@" "--system-prompt=$KO_SYSTEM_PROMPT"
else
  [ -z "$KO_SYSTEM_PROMPT" ] || set -- "$@" "--append-system-prompt=$KO_SYSTEM_PROMPT"
fi

if [ "$KO_ALLOW_ALL" = true ]; then
  set -- "$@" --dangerously-skip-permissions
else
  # The user's settings can allow any tool that is on offer, so the others are not offered.
  # claudeSdkRunner reads these cases too, so keep their form.
  case $KO_ACCESS in
    edit) mode=acceptEdits tools=Read,Glob,Grep,Edit,Write,NotebookEdit ;;
    read) mode=dontAsk tools=Read,Glob,Grep ;;
    *) mode=dontAsk tools= ;;
  esac
  if [ -n "$KO_ALLOWED_TOOLS" ]; then
    # The rule "Bash(npm test *)" needs the tool "Bash".
    tools=${tools:+$tools,}$(printf '%s\n' "$KO_ALLOWED_TOOLS" | sed 's/([^)]*)//g')
  fi
  set -- "$@" "--permission-mode=$mode" "--tools=$tools"
  case $KO_ALLOWED_TOOLS in
    *mcp__*) ;;
    *) set -- "$@" --strict-mcp-config ;;
  esac
fi

# client_composed keeps the prompt as text. Without it, "@path" would bring in that file, even with no tools.
# Releases that do not know it would also run "/cost is wrong" as a slash command, but for a space in front.
{
  printf '{"type":"user","client_composed":true,"message":{"role":"user","content":'
  printf '%s}}\n' "$(LC_ALL=C sed 's|^"/|" /|' "$KO_PROMPT_JSON_FILE")"
} | claude "$@"
