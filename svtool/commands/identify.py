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
    """Finds the gallery's speakers who best match a recording, or nobody.

    Args:
        system: The system that made the gallery, or one adapted from it.
        gallery: From `enrol`.
        questioned: A recording of one speaker.

    Returns:
        The fields of an `Identification`.
    """
    from svtool.system.recogniser import Recogniser

    return asdict(Recogniser(system).identify(gallery, questioned, options))
