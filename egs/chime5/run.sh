#!/usr/bin/env bash
# The five tables of the NMF front-end submission to the CHiME-5 workshop, 2018, on the real corpus at full size.
# Usage: egs/chime5/run.sh --corpus DIR
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
[[ " $*" =~ \ (--corpus|--help|-h) ]] || { echo "error: give --corpus DIR, the CHiME-5 or 6 folder" >&2 && exit 2; }
exec "$root/run.sh" --config "$root/conf/chime5.yaml" "$@"
