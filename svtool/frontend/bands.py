"""The log energy of each frame and of its frequency bands, as Kaldi's features compute them."""

import numpy as np

from svtool.arrays import Floats, Ints, slices
from svtool.compute.kernels import kernel
from svtool.errors import SvtoolError
from svtool.frontend.framing import frame_count
from svtool.frontend.options import BandOptions

FULL_SCALE = 32768.0  # Kaldi measures samples as 16-bit integers
ENERGY_FLOOR = float(np.finfo(np.float32).eps)
FRAMES_PER_BATCH = 1024  # fewer would fit the cache better, but threads would queue for the GIL


def window_function(name: str, length: int) -> Floats:
    """The window that --window-type names: (length,)."""
    if name == "povey":
        return np.hanning(length) ** 0.85
    if name == "rectangular":
        return np.ones(length)
    return {"hamming": np.hamming, "hanning": np.hanning, "blackman": np.blackman}[name](length)


def band_weights(options: BandOptions, fft_size: int) -> Floats:
    """Triangular weights from a power spectrum to bands: (fft_size / 2 + 1, bands)."""
    rate, low, high = options.sample_frequency, options.low_freq, options.top_frequency
    if options.filter_bank == "librosa":
        from librosa.filters import mel

        return mel(sr=rate, n_fft=fft_size, n_mels=options.num_mel_bins, fmin=low, fmax=high).T

    def on_scale(hertz: Floats) -> Floats:
        return np.log1p(hertz / 700) if options.filter_bank == "kaldi" else hertz

    lowest, highest = on_scale(np.array([low, high], float))
    edges, width = np.linspace(lowest, highest, options.num_mel_bins + 2, retstep=True)
    bins = on_scale(np.fft.rfftfreq(fft_size, 1 / rate))
    return np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / width)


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
    """Fills `frames` with windowed, zero-padded frames, and `energies` with their log energies."""
    length = len(window)
    for t in range(len(energies)):
        frame, out = samples[t * shift : t * shift + length], frames[t]
        mean = np.float32(0)
        energy = np.float32(0)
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
def _band_energies(
    spectra: Floats,
    weights: Floats,
    edges: Ints,
    floor: np.float32,
    start: int,
    stop: int,
    bands: Floats,
) -> None:
    """Fills the frames from `start` to `stop` of `bands`: (bands, frames).

    `spectra` has a row for each frequency, with each frame's real and imaginary part in turn. A
    band takes in only the few between its `edges`, so this does far less than a matrix product.
    """
    for band in range(len(bands)):
        energies = bands[band, start:stop]
        for t in range(len(energies)):
            energies[t] = 0
        for frequency in range(edges[band, 0], edges[band, 1]):
            weight, parts = weights[frequency, band], spectra[frequency]
            for t in range(len(energies)):
                real, imaginary = parts[2 * t], parts[2 * t + 1]
                energies[t] += weight * (real * real + imaginary * imaginary)
        for t in range(len(energies)):
            energies[t] = energies[t] if energies[t] > floor else floor


class LogBands:
    """The spectral analysis that MFCCs and filter-bank features share.

    Attributes:
        unit: Multiplies the natural log of a band to give the unit of its filter bank, which is
            the decibel for librosa's.
    """

    def __init__(self, options: BandOptions) -> None:
        self._options = options
        self._fft_size = 1 << (options.frame_samples - 1).bit_length()
        if options.filter_bank == "librosa":
            full_scale, self._floor, self.unit = 1.0, 1e-10, 10 / np.log(10)
        else:
            full_scale, self._floor, self.unit = options.full_scale, ENERGY_FLOOR, 1.0
        # NumPy's FFT stays in float32 only when it normalises; the window undoes the division.
        window = window_function(options.window_type, options.frame_samples)
        self._window = (window * (self._fft_size * full_scale)).astype(np.float32)
        self._weights = np.ascontiguousarray(band_weights(options, self._fft_size), np.float32)
        if not self._weights.any(axis=0).all():
            raise SvtoolError(
                f"--num-mel-bins {options.num_mel_bins} leaves a band with no frequency in it. "
                "Lower it, or raise --frame-length."
            )
        self._edges = np.array([np.flatnonzero(band)[[0, -1]] + [0, 1] for band in self._weights.T])

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        """Analyses every whole frame of some float32 samples, which have a full scale of 1.

        Returns:
            The natural log of each band's energy (frames, bands), and of the frame's (frames,).
        """
        options, shift = self._options, self._options.shift_samples
        count = frame_count(len(samples), options)
        batch = min(count, FRAMES_PER_BATCH)
        frames = np.empty((batch, self._fft_size), np.float32)
        # Rows a power of two apart would evict one another from the cache.
        spectra: np.ndarray = np.empty((len(self._weights), (batch + 8) | 8), np.complex64)
        bands = np.empty((options.num_mel_bins, count), np.float32)
        energies = np.empty(count, np.float32)
        for rows in slices(count, batch):
            size = rows.stop - rows.start
            _cut_frames(
                samples[rows.start * shift :],
                shift,
                self._window,
                np.float32(options.preemphasis_coefficient),
                options.remove_dc_offset,
                frames,
                energies[rows],
            )
            np.fft.rfft(frames[:size], norm="forward", out=spectra[:, :size].T)
            parts, floor = spectra.view(np.float32), np.float32(self._floor)
            _band_energies(parts, self._weights, self._edges, floor, rows.start, rows.stop, bands)
        return np.log(bands, out=bands).T, energies
