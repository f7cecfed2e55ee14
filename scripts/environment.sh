# shellcheck shell=bash
# Sourced by the other scripts: installs svtool in .venv and puts that first on PATH.

set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# use_environment [EXTRA]: installs again only if pyproject.toml has changed.
use_environment() {
  local venv=$checkout/.venv python=${PYTHON:-python3}
  local installed=$venv/installed${1:+-$1}.toml
  if [[ ! -x $venv/bin/pip ]]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
      echo "Error: svtool needs Python 3.11 or later. Name one with PYTHON=..." >&2
      exit 1
    }
    "$python" -m venv "$venv"
  fi
  if ! cmp -s "$checkout/pyproject.toml" "$installed"; then
    echo "Installing svtool and its dependencies in $venv" >&2
    (cd "$checkout" && "$venv/bin/python" -m pip install --quiet --editable ".${1:+[$1]}")
    cp "$checkout/pyproject.toml" "$installed"
  fi
  PATH=$venv/bin:$PATH
}

# Finds Kaldi on PATH, or else installs conda-forge's build in KALDI_PREFIX. It goes last on PATH,
# because that build brings a Python of its own.
use_kaldi() {
  local prefix=${KALDI_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/svtool/kaldi} installer
  if command -v ivector-extract >/dev/null; then return; fi
  if [[ ! -x $prefix/bin/ivector-extract ]]; then
    installer=$(command -v micromamba mamba conda | head -n 1) || true
    if [[ -z $installer ]]; then
      echo "Error: put Kaldi's programs on PATH, or install micromamba, mamba or conda." >&2
      exit 1
    fi
    echo "Installing Kaldi in $prefix" >&2
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge 'kaldi=*=cpu*' >&2
  fi
  PATH=$PATH:$prefix/bin
}
