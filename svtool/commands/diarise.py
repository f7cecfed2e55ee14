"""Find who speaks when, and write RTTM."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from svtool import limits
from svtool.commands.declaration import command
from svtool.options import input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading
from svtool.system.options import GalleryPrior, Identifying

MOST_LISTED = 50  # rows


@dataclass(frozen=True, kw_only=True)
class DiariseOptions(GalleryPrior, AudioReading):
    """Options of `diarise`."""

    speakers: int | None = option(
        None,
        "How many speak in each recording. Default: found from the audio.",
        low=1,
        high=limits.SPEAKERS_IN_A_RECORDING,
        metavar="N",
    )
    gallery: PathLike | None = input_file(
        "Give its speakers their names. Others stay anonymous.", "GALLERY.h5"
    )

    def check_effects(self) -> None:
        if not self.gallery:
            self.refuse(["p_known"], "there is no --gallery")


def _abridged(result: dict[str, Any]) -> dict[str, Any]:
    speakers = result["speakers"]
    return result if len(speakers) <= MOST_LISTED else result | {"speakers": len(speakers)}


@command(
    usage="SYSTEM.h5 AUDIO|DATA OUT.rttm",
    writes="rttm",
    makes="rttm",
    abridged=_abridged,
    example="system.h5 meeting.wav meeting.rttm --gallery gallery.h5",
)
def diarise(
    system: PathLike, audio: PathLike, rttm: PathLike, options: DiariseOptions = DiariseOptions()
) -> dict[str, Any]:
    """Writes each recording's turns. Where two people speak at once, one of them gets the time.

    Args:
        system: From `train` or `adapt`.
        audio: A file, which may name a channel and a span; or a data directory or folder.
        rttm: The file to write. Its file ids are those of the utterances, or the file's stem.

    Returns:
        Each speaker of each recording, with the number and the length of their turns.
    """
    from svtool.archives.origins import write_origin
    from svtool.corpus.turns import format_rttm
    from svtool.output import write_text
    from svtool.pipeline.diarisation import Naming, diarised_turns
    from svtool.pipeline.outputs import RTTM
    from svtool.system.recogniser import Recogniser

    recogniser, naming = Recogniser(system), None
    if options.gallery:
        search = recogniser.gallery(options.gallery).search(recogniser.system)
        naming = Naming(search, Identifying(p_known=options.p_known))
    turns, skipped = diarised_turns(
        recogniser.system, audio, rttm, options.speakers, naming, options
    )
    write_text(rttm, RTTM, format_rttm(turns))
    write_origin(rttm, recogniser.file.header.derive("rttm", options.record()))

    counts = Counter((turn.recording, turn.speaker) for turn in turns)
    seconds = dict.fromkeys(counts, 0.0)
    for turn in turns:
        seconds[turn.recording, turn.speaker] += turn.end - turn.start
    return {
        "recordings": len({turn.recording for turn in turns}),
        "speakers": [
            {
                "recording": recording,
                "speaker": speaker,
                "turns": count,
                "seconds": round(seconds[recording, speaker], 1),
            }
            for (recording, speaker), count in counts.items()
        ],
        "skipped": skipped,
    }
