#!/bin/sh
# Runs one call through Claude Code. docs/agent-harnesses.md describes the KO_* variables.
set -eu

if ! command -v claude >/dev/null 2>&1; then
  echo 'Claude Code is not installed, or not on your PATH. Install it with "npm install -g @anthropic-ai/claude-code", then run "claude" once to log in.' >&2
  exit 127
fi

# Says a word to the runner, and fails if there is no channel to it.
tell() {
  [ -n "$KO_CHANNEL_FD" ] && { echo "$1" >&"$KO_CHANNEL_FD"; } 2>/dev/null
}

# Each value is joined to its flag, so that none can pass for a flag itself.
set -- -p --input-format stream-json --output-format stream-json --verbose --include-hook-events
[ -z "$KO_MODEL" ] || set -- "$@" "--model=$KO_MODEL"
[ -z "$KO_MAX_COST_USD" ] || set -- "$@" "--max-budget-usd=$KO_MAX_COST_USD"
[ -z "$KO_DELTAS" ] || set -- "$@" --include-partial-messages
[ -z "$KO_ALLOWED_TOOLS" ] || set -- "$@" "--allowedTools=$KO_ALLOWED_TOOLS"
while IFS= read -r folder; do
  [ -z "$folder" ] || set -- "$@" "--add-dir=$folder"
done <<END
$KO_ADD_DIRS
END

# Safe mode drops CLAUDE.md, hooks, plugins and MCP servers. Unlike --bare, it keeps every way of signing in.
# It is set by its variable, since a release that lacks it would refuse the flag.
[ -z "$KO_ISOLATED" ] || export CLAUDE_CODE_SAFE_MODE=1

# Its own sandbox for commands cannot start inside ours.
[ -z "${KO_SANDBOXED-}" ] || set -- "$@" '--settings={"sandbox":{"enabled":false}}'

prompt=$KO_PROMPT_JSON_FILE
if [ "$KO_SESSION_PROGRAM" = claude ] && tell continuing; then
  # A fork leaves the session as it is, for other calls to continue. Its snapshot would keep the old system prompt.
  set -- "$@" "--resume=$KO_SESSION_ID" --fork-session --system-prompt-snapshot=off
  prompt=$KO_MESSAGE_JSON_FILE
fi

if [ "$KO_ACCESS" = none ]; then
  # A bare reply needs no coding instructions. Only a conversation is worth a place in the user's history.
  [ -n "$KO_MESSAGE_FILE" ] || set -- "$@" --no-session-persistence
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
to_message() {
  printf '{"type":"user",%s"client_composed":true,"message":{"role":"user","content":%s}}\n' \
    "${1:+\"uuid\":\"$1\",}" "$(LC_ALL=C sed 's|^"/|" /|')"
}

tell steerable || KO_CHANNEL_FD=
{
  to_message '' <"$prompt"
  # The runner ends the channel at Claude Code's result, or at "done".
  [ -z "$KO_CHANNEL_FD" ] || while read -r id text; do
    printf '%s\n' "$text" | to_message "$id"
  done <&"$KO_CHANNEL_FD"
} | {
  code=0
  claude "$@" || code=$?
  tell 'done' || true
  exit "$code"
}
