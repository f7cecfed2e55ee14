"""Who speaks when, as RTTM files and Audacity's labels list it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from svtool.corpus import lists
from svtool.corpus.data import is_time_span, speaker_name
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.text import read_lines

RTTM_TYPES = re.compile(r"(SPEAKER|SPKR-INFO)\s")
RTTM_FIELDS = 8  # up to the speaker's name
# What diarisers call the speakers whom they count from 0 or 1 in each recording.
NUMBERED_SPEAKER = re.compile(r"(?:speaker|spk|unknown)[_-]?(\d+)", re.IGNORECASE)
FREQUENCY_LINE = "\\"  # starts the line that follows a label with a spectral selection


@dataclass(frozen=True)
class Turn:
    """A stretch of one speaker's speech. Its times are in seconds.

    Attributes:
        recording: RTTM's file id. Audacity's labels have none.
        channel: An index from 0, or None if the recording is taken as a whole.
        line: Of the file that listed it.
    """

    recording: str
    speaker: str
    start: float
    end: float
    channel: int | None = None
    line: int = 0


def rttm_word(text: str) -> str:
    """A name as one field. RTTM has no quotes, so white space becomes an underscore."""
    return re.sub(r"\s", "_", text)


def is_rttm(path: PathLike) -> bool:
    """Whether a text file starts as RTTM does."""
    _, first_line = next(read_lines(path), (0, ""))
    return bool(RTTM_TYPES.match(first_line)) and len(first_line.split()) >= RTTM_FIELDS


def _require_span(turn: Turn, path: PathLike) -> Turn:
    if not is_time_span(turn.start, turn.end):
        raise SvtoolError(f"{path}, line {turn.line}: its start and end are no time span.")
    return turn


def _rttm_turns(path: PathLike) -> Iterator[Turn]:
    for line, text in read_lines(path):
        fields = text.split()
        if fields[0] != "SPEAKER":
            continue
        if len(fields) < RTTM_FIELDS:
            raise SvtoolError(
                f"{path}, line {line}: a SPEAKER line has {RTTM_FIELDS} fields or more."
            )
        _, recording, channel, start_text, duration_text, _, _, speaker, *rest = fields
        if len(rest) > 2:
            raise SvtoolError(f"{path}, line {line}: too many fields. A name can hold no space.")
        start = lists.number(start_text, path, line)
        end = round(start + lists.number(duration_text, path, line), 6)
        # Most programs write 0 or 1 whatever the audio has.
        side = int(channel) - 1 if channel.isdecimal() and int(channel) > 1 else None
        if end != start:
            turn = Turn(speaker_name(recording), speaker_name(speaker), start, end, side, line)
            yield _require_span(turn, path)


def read_rttm(path: PathLike) -> list[Turn]:
    """Its turns. Channel 1 means the first only in a recording that has turns on another."""
    turns = list(_rttm_turns(path))
    with_sides = {turn.recording for turn in turns if turn.channel}
    return [replace(t, channel=t.channel or 0) if t.recording in with_sides else t for t in turns]


def read_audacity_labels(path: PathLike) -> list[Turn]:
    """The labels that mark a region, each with its text as the speaker."""
    turns = []
    for line, text in read_lines(path):
        if text.startswith(FREQUENCY_LINE):
            continue
        fields = text.split(maxsplit=2)
        if len(fields) < 2:
            raise SvtoolError(f"{path}, line {line}: expected `start end label`, or RTTM.")
        start, end = (lists.number(field, path, line) for field in fields[:2])
        if end != start:
            speaker = speaker_name(fields[2]) if fields[2:] else ""
            turns.append(_require_span(Turn("", speaker, start, end, line=line), path))
    return turns


def are_numbered_in_each_recording(turns: Iterable[Turn]) -> bool:
    """Whether names such as `speaker1` start again in each of several recordings."""
    numbers = defaultdict(set)
    for turn in turns:
        if match := NUMBERED_SPEAKER.fullmatch(turn.speaker):
            numbers[turn.recording].add(int(match[1]))
    starts = {min(each) for each in numbers.values()}
    return len(numbers) > 1 and max(starts) <= 1


def format_rttm(turns: Sequence[Turn]) -> str:
    """The text of an RTTM file."""
    return "".join(
        f"SPEAKER {rttm_word(turn.recording)} {(turn.channel or 0) + 1} {turn.start:.3f} "
        f"{turn.end - turn.start:.3f} <NA> <NA> {rttm_word(turn.speaker)} <NA> <NA>\n"
        for turn in turns
    )
