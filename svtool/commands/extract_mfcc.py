"""Compute the features of each utterance's voiced frames."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions, KaldiOnlyOptions
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Augmenting, ShardedAudioReading


@dataclass(frozen=True, kw_only=True)
class MfccOptions(FrontendOptions, Augmenting, ShardedAudioReading, KaldiOnlyOptions):
    """Options of `extract-mfcc`."""

    augment: int = option(
        0,
        "Also write so many perturbed copies of each utterance: microphones, rooms, noise and "
        "telephones, and other speeds as new speakers.",
        low=0,
        high=99,
        metavar="N",
    )

    def check(self) -> None:
        if not self.augment and (self.noise_folder or self.rir_folder):
            raise SvtoolError("--noise-folder and --rir-folder are used only with --augment N.")

    def check_effects(self) -> None:
        if not self.augment:
            self.refuse(["seed"], "only --augment draws at random")


@command(
    usage="DATA FEATS.h5",
    writes="feats",
    makes="features",
    example="data/train exp/train.feats.h5 --cmn sliding",
)
def extract_mfcc(data: PathLike, feats: PathLike, options: MfccOptions = MfccOptions()) -> None:
    """Writes the features of the voiced frames of each utterance, and of its perturbed copies.

    Args:
        data: A Kaldi data directory, or a folder of audio.
        feats: The archive to write.
    """
    from svtool.archives.writer import writing_archive
    from svtool.pipeline.audio_reader import AudioReader, in_batches
    from svtool.pipeline.extraction import (
        BATCH_BYTES,
        append_features,
        feature_analyser,
        features_header,
    )
    from svtool.pipeline.recordings import chosen_utterances, shard_of_utterances

    frontend = options.part(FrontendOptions)
    everyone = chosen_utterances(data, options, feats)
    utterances, header = shard_of_utterances(everyone, features_header(options, frontend), options)
    analyse = feature_analyser(frontend, options.augment, options)
    reader = AudioReader(frontend.sample_frequency, options, data, len(everyone))
    with writing_archive(feats, header) as writer:
        analysed = reader.map(analyse, utterances, "features", may_fork=True)
        for batch in in_batches(analysed, BATCH_BYTES):
            append_features(writer, batch)
        reader.finish(writer)
        reader.warn_of_rates_below(frontend.top_frequency)
