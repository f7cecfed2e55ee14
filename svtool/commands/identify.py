"""Find a recording's speaker in a gallery, or nobody."""

from dataclasses import asdict
from typing import Any

from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.system.options import Identifying


@command(
    usage="SYSTEM.h5 GALLERY.h5 QUESTIONED.wav",
    example="system.h5 gallery.h5 call.wav:2",
)
def identify(
    system: PathLike, gallery: PathLike, questioned: PathLike, options: Identifying = Identifying()
) -> dict[str, Any]:
    """The gallery's speakers who best match a recording, or nobody."""
    from svtool.pipeline.decisions import _warn_of_narrow_band
    from svtool.system.recogniser import Recogniser

    result = Recogniser(system).identify(gallery, questioned, options)
    _warn_of_narrow_band([result.questioned])
    return asdict(result)
