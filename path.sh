# shellcheck shell=bash
# Usage: . ./path.sh (in bash or zsh). Puts chime5, its python and Kaldi's programs on PATH.
_chime5_bin=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)/.venv/bin
_chime5_python=$_chime5_bin/python
if [[ ! -x $_chime5_bin/chime5 ]]; then # not a checkout that is set up, so perhaps an installed package
  _chime5_bin='' _chime5_python=${CHIME5_PYTHON:-python3}
fi
if _chime5_tools=$("$_chime5_python" -P -c \
  'from steps_py.core.tools import bin_folders; print(*(f"{f}:" for f in bin_folders()), sep="")' 2>/dev/null); then
  export PATH=${_chime5_bin:+$_chime5_bin:}$_chime5_tools$PATH
else
  echo "path.sh: the recipe is not set up yet; run local/setup.sh first" >&2
fi
unset _chime5_bin _chime5_python _chime5_tools
