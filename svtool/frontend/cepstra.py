"""From samples to static cepstra and log energies, a block of frames at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from svtool.arrays import Floats, slices
from svtool.compute.kernels import kernel
from svtool.compute.threads import thread_map
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions

FULL_SCALE = 32768.0  # Kaldi measures samples as 16-bit integers
ENERGY_FLOOR = float(np.finfo(np.float32).eps)
FRAMES_PER_BATCH = 1024  # fewer would fit the cache better, but threads would queue for the GIL


def window_function(name: str, length: int) -> Floats:
    if name == "povey":
        return np.hanning(length) ** 0.85
    shapes = {"hamming": np.hamming, "hanning": np.hanning, "blackman": np.blackman}
    return shapes[name](length) if name in shapes else np.ones(length)


def filter_bank(options: FrontendOptions, fft_size: int) -> Floats:
    """Weights from a power spectrum to bands: (fft_size / 2 + 1, bands)."""
    rate, low, high = options.sample_frequency, options.low_freq, options.top_frequency
    if options.filter_bank == "librosa":
        from librosa.filters import mel

        return mel(sr=rate, n_fft=fft_size, n_mels=options.num_mel_bins, fmin=low, fmax=high).T
    hertz = np.concatenate([[low, high], np.fft.rfftfreq(fft_size, 1 / rate)])
    scale = np.log1p(hertz / 700) if options.filter_bank == "kaldi" else hertz
    edges, width = np.linspace(scale[0], scale[1], options.num_mel_bins + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(scale[2:, None] - edges[1:-1]) / width)


def cepstral_transform(options: FrontendOptions) -> Floats:
    """The orthonormal DCT with the lifter, from natural-log bands: (bands, cepstra)."""
    bands, orders = options.num_mel_bins, np.arange(options.num_ceps)
    transform = np.sqrt(2 / bands) * np.cos(
        np.pi / bands * np.outer(np.arange(bands) + 0.5, orders)
    )
    transform[:, 0] /= np.sqrt(2)
    if lifter := options.cepstral_lifter:
        transform *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return transform * (10 / np.log(10) if options.filter_bank == "librosa" else 1)


@kernel
def _cut_frames(
    samples: Floats,
    shift: int,
    window: Floats,
    preemphasis: np.float32,
    remove_dc: bool,
    frames: Floats,
    energies: Floats,
) -> None:
    length = len(window)
    for t in range(len(energies)):
        frame, out = samples[t * shift : t * shift + length], frames[t]
        mean = energy = np.float32(0)
        if remove_dc:
            for i in range(length):
                mean += frame[i]
            mean /= np.float32(length)
        for i in range(length):
            energy += (frame[i] - mean) * (frame[i] - mean)
        energy *= np.float32(FULL_SCALE**2)
        energies[t] = np.log(energy if energy > ENERGY_FLOOR else np.float32(ENERGY_FLOOR))
        offset = mean - preemphasis * mean
        out[0] = (frame[0] - preemphasis * frame[0] - offset) * window[0]
        for i in range(length - 1):
            out[i + 1] = (frame[i + 1] - preemphasis * frame[i] - offset) * window[i + 1]
        padding = out[length:]
        for i in range(len(padding)):
            padding[i] = 0


@kernel
def _power(spectra: Floats, power: Floats) -> None:
    for i in range(len(power)):
        power[i] = spectra[2 * i] * spectra[2 * i] + spectra[2 * i + 1] * spectra[2 * i + 1]


class Cepstra:
    """The spectral half of a front end. Samples are float32 with a full scale of 1."""

    def __init__(self, options: FrontendOptions) -> None:
        self.options = options
        self.length = int(options.sample_frequency * options.frame_length / 1000)
        self.shift = int(options.sample_frequency * options.frame_shift / 1000)
        self.fft_size = 1 << (self.length - 1).bit_length()
        # NumPy's FFT stays in float32 only when it normalises; the window undoes the division.
        gain = self.fft_size * (1.0 if options.filter_bank == "librosa" else FULL_SCALE)
        self.window = (window_function(options.window_type, self.length) * gain).astype(np.float32)
        self.floor = 1e-10 if options.filter_bank == "librosa" else ENERGY_FLOOR
        self.bank = np.ascontiguousarray(filter_bank(options, self.fft_size), np.float32)
        self.transform = cepstral_transform(options).astype(np.float32)
        if not self.bank.any(axis=0).all():
            raise SvtoolError(
                f"--num-mel-bins {options.num_mel_bins} leaves a band with no frequency in it. "
                "Lower it, or raise --frame-length."
            )

    def __call__(self, blocks: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Cepstra (frames, cepstra) and log energies (frames,), in pieces, of consecutive blocks."""
        return thread_map(self._analyse, self._stretches(blocks))

    def _stretches(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Overlapping stretches of samples that each start on a frame and hold at least one."""
        if not self.options.snip_edges:
            blocks = self._reflected(iter(blocks))
        rest, skip = np.empty(0, np.float32), 0
        for block in blocks:
            samples = np.concatenate([rest, block]) if len(rest) else block[skip:]
            skip = max(0, skip - len(block))
            used = max(0, (len(samples) - self.length) // self.shift + 1) * self.shift
            if used:
                yield samples
            # A shift longer than the frame can jump past the end of the block.
            rest, skip = samples[used:], skip + max(0, used - len(samples))

    def _reflected(self, blocks: Iterator[Floats]) -> Iterator[Floats]:
        """Mirrors both ends as Kaldi does, so that frame t is centred on (t + 1/2) shifts."""
        current = np.empty(0, np.float32)
        while len(current) < self.length:
            if (block := next(blocks, None)) is None:
                return
            current = np.concatenate([current, block]) if len(current) else block
        total, lead = len(current), self.length // 2 - self.shift // 2
        # The ends are joined to the samples in one copy, when a recording is one block.
        pieces = [current[: max(lead, 0)][::-1], current[max(-lead, 0) :]]
        for block in blocks:
            joined = np.concatenate(pieces)
            yield joined[: -self.length]
            pieces, total = [joined[-self.length :], block], total + len(block)
        frames = (total + self.shift // 2) // self.shift
        missing = (frames - 1) * self.shift + self.length - lead - total
        ending = np.concatenate([piece[-self.length :] for piece in pieces])
        yield np.concatenate([*pieces, ending[::-1][: max(missing, 0)]])

    def _analyse(self, samples: Floats) -> tuple[Floats, Floats]:
        count = (len(samples) - self.length) // self.shift + 1
        batch = min(count, FRAMES_PER_BATCH)
        frames = np.empty((batch, self.fft_size), np.float32)
        spectra: np.ndarray = np.empty((batch, len(self.bank)), np.complex64)
        power = np.empty(spectra.shape, np.float32)
        bands = np.empty((count, self.bank.shape[1]), np.float32)
        energies = np.empty(count, np.float32)
        emphasis, remove_dc = self.options.preemphasis_coefficient, self.options.remove_dc_offset
        for rows in slices(count, batch):
            size, start = rows.stop - rows.start, samples[rows.start * self.shift :]
            _cut_frames(
                start,
                self.shift,
                self.window,
                np.float32(emphasis),
                remove_dc,
                frames,
                energies[rows],
            )
            np.fft.rfft(frames[:size], norm="forward", out=spectra[:size])
            _power(spectra.view(np.float32).reshape(-1), power[:size].reshape(-1))
            np.matmul(power[:size], self.bank, out=bands[rows])
        cepstra = np.log(np.maximum(bands, self.floor, out=bands), out=bands) @ self.transform
        if self.options.use_energy:
            cepstra[:, 0] = energies
        return cepstra, energies
