"""Speaker recognition with supervectors, i-vectors, MFA latent vectors and JFA."""

from svtool.errors import SvtoolError
from svtool.version import __version__

__all__ = ["SvtoolError", "__version__"]
