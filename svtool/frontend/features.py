"""A whole front end: samples in, the normalised features of the voiced frames out."""

from collections.abc import Iterable

from svtool.arrays import Floats
from svtool.errors import UnusableAudio
from svtool.frontend import normalise
from svtool.frontend.cepstra import Cepstra
from svtool.frontend.voice import voiced_frames
from svtool.options.frontend import FrontendOptions


class Frontend:
    def __init__(self, options: FrontendOptions) -> None:
        self.options = options
        self.cepstra = Cepstra(options)
        self.filters = normalise.delta_filters(options.delta_order, options.delta_window)

    def __call__(self, blocks: Iterable[Floats]) -> Floats:
        """Features (voiced frames, dimension) of consecutive blocks of samples."""
        options = self.options
        cepstra, energies = self.cepstra(blocks)
        if not len(cepstra):
            raise UnusableAudio(f"shorter than one frame of {options.frame_length:g} ms")
        voiced = voiced_frames(energies, self.cepstra.length, options)
        if not voiced.any():
            raise UnusableAudio("no voiced frame: it is silent")
        features = normalise.with_deltas(cepstra, self.filters)
        del cepstra
        if options.cmn == "sliding":
            window, scale = options.cmn_window, options.norm_vars
            return normalise.sliding_normalised(features, voiced, window, scale)
        features = features[voiced]
        if options.cmn == "utterance":
            normalise.normalise_utterance(features, options.norm_vars)
        elif options.cmn == "gain":
            normalise.normalise_utterance(features[:, :1], scale=False)
        elif options.cmn == "warp":
            normalise.warp(features, options.cmn_window)
        return features

    def seconds(self, features: Floats) -> float:
        """The net speech that these features stand for."""
        return len(features) * self.cepstra.shift / self.options.sample_frequency
