"""Speaker recognition with supervectors, i-vectors, MFA latent vectors and JFA.

`load` gives a trained system. `svtool.api` has a function for each command.
"""

import os
from typing import TYPE_CHECKING

from svtool.errors import SvtoolError
from svtool.version import __version__

if TYPE_CHECKING:
    from svtool.system.recogniser import Recogniser

__all__ = ["SvtoolError", "__version__", "load"]


def load(path: str | os.PathLike[str]) -> "Recogniser":
    """The system that `svtool train` or `svtool adapt` wrote to `path`."""
    from svtool.system.recogniser import Recogniser

    return Recogniser(path)
