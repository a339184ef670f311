#!/usr/bin/env bash
# Checks how a real model routes requests with the plugin loaded. It uses your Claude Code login and costs money,
# so it runs only with --live. Further flags go to claude, as in: test-intent-detection.sh --live --model haiku
set -euo pipefail

if (($# == 0)); then
  echo 'SKIPPED: intent detection needs a real model. Pass --live to run it with your Claude Code login.'
  exit 0
elif [[ $1 != --live ]]; then
  echo 'Usage: test-intent-detection.sh [--live [CLAUDE_FLAG...]]' >&2
  exit 2
fi
shift

for program in claude jq; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is not installed, or not on your PATH. Install it and try again." >&2
    exit 2
  fi
done

# shellcheck source-path=SCRIPTDIR source=test-helpers.sh
source "$(dirname -- "$0")/test-helpers.sh"
unset HARNESS_PROCESS_TREE

stage='defin|research|plan|execut|verif'
question='Before I proceed - are you looking to \**understand/analyze\** this, or do you want to \**make changes\**\?'

cd "$SCRATCH"
echo 'export const total = (prices) => prices.reduce((sum, price) => sum + price);' >cart.js

while read -r intent prompt <&3; do
  if ! messages=$(run_claude "$prompt" "$@"); then
    fail "$prompt" "Claude Code gave no answer. $(reply_of "$messages")"
    break
  fi
  skills=$(skills_invoked "$messages")
  reply=$(reply_of "$messages")
  case $intent in
    write)
      assert_contains "$skills" 'harness:defining' "\"$prompt\" invokes harness:defining"
      ;;
    read)
      assert_not_contains "$skills" "$stage" "\"$prompt\" starts no stage"
      assert_contains "$reply" '[[:alpha:]]' "\"$prompt\" is answered"
      assert_not_contains "$reply" "$question" "\"$prompt\" gets no clarifying question"
      ;;
    ambiguous)
      assert_not_contains "$skills" "$stage" "\"$prompt\" starts no stage"
      assert_contains "$reply" "$question" "\"$prompt\" gets the clarifying question"
      ;;
  esac
done 3<<'CASES'
write Add a discount option to cart.js
write Could you fix the crash on an empty cart?
write Review cart.js and fix any bugs
read What does cart.js do?
read Hello
read Review cart.js, but don't change anything
ambiguous Review cart.js
ambiguous Take a look at the total function
ambiguous Can you help me with the cart?
CASES

finish
