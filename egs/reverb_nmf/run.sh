#!/usr/bin/env bash
# The R-NMF paper's experiment: its CD and SRMR tables and its figures, in exp/reverb_nmf. See --help.
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
"$root/local/setup.sh"
# shellcheck source=path.sh
. "$root/path.sh"
exec chime5 reverb-nmf "$@"
