"""Perturbed copies of the utterances that a command reads."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from svtool.arrays import Floats
from svtool.corpus import audio
from svtool.corpus.data import audio_files
from svtool.corpus.signal import Signal
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.augment import Augmenter, Copy
from svtool.frontend.options import ChannelSettings
from svtool.frontend.speech import cut
from svtool.paths import PathLike
from svtool.pipeline.options import Augmenting

NOISE_SECONDS = 20  # of each of the user's files
ROOM_SECONDS = 1.5
MOST_OWN_SOUNDS = 200  # drawn from a folder, which keeps them under 256 MB at 16 kHz


def _opening(path: Path, rate: int, seconds: float) -> Floats:
    """The first seconds of a file's first channel."""
    place = audio.Audio(str(path), channel=0)
    try:
        with audio.open_recording(place) as sound:
            span = replace(place, end=min(seconds, sound.frames / sound.samplerate))
            samples = np.concatenate(list(audio.read_blocks(sound, span, rate)))
        if not samples.any():
            raise UnusableAudio("it is silent")
    except UnusableAudio as reason:
        raise SvtoolError(f"Cannot use {path}: {reason}.") from reason
    return samples


def _own_sounds(folder: PathLike | None, rate: int, seconds: float, seed: int) -> list[Floats]:
    if folder is None:
        return []
    paths = list(audio_files(Path(folder)))
    if not paths:
        raise SvtoolError(f"{folder} holds no audio.")
    drawn = np.random.default_rng(seed).permutation(len(paths))[:MOST_OWN_SOUNDS]
    return [_opening(paths[index], rate, seconds) for index in drawn]


def augmenter_of(
    options: Augmenting, rate: int, settings: ChannelSettings = ChannelSettings()
) -> Augmenter:
    """For signals at `rate`, with the user's noises and rooms if the options name any."""
    noises = _own_sounds(options.noise_folder, rate, NOISE_SECONDS, options.seed)
    rooms = _own_sounds(options.rir_folder, rate, ROOM_SECONDS, options.seed)
    return Augmenter(rate, options.seed, noises, rooms, settings)


def perturbed(
    augmenter: Augmenter, signal: Signal, copies: Iterable[Copy]
) -> Iterator[tuple[Copy, Signal]]:
    """Each copy of the signal, with its samples."""
    rate = augmenter.rate

    def change(copy: Copy, blocks: Iterable[Floats]) -> Iterable[Floats]:
        if copy.span:
            blocks = cut(blocks, np.array([copy.span]), rate)
        return augmenter(audio.resampled(blocks, rate * copy.speed, rate), copy)

    original = signal.at(rate)
    for copy in copies:
        yield copy, original.through(partial(change, copy))
