#!/usr/bin/env bash
# The recipe: from a corpus to a table of word error rates, one row for each front end.
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

# shellcheck source=local/options.sh
. "$root/local/options.sh" # sets stage, stop_stage, workdir and options; prints --help
"$root/local/setup.sh"
# shellcheck source=path.sh
. "$root/path.sh"

mkdir -p -- "$workdir/exp"
exec 9>>"$workdir/exp/.lock" # `begin` locks it, and it stays locked until this script ends
recogniser=$(chime5 stage begin "${options[@]}" 3>&1 >&2)
if [[ $recogniser == hf:* ]] && ((stop_stage >= 7)); then
  "$root/local/setup.sh" hf
  chime5 stage recogniser "${options[@]}"
fi

due() { ((stage <= $1 && $1 <= stop_stage)) && echo "== stage $1: $2"; }

if due 0 "check or simulate the corpus"; then
  chime5 stage corpus "${options[@]}"
fi

if due 1 "manifests and data dirs"; then
  chime5 stage prepare "${options[@]}"
fi

if due 2 "enhance the test sets"; then
  chime5 stage enhance "${options[@]}"
fi

if [[ $recogniser == kaldi ]]; then
  if due 3 "lexicon and language model"; then
    chime5 stage lang "${options[@]}"
  fi

  if due 4 "baseline GMM-HMM"; then
    chime5 stage gmm "${options[@]}"
  fi

  if due 5 "baseline TDNN, if the config declares one"; then
    chime5 stage tdnn "${options[@]}"
  fi

  if due 6 "enhance training audio, and retrain on it"; then
    chime5 stage retrain "${options[@]}"
  fi
fi

if due 7 "decode"; then
  chime5 stage decode "${options[@]}"
fi

if due 8 "score and report"; then
  chime5 stage score "${options[@]}"
fi
