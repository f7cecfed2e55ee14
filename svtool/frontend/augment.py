"""Perturbed copies of a recording, made in memory a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, signal

from svtool.arrays import Floats, keyed_random
from svtool.frontend import sounds
from svtool.frontend.options import ChannelSettings
from svtool.frontend.telephone import Telephone

# Copies take these speeds in turn. Another speed is another vocal tract, so another speaker.
SPEEDS = (1.0, 0.9, 1.1)
NOISES = 48
GREATEST_SNR_DB = 36


@dataclass(frozen=True)
class Copy:
    """A perturbed copy of an utterance.

    Attributes:
        channel: Names its random channel, which copies with the same name share. None for none.
        is_call: Whether it then goes through a telephone, whatever its channel.
        span: The start and end of the part that is copied, in seconds. None for the whole.
        is_harsh: Whether its channel is drawn from the harsh range.
    """

    id: str
    speaker: str
    speed: float = 1.0
    channel: str | None = None
    is_call: bool = False
    span: tuple[float, float] | None = None
    is_harsh: bool = False

    @classmethod
    def numbered(
        cls, utterance: str, speaker: str, number: int, speeds: Sequence[float] = SPEEDS
    ) -> "Copy":
        """The utterance's copy with this number, from 1, through a channel of its own."""
        name, speed = f"{utterance}#{number:02}", speeds[(number - 1) % len(speeds)]
        if speaker and speed != 1:
            speaker = f"{speaker}#speed{speed}"
        return cls(name, speaker, speed, channel=name)


def _filtered(blocks: Iterable[Floats], response: Floats) -> Iterator[Floats]:
    """Convolves by overlap-add, in transforms short enough to stay in the cache."""
    size = 1 << (4 * len(response)).bit_length()
    reach = len(response) - 1  # how far a piece rings on into the next
    step = size - reach
    spectrum = fft.rfft(response.astype(np.float32), size)
    tail = np.zeros(reach, np.float32)
    for block in blocks:
        if not len(block):
            continue
        rows = np.pad(block, (0, -len(block) % step)).reshape(-1, step)
        pieces = fft.irfft(fft.rfft(rows, size) * spectrum, size)
        pieces[1:, :reach] += pieces[:-1, step:]
        pieces[0, :reach] += tail
        whole = np.concatenate([pieces[:, :step].ravel(), pieces[-1, step:]])
        tail = whole[len(block) : len(block) + reach]
        yield whole[: len(block)]


def _noisy(blocks: Iterable[Floats], noise: Floats, snr_db: float, start: int) -> Iterator[Floats]:
    """Adds a loop of the noise, from its sample `start`, so far below the level of each block."""
    level = 10 ** (-snr_db / 20) / (noise.std() + 1e-12)
    for block in blocks:
        looped = np.resize(np.roll(noise, -start), len(block))
        start += len(block)
        yield block + looped * np.float32(level * np.sqrt(block @ block / max(len(block), 1)))


@dataclass(frozen=True)
class Augmenter:
    """Draws a microphone, a room, a noise and perhaps a telephone for each channel's name.

    Attributes:
        rate: Of the samples that it takes and gives.
        own_noises: The user's, which replace the synthetic ones.
        own_rooms: The user's impulse responses, which replace the synthetic ones.
        settings: The range of the channels.
        harsh_settings: That of the copies which are marked as harsh.
    """

    rate: int
    seed: int
    own_noises: Sequence[Floats] = ()
    own_rooms: Sequence[Floats] = ()
    settings: ChannelSettings = ChannelSettings()
    harsh_settings: ChannelSettings = ChannelSettings()

    @cached_property
    def _noises(self) -> Sequence[Floats]:
        if self.own_noises:
            return self.own_noises
        tunes = round(NOISES * self.settings.music_share)
        draws = [sounds.draw_music] * tunes + [sounds.draw_noise] * (NOISES - tunes)
        return [
            draw(keyed_random(self.seed, "noise", n), self.rate) for n, draw in enumerate(draws)
        ]

    def _response(self, rng: np.random.Generator, settings: ChannelSettings) -> Floats:
        """The impulse response of a microphone, perhaps in a room."""
        response = np.ones(1)
        if rng.random() < settings.room_chance:
            if self.own_rooms:
                response = self.own_rooms[int(rng.integers(len(self.own_rooms)))]
            else:
                response = sounds.draw_room(rng, self.rate, settings)
        sections = sounds.draw_equaliser(rng, self.rate, settings.equaliser_db)
        if rng.random() < settings.low_pass_chance:
            sections = np.vstack([sections, sounds.draw_low_pass(rng)])
        response = signal.sosfilt(sections, np.pad(response, (0, self.rate // 16)))
        return response / np.linalg.norm(response)

    def __call__(self, blocks: Iterable[Floats], copy: Copy) -> Iterable[Floats]:
        """The blocks through the copy's channel, which depends only on the seed and its name."""
        rng = keyed_random(self.seed, copy.channel or copy.id)
        settings = self.harsh_settings if copy.is_harsh else self.settings
        is_call = copy.is_call
        if copy.channel is not None:
            blocks = _filtered(blocks, self._response(rng, settings))
            if rng.random() < settings.noise_chance:
                noise = self._noises[int(rng.integers(len(self._noises)))]
                snr_db = rng.uniform(settings.least_snr_db, GREATEST_SNR_DB)
                # Copies that share a channel hear the same noise, but not the same moment of it.
                start = int(keyed_random(self.seed, "start", copy.id).integers(len(noise)))
                blocks = _noisy(blocks, noise, snr_db, start)
            is_call = is_call or rng.random() < settings.telephone_chance
        if is_call:
            telephone = Telephone.draw(rng)
            blocks = (telephone(block, self.rate) for block in blocks)
        return blocks
