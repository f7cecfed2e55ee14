"""Add, replace or remove speakers in a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading


@dataclass(frozen=True, kw_only=True)
class EnrolOptions(AudioReading):
    """Options of `enrol`."""

    speaker: str | None = option(
        None, "Whose the recordings are. Default: the labels of a DATA folder.", metavar="NAME"
    )
    replace: bool = option(False, "Drop these speakers' earlier recordings.")
    remove: tuple[str, ...] = option((), "A speaker to remove; may be repeated.", metavar="NAME")

    def check(self) -> None:
        if self.speaker is not None and (
            not self.speaker.strip() or not self.speaker.isprintable()
        ):
            raise SvtoolError("--speaker needs a name that can be printed.")


@command(
    usage="SYSTEM.h5 [AUDIO|DATA]... GALLERY.h5",
    writes="gallery",
    example="system.h5 first.wav second.wav gallery.h5 --speaker s01",
)
def enrol(
    system: PathLike,
    recordings: Sequence[PathLike],
    gallery: PathLike,
    options: EnrolOptions = EnrolOptions(),
) -> dict[str, Any]:
    """Adds, replaces or removes speakers in a gallery.

    Args:
        system: From `train` or `adapt`.
        recordings: Audio files of --speaker, or labelled data directories.
        gallery: The archive to change, which is made if it does not exist.

    Returns:
        Who was enrolled and removed, everyone who is in the gallery, and a warning for each of the
        enrolled speakers' recordings that disagrees with the others.
    """
    from svtool.pipeline.enrolment import disagreements, recordings_to_enrol
    from svtool.system.gallery import Gallery, locked
    from svtool.system.recogniser import Recogniser

    recogniser = Recogniser(system)
    if not Path(gallery).exists() and not recordings:
        raise SvtoolError(f"{gallery} does not exist, and no recording was given to start it.")
    new = [
        recordings_to_enrol(recogniser, source, options.speaker, options) for source in recordings
    ]
    enrolled = {speaker for part in new for speaker in part.speakers}
    dropped = set(options.remove) | (enrolled if options.replace else set())
    with locked(gallery):
        earlier = [Gallery.read(gallery, recogniser.file)] if Path(gallery).exists() else []
        unknown = set(options.remove).difference(*(part.speakers for part in earlier))
        if unknown:
            raise SvtoolError(f"{gallery} has no speaker {examples(sorted(unknown))}.")
        whole = Gallery.join([part.without(dropped) for part in earlier] + new)
        if recordings or options.remove:
            whole.write(gallery, recogniser.file)
    return {
        "enrolled": sorted(enrolled),
        "removed": sorted(options.remove),
        "speakers": whole.listing(),
        "warnings": disagreements(recogniser.system, whole, enrolled),
    }
