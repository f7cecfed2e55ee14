"""The part of a file that a user names: `call.wav:2@10-42.5,1:05-1:30` or `talk.wav@talk.rttm:ann`."""

import logging
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svtool.arrays import Floats, runs_of
from svtool.corpus.channels import Channel, parse_channel
from svtool.corpus.data import speaker_name
from svtool.corpus.turns import Turn, is_rttm, read_audacity_labels, read_rttm, rttm_word
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

log = logging.getLogger(__name__)

TIME = r"(?:\d{1,6}(?::[0-5]\d){0,2}(?:\.\d*)?|\.\d+)"  # seconds, m:ss or h:mm:ss
SPAN = re.compile(rf"\s*({TIME})?\s*[-–]\s*({TIME})?\s*")
FILE_AND_CHANNEL = re.compile(r"(?P<file>.+):(?P<channel>\w+)", re.DOTALL)
SPEAKERS_NAMED = 10


@dataclass(frozen=True)
class Selection:
    """A file, and what to take of it.

    Attributes:
        spans: In seconds, in order and apart; the last may end at infinity: (spans, 2). None for all.
        label: The speaker whose turns the spans are, if a file of labels gave them.
    """

    file: str
    channel: Channel = None
    spans: Floats | None = None
    label: str | None = None


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def _covered(spans: Floats, times: Floats) -> np.ndarray:
    starts, ends = np.sort(spans, axis=0).T
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")


def _joined(spans: Floats, left_out: Floats = np.empty((0, 2))) -> Floats:
    """The times that lie in some span and in none of `left_out`, as spans in order and apart."""
    edges = np.unique(np.vstack([spans, left_out]))
    return edges[runs_of(_covered(spans, edges) & ~_covered(left_out, edges))]


def _typed_spans(text: str) -> Floats | None:
    matches = [SPAN.fullmatch(part) for part in text.split(",")]
    spans = [
        (_seconds(match[1] or "0"), _seconds(match[2]) if match[2] else math.inf)
        for match in matches
        if match
    ]
    return np.array(spans) if len(spans) == len(matches) else None


def _turns_in(labels: str, file: str) -> list[Turn]:
    """The turns that a file of labels gives for a recording."""
    if not is_rttm(labels):
        return read_audacity_labels(labels)
    turns = read_rttm(labels)
    ids = sorted({turn.recording for turn in turns})
    path = rttm_word(speaker_name(os.path.abspath(file)))
    names = path, os.path.splitext(path)[0]
    # A file id is a name or the end of a path. The longest that fits is the closest.
    fitting = [each for each in ids if any(name.endswith(f"/{each}") for name in names)]
    if not fitting and len(ids) > 1:
        raise SvtoolError(f"{labels} has no recording {Path(file).stem}, only {examples(ids)}.")
    if not fitting and ids:
        log.warning("%s is of a recording called %s. It is taken to be %s.", labels, ids[0], file)
    chosen = max(fitting or ids, key=len, default="")
    return [turn for turn in turns if turn.recording == chosen]


def _of_speaker(file: str, channel: Channel, labels: str, name: str | None) -> Selection:
    """A speaker's turns, less the times when somebody else speaks too."""
    turns = _turns_in(labels, file)
    if isinstance(channel, int):
        turns = [turn for turn in turns if turn.channel in (None, channel)]
    speakers = sorted({turn.speaker for turn in turns})
    if name is None and len(speakers) == 1:
        (name,) = speakers
    name = name and speaker_name(name)
    if name and name not in speakers:
        name = rttm_word(name)
    if name not in speakers:
        choice = examples((each or "one with no name" for each in speakers), SPEAKERS_NAMED)
        raise SvtoolError(
            f"Name a speaker of {labels}, as in {file}@{labels}:NAME. It has {choice or 'none'}."
        )
    own = [turn for turn in turns if turn.speaker == name]
    side, *other_sides = {turn.channel for turn in own}
    if other_sides:
        raise SvtoolError(f"{labels} has {name} on several channels. Name one, as in {file}:1@...")
    others = [turn for turn in turns if turn.speaker != name and turn.channel == side]
    spans = _joined(
        *(np.reshape([(t.start, t.end) for t in each], (-1, 2)) for each in (own, others))
    )
    if not len(spans):
        raise SvtoolError(f"In {labels}, {name} never speaks alone.")
    return Selection(file, channel if side is None else side, spans, name)


def _selection(file: str, channel: Channel, part: str) -> Selection:
    """`part` is what follows the `@`."""
    if (spans := _typed_spans(part)) is not None:
        if (spans[:, 1] <= spans[:, 0]).any():
            raise SvtoolError(f"{file}@{part}: a time span must end after it starts.")
        return Selection(file, channel, _joined(spans))
    if os.path.isfile(part):
        return _of_speaker(file, channel, part, None)
    for colon in re.finditer(":", part):
        if os.path.isfile(labels := part[: colon.start()]):
            return _of_speaker(file, channel, labels, part[colon.end() :])
    raise SvtoolError(
        f"{file}@{part}: after the @ come time spans, as in 10-42.5,1:05-1:30, or a file of labels "
        "that exists and a speaker, as in talk.rttm:ann."
    )


def parse_specifier(text: PathLike, channel: str | None = None) -> Selection:
    """What `FILE[:CHANNEL][@SPANS|@LABELS[:SPEAKER]]` names.

    The longest start that is a file's name is taken as it stands, so a `:` or an `@` in it does no
    harm. `channel` applies if the text names none.
    """
    text = os.fspath(text)
    ends = [len(text), *(sign.start() for sign in reversed(list(re.finditer("@", text))))]
    for end in ends:
        file, side = text[:end], channel
        if not os.path.exists(file) and (parts := FILE_AND_CHANNEL.fullmatch(file)):
            file, side = parts["file"], parts["channel"]
        if os.path.exists(file):
            if end == len(text):
                return Selection(file, parse_channel(side))
            return _selection(file, parse_channel(side), text[end + 1 :])
    return Selection(text, parse_channel(channel))
