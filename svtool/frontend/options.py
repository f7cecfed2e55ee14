"""Options of the front end. Names are Kaldi's where they mean the same."""

from dataclasses import dataclass

from svtool import limits
from svtool.errors import SvtoolError
from svtool.options import Options, option


@dataclass(frozen=True, kw_only=True)
class FrontendOptions(Options):
    sample_frequency: int = option(
        16000, "Rate in Hz to which all audio is resampled.", low=2000, high=limits.SAMPLE_RATE
    )
    frame_length: float = option(25.0, "Frame length in ms.", low=2, high=500)
    frame_shift: float = option(10.0, "Frame shift in ms.", low=1, high=500)
    snip_edges: bool = option(True, "Keep only whole frames; else reflect the signal at its ends.")
    window_type: str = option(
        "povey", "Window.", choices=("povey", "hamming", "hanning", "blackman", "rectangular")
    )
    preemphasis_coefficient: float = option(0.97, "Pre-emphasis.", low=0, high=1)
    remove_dc_offset: bool = option(True, "Subtract each frame's mean.")
    filter_bank: str = option(
        "kaldi",
        "Kaldi's mel triangles, librosa's (Slaney's scale, in dB), or evenly spaced ones.",
        choices=("kaldi", "librosa", "linear"),
    )
    num_mel_bins: int = option(40, "Bands.", low=3, high=512)
    low_freq: float = option(20.0, "Lowest frequency in Hz.", low=0)
    high_freq: float = option(-400.0, "Highest frequency in Hz; up to 0, an offset from Nyquist.")
    num_ceps: int = option(20, "Cepstra, the zeroth included.", low=1)
    use_energy: bool = option(True, "Replace the zeroth cepstrum with the frame's log energy.")
    cepstral_lifter: float = option(22.0, "Liftering constant; 0 for none.", low=0)
    delta_order: int = option(2, "Orders of time derivative to append.", low=0, high=3)
    delta_window: int = option(2, "Frames on each side of a derivative.", low=1, high=20)
    vad: str = option(
        "relative",
        "Voice detection: by --vad-range, which ignores the gain; by Kaldi's threshold; or none.",
        choices=("relative", "kaldi", "none"),
    )
    vad_range: float = option(30.0, "Keep frames within this many dB of the loud ones.", low=1)
    vad_energy_threshold: float = option(5.5, "Constant term of Kaldi's log-energy threshold.")
    vad_energy_mean_scale: float = option(0.5, "Weight of the mean log energy in it.", low=0)
    cmn: str = option(
        "utterance",
        "Subtract the utterance's mean, a sliding mean, only the gain or nothing; or warp each "
        "feature to a Gaussian.",
        choices=("utterance", "sliding", "gain", "none", "warp"),
    )
    cmn_window: int = option(300, "Frames in the sliding or warping window.", low=2, high=100_000)
    norm_vars: bool = option(False, "With an utterance or sliding mean, normalise variances too.")

    @property
    def dimension(self) -> int:
        return self.num_ceps * (self.delta_order + 1)

    @property
    def top_frequency(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    def check(self) -> None:
        if self.num_ceps > self.num_mel_bins:
            raise SvtoolError(
                f"--num-ceps {self.num_ceps} needs as many bands; raise --num-mel-bins "
                f"({self.num_mel_bins}) or lower --num-ceps."
            )
        if not self.low_freq < self.top_frequency <= self.sample_frequency / 2:
            raise SvtoolError(
                f"--low-freq and --high-freq give {self.low_freq:g} to {self.top_frequency:g} Hz, "
                f"which is no band below half of --sample-frequency {self.sample_frequency}."
            )
        if self.norm_vars and self.cmn not in ("utterance", "sliding"):
            raise SvtoolError(f"--norm-vars needs --cmn utterance or sliding, not {self.cmn}.")
