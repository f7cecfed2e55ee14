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
from svtool.system.options import OneSpeaker

MOST_LISTED = 50  # speakers


@dataclass(frozen=True, kw_only=True)
class EnrolOptions(OneSpeaker, AudioReading):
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


def _abridged(result: dict[str, Any]) -> dict[str, Any]:
    """After a change, a large gallery is counted. With no change, `enrol` is there to list it."""
    everyone = result["speakers"]
    if len(everyone) <= MOST_LISTED or not (result["enrolled"] or result["removed"]):
        return result
    enrolled = result["enrolled"]
    return result | {
        "enrolled": enrolled if len(enrolled) <= MOST_LISTED else len(enrolled),
        "speakers": len(everyone),
    }


@command(
    usage="SYSTEM.h5 [AUDIO|DATA]... GALLERY.h5",
    writes="gallery",
    makes="gallery",
    abridged=_abridged,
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
    from svtool.corpus.data import speaker_name
    from svtool.pipeline.enrolment import disagreements, recordings_to_enrol
    from svtool.pipeline.outputs import output_kind
    from svtool.system.gallery import Gallery, locked
    from svtool.system.recogniser import Recogniser

    recogniser = Recogniser(system)
    if not recordings:
        options.refuse(
            ["speaker", "replace", "subset", "channel", "one_speaker"], "no recording was given"
        )
        if not Path(gallery).exists():
            raise SvtoolError(f"{gallery} does not exist, and no recording was given to start it.")
    speaker = options.speaker and speaker_name(options.speaker)
    new = [recordings_to_enrol(recogniser, source, speaker, options) for source in recordings]
    enrolled = {name for part in new for name in part.speakers}
    removed = set(map(speaker_name, options.remove))
    dropped = removed | (enrolled if options.replace else set())
    with locked(gallery):
        is_gallery = output_kind("gallery").recognises(Path(gallery))
        starts_anew = recordings and not is_gallery  # there is nothing, or --force was given
        earlier = [] if starts_anew else [Gallery.read(gallery, recogniser.file)]
        unknown = removed.difference(*(part.speakers for part in earlier))
        if unknown:
            raise SvtoolError(f"{gallery} has no speaker {examples(sorted(unknown))}.")
        whole = Gallery.join([part.without(dropped) for part in earlier] + new, enrolled)
        if recordings or removed:
            whole.write(gallery, recogniser.file)
    return {
        "enrolled": sorted(enrolled),
        "removed": sorted(removed),
        "speakers": whole.listing(),
        "warnings": disagreements(recogniser.system, whole, enrolled),
    }
