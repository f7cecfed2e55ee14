"""The fingerprints of a front end and of an extractor, by which files are matched.

Format 1 hashed every option that it had. Any other option counts only where it differs from its
default, so adding one leaves the fingerprints of stored features, models and vectors as they are.
"""

from typing import Any

from svtool.archives.header import fingerprint
from svtool.frontend.options import FrontendOptions
from svtool.models.options import KindSettings
from svtool.options import Options

# These two are history, and never change.
FORMAT_1_FRONTEND = frozenset(
    """sample_frequency frame_length frame_shift snip_edges window_type preemphasis_coefficient
    remove_dc_offset filter_bank num_mel_bins low_freq high_freq num_ceps use_energy cepstral_lifter
    delta_order delta_window vad vad_range vad_energy_threshold vad_energy_mean_scale cmn cmn_window
    norm_vars""".split()  # noqa: SIM905
)
FORMAT_1_KIND = frozenset({"kind", "relevance", "beta", "adaptive", "add_mean", "count_offset"})


def _hashed_values(options: Options, always: frozenset[str]) -> dict[str, Any]:
    hashed = always.union(options.changed())
    return {name: value for name, value in options.record().items() if name in hashed}


def frontend_fingerprint(frontend: FrontendOptions) -> str:
    """What features of this front end, and all that is made from them, carry."""
    return fingerprint(_hashed_values(frontend, FORMAT_1_FRONTEND))


def extractor_fingerprint(model_fingerprint: str, kind: KindSettings) -> str:
    """What vectors of this kind from this model, and their back ends, carry."""
    return fingerprint(model_fingerprint, _hashed_values(kind, FORMAT_1_KIND))
