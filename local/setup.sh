#!/usr/bin/env bash
# Usage: local/setup.sh [hf] [meeting] [test]
# Make .venv with the packages of requirements.txt, and those of local/requirements/NAME.txt for each
# NAME given. It does nothing when they are there, waits for another copy of itself, and survives a kill.
#   PYTHON               the interpreter to use; by default that of .python-version, or else a newer one
#   CHIME5_TORCH_INDEX   where PyTorch's CPU build comes from; empty for pip's usual index

if [[ ${BASH_SOURCE[0]} != "$0" ]]; then # sourced: leave the caller's options and variables alone
  bash "${BASH_SOURCE[0]}"
  return
fi
set -euo pipefail
CDPATH='' cd -- "$(dirname -- "$0")/.."
[[ -f requirements.txt ]] || exit 0 # an installed package has its dependencies already

state=.venv/.setup
wanted=$(<.python-version)
lists=(requirements.txt)

say() { echo "setup: $*" >&2; }
die() { say "$@" && exit 1; }
pip() { .venv/bin/python -m pip --disable-pip-version-check "$@"; }
pip_install() { pip install -qq --no-compile "$@" >&2; }
is_installed() { [[ -x .venv/bin/python ]] && cmp -s "$1" "$state/${1##*/}"; }

is_new_enough() {
  "$1" -c 'import sys; sys.exit(sys.version_info < tuple(map(int, sys.argv[1].split("."))))' "$wanted" 2>/dev/null
}

find_python() {
  local name names=("python$wanted" python3 python)
  [[ -z ${PYTHON:-} ]] || names=("$PYTHON")
  for name in "${names[@]}"; do
    is_new_enough "$name" && echo "$name" && return
  done
  die "Python $wanted is needed (tried ${names[*]}); install it, or name it in \$PYTHON"
}

make_venv() {
  touch "$state/creating"
  rm -rf .venv/{bin,include,lib,lib64} "$state"/*.txt
  "$python" -m venv .venv >&2 || die "$python cannot make a virtual environment (on Debian: apt install python3-venv)"
  rm "$state/creating"
}

# PyPI's PyTorch for Linux brings several GB of CUDA libraries. A pip with its own sources is left to them.
install_cpu_torch() {
  local index=${CHIME5_TORCH_INDEX-https://download.pytorch.org/whl/cpu}
  local probe='import sys, urllib.request as u; u.urlopen(sys.argv[1] + "/torch/", timeout=5)'
  [[ -n $index && $OSTYPE == linux* ]] && ! command -v nvidia-smi >/dev/null || return 0
  [[ -n ${CHIME5_TORCH_INDEX:-} || ! $(pip config list) =~ index-url|find-links ]] || return 0
  .venv/bin/python -c "$probe" "$index" 2>/dev/null &&
    pip_install --no-deps --index-url "$index" "$(grep '^torch==' requirements.txt)" && return
  say "PyTorch's CPU build is out of reach; taking pip's usual one, which may be several GB"
}

# The pinned PyTorch has no build for glibc before 2.28, for an Intel Mac, or for a Python newer than itself.
has_pinned_torch() {
  local version offered
  version=$(sed -n 's/^torch==//p' requirements.txt)
  compgen -G ".venv/lib/*/site-packages/torch-${version}[.+]*dist-info" >/dev/null && return
  if ! offered=$(pip index versions torch 2>/dev/null); then
    compgen -G ".venv/lib/*/site-packages/torch" >/dev/null || touch "$state/creating" # for another Python
    die "pip finds no PyTorch for $(.venv/bin/python -V) on $(uname -sm): check the network, or name another Python in \$PYTHON"
  fi
  [[ $offered =~ \ "$version"([,+[:space:]]|$) ]]
}

# Written here because pip's launchers break in a folder whose name has both a space and a $ or a quote.
link_package() {
  .venv/bin/python - <<'PYTHON'
import os, pathlib, sysconfig
packages = sysconfig.get_path("purelib")
pathlib.Path(packages, "chime5_recipe.pth").write_text(os.path.relpath(".", packages) + "\n")
PYTHON
  cat >"$state/chime5" <<'LAUNCHER'
#!/bin/sh
''':'
exec "$(dirname -- "$0")/python" "$0" "$@"
'''
from steps_py.cli.main import main

raise SystemExit(main())
LAUNCHER
  chmod +x "$state/chime5"
  mv "$state/chime5" .venv/bin/chime5
}

# Python usually keeps what it compiles. Some packages hold files that do not compile.
compile_packages() {
  local seldom_used='/tests/|/transformers/models/(?!auto|parakeet|wav2vec2|whisper)'
  .venv/bin/python -W ignore -m compileall -qq -j0 -x "$seldom_used" steps_py .venv/lib >&2 || true
}

install() {
  say "installing the packages of $1 into .venv; this may take a few minutes"
  rm -f "$state/${1##*/}"
  # pip writes INSTALLER after a package's files. Without it, a killed pip left half a package: forget that.
  find .venv/lib/*/site-packages -maxdepth 1 -name '*.dist-info' ! -exec test -f '{}/INSTALLER' \; \
    -exec rm -r {} +
  [[ $1 != requirements.txt ]] || install_cpu_torch
  local options=(--constraint requirements.txt --requirement "$1")
  if ! has_pinned_torch; then
    say "the tested PyTorch has no build for this system; taking the newest packages that have one"
    sed 's/==.*//' "$1" >"$state/unpinned"
    options=(--prefer-binary --requirement "$state/unpinned")
  fi
  local hint=''
  [[ $1 != */meeting.txt ]] || hint=" (meeteval needs a C++ compiler and Python's headers)"
  if [[ $(.venv/bin/python -V) != "Python $wanted."* ]]; then
    hint=" (the tested Python is $wanted: name one in \$PYTHON)"
    compgen -G ".venv/lib/*/site-packages/torch" >/dev/null || touch "$state/creating"
  fi
  pip_install "${options[@]}" || die "pip could not install $1$hint; run this again once that is put right"
  rm -f "$state/creating"
  link_package
  [[ -z ${PYTHONDONTWRITEBYTECODE:-} ]] || compile_packages
  cp "$1" "$state"
}

for name in "$@"; do
  [[ -f local/requirements/$name.txt ]] || die "unknown group '$name'; valid: hf, meeting, test"
  lists+=("local/requirements/$name.txt")
done
for list in "${lists[@]}"; do
  is_installed "$list" && continue
  python=$(find_python)
  mkdir -p "$state"
  exec 9>"$state/lock" # held until this script and its pip have ended, however they end
  "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
  if [[ -e $state/creating ]] || ! is_new_enough .venv/bin/python; then make_venv; fi
  is_installed "$list" || install "$list"
done
