"""A whole front end: samples in, the normalised features of the voiced frames out."""

from collections.abc import Iterable

import numpy as np

from svtool.arrays import Floats
from svtool.errors import UnusableAudio
from svtool.frontend import normalise
from svtool.frontend.cepstra import Cepstra
from svtool.frontend.options import FrontendOptions
from svtool.frontend.voice import voiced_frames

MAPPED_BYTES = 33 << 20  # malloc maps a block this large, and can then grow it without a copy


def _with_room(buffer: Floats, rows: int) -> Floats:
    if rows > len(buffer) and buffer.nbytes >= MAPPED_BYTES:
        buffer.resize((rows, buffer.shape[1]), refcheck=False)
    elif rows > len(buffer):
        # Pages that are never written take no memory.
        least = MAPPED_BYTES // buffer[0].nbytes + 1 if len(buffer) else 0
        old, buffer = buffer, np.empty((max(rows, least), buffer.shape[1]), np.float32)
        buffer[: len(old)] = old
    return buffer


class Frontend:
    def __init__(self, options: FrontendOptions) -> None:
        self.options = options
        self.cepstra = Cepstra(options)
        self.filters = normalise.delta_filters(options.delta_order, options.delta_window)

    def __call__(self, blocks: Iterable[Floats]) -> Floats:
        """Features (voiced frames, dimension) of consecutive blocks of samples."""
        options = self.options
        # One buffer grows, is worked on in place and shrinks, so a long recording is never held twice.
        lead = options.cmn_window if options.cmn == "sliding" else 0
        features, energies, end = np.empty((0, options.dimension), np.float32), [], lead
        for cepstra, piece in self.cepstra(blocks):
            features = _with_room(features, end := end + len(cepstra))
            features[end - len(cepstra) : end, : options.num_ceps] = cepstra
            energies.append(piece)
        if not energies:
            raise UnusableAudio(f"shorter than one frame of {options.frame_length:g} ms")
        voiced = voiced_frames(np.concatenate(energies), self.cepstra.length, options)
        if not voiced.any():
            raise UnusableAudio("no voiced frame: it is silent")
        normalise.fill_deltas(features[lead:end], self.filters)
        if options.cmn == "sliding":
            normalise.normalise_sliding(
                features[lead:end], voiced, lead, options.norm_vars, features
            )
        else:
            normalise.keep_voiced(features, voiced)
        features.resize((np.count_nonzero(voiced), options.dimension), refcheck=False)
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
