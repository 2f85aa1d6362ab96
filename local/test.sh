#!/usr/bin/env bash
# Usage: local/test.sh [PYTEST OPTION]...
# Lint, imports, types and tests. It installs no system package: tests that need Chromium, ffmpeg, SCTK or Slurm may skip.
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "$0")/.."
unset PYTHONDONTWRITEBYTECODE # the tests start Python hundreds of times
local/setup.sh hf meeting test
. ./path.sh
. local/memory.sh

set -x
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/shellcheck --external-sources ./*.sh local/*.sh egs/*/*.sh .ci/run
python -c 'from importlinter.cli import lint_imports_command as check; check()' --no-cache
python -m mypy &
types=$!
# The workers fill the cores already, and threads that wait for a busy core spin.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
workers=$(($(getconf _NPROCESSORS_ONLN) + 1)) # one more than cores: tests also wait for disks, downloads and Slurm
python -m pytest --numprocesses="$workers" --maxprocesses=4 --dist=loadgroup --no-loadscope-reorder "$@"
wait "$types"
