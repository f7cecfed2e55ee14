"""Noticing that a recording which should hold one voice holds several."""

from collections.abc import Callable
from functools import partial

import numpy as np

from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio, examples
from svtool.system.listener import Heard, in_band
from svtool.system.model import System
from svtool.system.options import TELEPHONE, WIDE
from svtool.system.voice_grouping import LEAST_VOICE_SECONDS, VoiceJudge, group_by_voice
from svtool.system.windows import embed_windows

LEAST_SHIFT = 0.75  # of the windows, in seconds; it need not know where a turn starts
MOST_WINDOWS = 600
WAYS_TO_CHOOSE = (
    "Name one speaker's time spans, as in FILE@0:05-0:40,1:10-1:30; or run `svtool diarise` and name "
    "a speaker, as in FILE@OUT.rttm:speaker1. If it is one voice after all, pass --one-speaker"
)

# Takes a recording's speech and what was heard of it, and raises `UnusableAudio` at several voices.
VoiceCheck = Callable[[Signal, Heard], None]


def require_one_voice(judge: VoiceJudge, speech: Signal, heard: Heard) -> None:
    """A `VoiceCheck`, once it has its judge."""
    seconds = sum(map(len, speech.blocks())) / speech.rate
    if seconds < 2 * LEAST_VOICE_SECONDS:
        return
    windows = embed_windows(judge.fusion, speech, seconds, max(LEAST_SHIFT, seconds / MOST_WINDOWS))
    counts = np.bincount(group_by_voice(judge, windows, heard.quality))
    if len(counts) > 1:
        lengths = examples((f"{seconds * count / len(windows):.0f} s" for count in counts), most=6)
        raise UnusableAudio(
            f"it holds several voices ({len(counts)} speakers, of about {lengths}). {WAYS_TO_CHOOSE}"
        )


def _require_one_voice_by(system: System, speech: Signal, heard: Heard) -> None:
    band = WIDE if heard.wide else TELEPHONE
    require_one_voice(VoiceJudge.of_branch(system.branches[band]), in_band(speech, band), heard)


def voice_check_of(system: System) -> VoiceCheck:
    """Listens with the branch of each recording's own band."""
    return partial(_require_one_voice_by, system)
