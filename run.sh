#!/usr/bin/env bash
# The recipe: from a corpus to a table of word error rates, one row for each front end.
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

# shellcheck source=local/options.sh
. "$root/local/options.sh" # gives workdir, options, stop_stage, `due` and `stage_number`
"$root/local/setup.sh"
# shellcheck source=path.sh
. "$root/path.sh"
# shellcheck source=local/memory.sh
. "$root/local/memory.sh"

mkdir -p -- "$workdir/exp"
exec 9>>"$workdir/exp/.lock" # `begin` locks it, and it stays locked until this script ends
answer=$(chime5 stage begin "${options[@]}" 3>&1 >&2)
{ read -r segments && read -r recogniser; } <<<"$answer"
if [[ $segments != reference ]] && ((stop_stage >= $(stage_number score))); then
  "$root/local/setup.sh" meeting
  chime5 stage scorer "${options[@]}"
fi
if [[ $recogniser == hf:* ]] && ((stop_stage >= $(stage_number decode))); then
  "$root/local/setup.sh" hf
  chime5 stage recogniser "${options[@]}"
fi

if due corpus; then
  chime5 stage corpus "${options[@]}"
fi

if due prepare; then
  chime5 stage prepare "${options[@]}"
fi

if due enhance; then
  chime5 stage enhance "${options[@]}"
fi

if [[ $recogniser == kaldi ]]; then
  for training in lang gmm tdnn retrain; do
    if due "$training"; then
      chime5 stage "$training" "${options[@]}"
    fi
  done
fi

if due decode; then
  chime5 stage decode "${options[@]}"
fi

if due score; then
  chime5 stage score "${options[@]}"
fi
