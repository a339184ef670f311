#!/bin/sh
# OpenCode's shell. OpenCode does not ask about a line that names no program, such as "> file".
# So this runs only a line that the runner has allowed, and has written to a file in this folder.
for line; do :; done

for allowed in "${0%/*}"/allowed-*; do
  if printf '%s' "$line" | cmp -s - "$allowed"; then
    exec "$(command -v bash || echo /bin/sh)" -c "$line"
  fi
done
echo 'This command is not allowed.' >&2
exit 126
