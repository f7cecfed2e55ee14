"""Write a data directory with some of the utterances."""

import logging
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import Replacing, Seeded, input_file, option
from svtool.paths import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SubsetOptions(Seeded, Replacing):
    """Options of `subset-data`."""

    subset: PathLike | None = input_file("Keep the utterances that this list names.", "LIST")
    speaker_list: PathLike | None = input_file("Keep the speakers that this list names.", "LIST")
    gender: str | None = option(None, "Keep one gender, by spk2gender.", choices=("m", "f"))
    speakers: int | None = option(None, "Keep so many speakers, drawn at random.", low=1)
    per_speaker: int | None = option(
        None, "Keep so many utterances of each, drawn at random.", low=1
    )
    invert: bool = option(False, "Write the utterances that would have been left out.")
    first_seconds: float | None = option(
        None, "Cut each utterance to its first so many seconds.", low=0.1
    )

    def check_effects(self) -> None:
        if not self.speakers and not self.per_speaker:
            self.refuse(["seed"], "nothing is drawn at random")


@command(
    usage="DATA OUT",
    writes="out",
    example="data/train data/held-out --speakers 40",
)
def subset_data(data: PathLike, out: PathLike, options: SubsetOptions = SubsetOptions()) -> None:
    """Writes a data directory with some of the utterances. Commands are copied, not run.

    Args:
        data: A data directory, or a folder of audio.
        out: The data directory to write.
        options: Which utterances to keep. The lists and the gender apply before the random draws.
    """
    from svtool.corpus import selection
    from svtool.corpus.data import read_data
    from svtool.corpus.writing import write_data
    from svtool.pipeline.subsets import subset_rows

    utterances = read_data(data, allow_commands=True)
    kept = utterances
    if options.subset:
        rows = subset_rows(options.subset, [u.id for u in utterances], data)
        kept = [utterances[row] for row in rows]
    if options.gender:
        kept = selection.of_gender(kept, options.gender, data)
    if options.speaker_list:
        speakers = sorted({u.speaker for u in utterances})
        listed = {speakers[row] for row in subset_rows(options.speaker_list, speakers, data)}
        kept = [u for u in kept if u.speaker in listed]
    if options.speakers:
        kept = selection.draw_speakers(kept, options.speakers, options.seed)
    if options.per_speaker:
        kept = selection.draw_per_speaker(kept, options.per_speaker, options.seed)
    if options.invert:
        chosen_ids = {u.id for u in kept}
        kept = [u for u in utterances if u.id not in chosen_ids]
    if options.first_seconds:
        kept = selection.first_seconds(kept, options.first_seconds)
    write_data(out, "subset-data", kept)
    log.info("Kept %s of %s utterances.", f"{len(kept):,}", f"{len(utterances):,}")
