"""Write a data directory with some of the utterances."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Seeded, input_file, option
from svtool.paths import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SubsetOptions(Seeded):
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


@command(
    usage="DATA OUT",
    writes="out",
    example="data/train data/held-out --speakers 40",
)
def subset_data(data: PathLike, out: PathLike, options: SubsetOptions = SubsetOptions()) -> None:
    """Writes a data directory with some of the utterances. Commands are copied, not run."""
    from svtool.corpus.data import read_data
    from svtool.corpus.writing import write_data
    from svtool.pipeline.data import _cut, _drawn
    from svtool.pipeline.subsets import subset_rows

    everyone = kept = read_data(data, allow_commands=True)
    if options.subset:
        kept = [kept[row] for row in subset_rows(options.subset, [u.id for u in kept], data)]
    if options.gender:
        if unknown := [u.speaker or u.id for u in kept if not u.gender]:
            raise SvtoolError(
                f"--gender needs spk2gender, and {data} has no gender for {unknown[0]}."
            )
        kept = [u for u in kept if u.gender == options.gender]
    if options.speaker_list:
        known = sorted({u.speaker for u in everyone})
        listed = {known[row] for row in subset_rows(options.speaker_list, known, data)}
        kept = [u for u in kept if u.speaker in listed]
    members = defaultdict(list)
    for u in kept:
        members[u.speaker].append(u.id)
    if (options.speakers or 0) > len(members):
        raise SvtoolError(
            f"--speakers {options.speakers} is more than the {len(members)} there are."
        )
    speakers = (
        _drawn(list(members), options.speakers, options.seed) if options.speakers else members
    )
    groups = [members[speaker] for speaker in speakers]
    ids = set().union(
        *(
            _drawn(g, options.per_speaker, options.seed) if options.per_speaker else g
            for g in groups
        )
    )
    kept = [u for u in everyone if (u.id in ids) != options.invert]
    if options.first_seconds:
        if commands := [u.id for u in kept if u.audio.command and u.audio.end is None]:
            raise SvtoolError(f"--first-seconds needs each length, and {commands[0]} is a command.")
        kept = [replace(u, audio=_cut(u.audio, options.first_seconds)) for u in kept]
    write_data(out, kept)
    log.info("Kept %s of %s utterances.", f"{len(kept):,}", f"{len(everyone):,}")
