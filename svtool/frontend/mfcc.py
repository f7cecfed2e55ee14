"""Mel-frequency cepstral coefficients, as Kaldi's compute-mfcc-feats gives them."""

import numpy as np

from svtool.arrays import Floats
from svtool.frontend.bands import LogBands
from svtool.frontend.options import CepstraOptions, FrontendOptions


def cepstral_transform(bands: int, options: CepstraOptions) -> Floats:
    """The orthonormal DCT, then the lifter: (bands, cepstra)."""
    orders = np.arange(options.num_ceps)
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, orders)
    transform = np.sqrt(2 / bands) * np.cos(angles)
    transform[:, 0] /= np.sqrt(2)
    lifter = options.cepstral_lifter
    if lifter:
        transform *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return transform


class Mfcc:
    """A `FeatureExtractor` of cepstra. The frame's log energy may replace the zeroth."""

    def __init__(self, options: FrontendOptions) -> None:
        self.dimension = options.num_ceps
        self.gain_columns = [slice(0, 1)]
        self._use_energy = options.use_energy
        self._bands = LogBands(options)
        transform = cepstral_transform(options.num_mel_bins, options) * self._bands.unit
        self._transform = transform.astype(np.float32)

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        bands, log_energies = self._bands(samples)
        cepstra = bands @ self._transform
        if self._use_energy:
            cepstra[:, 0] = log_energies
        return cepstra, log_energies
