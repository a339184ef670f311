#!/bin/sh
# Runs one call through Cursor's agent. docs/agent-harnesses.md describes the KO_* variables.
set -eu

if ! program=$(command -v cursor-agent || command -v agent); then
  echo 'Cursor is not installed: neither "cursor-agent" nor "agent" is on your PATH. Install it from https://cursor.com/cli, then run "agent login".' >&2
  exit 127
fi

# It has no flag for a system prompt.
prompt=$KO_PROMPT
[ -z "$KO_SYSTEM_PROMPT" ] || prompt="$KO_SYSTEM_PROMPT

$KO_PROMPT"

set -- -p --output-format stream-json --trust
[ -z "$KO_MODEL" ] || set -- "$@" --model "$KO_MODEL"
while IFS= read -r folder; do
  [ -z "$folder" ] || set -- "$@" --add-dir "$folder"
done <<END
$KO_ADD_DIRS
END

if [ "$KO_ALLOW_ALL" = true ]; then
  set -- "$@" --force
elif [ "$KO_ACCESS" != edit ]; then
  set -- "$@" --mode=ask
fi

case $prompt in
  -*) set -- "$@" -- ;;
  *[[:space:]]*) ;;
  # One word, such as "update", could pass for one of its commands.
  *) prompt="$prompt " ;;
esac
exec "$program" "$@" "$prompt"
