"""Log filter-bank energies, as Kaldi's compute-fbank-feats gives them."""

import numpy as np

from svtool.arrays import Floats
from svtool.frontend.bands import LogBands
from svtool.frontend.options import FrontendOptions


class FilterBank:
    """A `FeatureExtractor` of each band's log energy. The frame's own may come before them."""

    def __init__(self, options: FrontendOptions) -> None:
        self._use_energy = options.use_energy
        self._bands = LogBands(options)
        if options.use_energy:
            self.dimension = 1 + options.num_mel_bins
            self.gain_columns = [slice(0, 1), slice(1, self.dimension)]
        else:
            self.dimension = options.num_mel_bins
            self.gain_columns = [slice(0, self.dimension)]

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        bands, log_energies = self._bands(samples)
        bands *= np.float32(self._bands.unit)
        if self._use_energy:
            return np.column_stack([log_energies, bands]), log_energies
        return bands, log_energies
