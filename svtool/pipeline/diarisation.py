"""Diarising a file or every recording of a data directory."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from svtool.corpus.channels import EACH
from svtool.corpus.data import Utterance
from svtool.corpus.signal import Signal
from svtool.corpus.specifiers import parse_specifier
from svtool.corpus.turns import Turn, rttm_word
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.pipeline.audio_reader import AudioReader
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import chosen_utterances, with_raw_format
from svtool.pipeline.running import refuse_overwrite
from svtool.system.diarising import Diarisation, diarise, enrolled_names
from svtool.system.model import System
from svtool.system.options import Identifying
from svtool.system.recordings import place_of
from svtool.system.search import Search


@dataclass(frozen=True)
class Naming:
    """A gallery, and how to search it."""

    search: Search
    options: Identifying


def _one_file(text: PathLike, options: AudioReading, output: PathLike) -> Utterance:
    options.refuse(["subset", "max_skipped"], f"{text} is no data directory")
    selection = parse_specifier(text)
    if selection.spans is not None and len(selection.spans) > 1:
        raise SvtoolError(f"{text}: a whole recording is diarised, or one span of it.")
    if selection.channel == EACH:
        raise SvtoolError(f"{text}: for every channel, pass --channel each.")
    refuse_overwrite(output, [selection.file])
    utterance = Utterance(Path(selection.file).stem, "", place_of(selection))
    return with_raw_format([utterance], options)[0]


def _require_distinct_words(names: Collection[str], what: str) -> None:
    words = Counter(map(rttm_word, names))
    if alike := [name for name in names if words[rttm_word(name)] > 1]:
        raise SvtoolError(f"RTTM has no spaces, so these {what} would be one: {examples(alike)}.")


def _anonymous_names(naming: Naming | None) -> Iterator[str]:
    if not naming:
        return (f"speaker{number}" for number in count(1))
    taken = set(naming.search.names)
    return (name for number in count(1) if (name := f"unknown{number}") not in taken)


def diarised_turns(
    system: System,
    source: PathLike,
    output: PathLike,
    speakers: int | None,
    naming: Naming | None,
    options: AudioReading,
) -> tuple[list[Turn], dict[str, str]]:
    """The turns of a file or of DATA, and why any recording was skipped.

    Times count from the start of a file, or of an utterance of DATA.
    """
    is_data = Path(source).is_dir()
    utterances: Sequence[Utterance] = (
        chosen_utterances(source, options, output)
        if is_data
        else [_one_file(source, options, output)]
    )
    ids = {utterance.id for utterance in utterances}
    _require_distinct_words(ids, "recordings")
    if naming:
        _require_distinct_words(naming.search.names, "speakers")

    def listen(
        utterance: Utterance, signal: Signal
    ) -> list[tuple[Utterance, Diarisation, dict[int, str]]]:
        found = diarise(system, signal, speakers)
        names = enrolled_names(naming.search, signal, found, naming.options) if naming else {}
        return [(utterance, found, names)]

    reader = AudioReader(system.listener.rate, options, source, len(utterances))
    turns: list[Turn] = []
    anonymous: dict[str, Iterator[str]] = {}  # by recording, whose channels share the numbers
    for utterance, found, names in reader.map(listen, utterances, "diarising"):
        # With --channel each, an id is a listed one and a side.
        recording = utterance.id if utterance.id in ids else utterance.id.rpartition("-")[0]
        unused = anonymous.setdefault(recording, _anonymous_names(naming))
        channel = utterance.audio.channel if isinstance(utterance.audio.channel, int) else None
        spans = found.spans + (0 if is_data else utterance.audio.start)
        for (start, end), number in zip(
            spans.round(3).tolist(), found.speakers.tolist(), strict=True
        ):
            if number not in names:
                names[number] = next(unused)
            turns.append(Turn(recording, names[number], start, end, channel))
    return turns, reader.skipped
