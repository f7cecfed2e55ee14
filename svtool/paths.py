"""What a path is, and where the files that ship with svtool lie."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
# Holds recipes/ and conf/. A wheel carries them inside the package; in a checkout they lie beside it.
INSTALLED = _PACKAGE / "installed" if (_PACKAGE / "installed").is_dir() else _PACKAGE.parent
