#!/bin/sh
# Runs one call through Codex. docs/agent-harnesses.md describes the KO_* variables.
set -eu

if ! command -v codex >/dev/null 2>&1; then
  echo 'Codex is not installed, or not on your PATH. Install it with "npm install -g @openai/codex", then run "codex login".' >&2
  exit 127
fi

set -- exec --json --skip-git-repo-check
[ -z "$KO_MODEL" ] || set -- "$@" "--model=$KO_MODEL"
# --ignore-user-config would drop the user's MCP servers too, but also the provider that they sign in to.
[ -z "$KO_ISOLATED" ] || set -- "$@" --config project_doc_max_bytes=0 --config features.hooks=false --config 'notify=[]'

if [ "$KO_ALLOW_ALL" = true ]; then
  set -- "$@" --dangerously-bypass-approvals-and-sandbox
else
  # An approval would let a command out of the sandbox, and the user's settings can give them unasked.
  set -- "$@" --config approval_policy=never
  profile=harness-read base=:read-only sandbox=read-only
  case $KO_ACCESS in
    edit)
      profile=harness-edit base=:workspace sandbox=workspace-write
      while IFS= read -r folder; do
        [ -z "$folder" ] || set -- "$@" "--add-dir=$folder"
      done <<END
$KO_ADD_DIRS
END
      ;;
    none)
      [ -n "$KO_MESSAGE_FILE" ] || set -- "$@" --ephemeral
      set -- "$@" --config features.shell_tool=false --config web_search=disabled \
        --config features.view_image=false --config features.multi_agent=false
      ;;
  esac

  # Its own sandbox cannot start inside ours, which keeps the folders read-only for a call that may not edit.
  # Otherwise, a command that the user's rules allow runs outside the sandbox, unless the sandbox denies reading some path.
  # So this profile denies one, and the user's "forbidden" rules still hold. Before 0.140 all the rules must go.
  case ${KO_SANDBOXED:-$(codex --version </dev/null 2>/dev/null)} in
    true) set -- "$@" --sandbox danger-full-access ;;
    *' 0.'?.* | *' 0.'??.* | *' 0.1'[0-3]?.*)
      if ! codex exec --help </dev/null 2>/dev/null | grep -q -e --ignore-rules; then
        echo 'This Codex is too old to be kept in its sandbox. Upgrade it with "npm install -g @openai/codex".' >&2
        exit 127
      fi
      set -- "$@" --sandbox "$sandbox" --ignore-rules
      ;;
    *)
      set -- "$@" --config "default_permissions=\"$profile\"" \
        --config "permissions.$profile={extends=\"$base\",filesystem={\"/nonexistent/open-harness\"=\"deny\"}}"
      ;;
  esac
fi

prompt=$KO_PROMPT_FILE
if [ "$KO_SESSION_PROGRAM" = codex ] && { echo continuing >&"$KO_CHANNEL_FD"; } 2>/dev/null; then
  # A fork leaves the session as it is, for other calls to continue.
  set -- "$@" fork -- "$KO_SESSION_ID"
  prompt=$KO_MESSAGE_FILE
fi

# Its own setting for a system prompt would displace the user's.
{
  [ -z "$KO_SYSTEM_PROMPT" ] || printf '%s\n\n' "$KO_SYSTEM_PROMPT"
  cat "$prompt"
} | codex "$@" -
