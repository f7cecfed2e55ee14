"""Compute the features of each utterance's voiced frames."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Augmenting, ShardedAudioReading


@dataclass(frozen=True, kw_only=True)
class MfccOptions(FrontendOptions, Augmenting, ShardedAudioReading):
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


@command(
    usage="DATA FEATS.h5",
    writes="feats",
    example="data/train exp/train.feats.h5 --cmn sliding",
)
def extract_mfcc(data: PathLike, feats: PathLike, options: MfccOptions = MfccOptions()) -> None:
    """Writes the features of the voiced frames of each utterance, and of its perturbed copies.

    Args:
        data: A Kaldi data directory, or a folder of audio.
        feats: The archive to write.
    """
    from svtool.archives.writer import writing_archive
    from svtool.pipeline.extraction import FeatureReader, append_features, features_header
    from svtool.pipeline.recordings import chosen_utterances, shard_of_utterances
    from svtool.system.analysis import Frontends

    frontend = options.part(FrontendOptions)
    frontends = Frontends([frontend])
    everyone = chosen_utterances(data, options, feats)
    utterances, header = shard_of_utterances(everyone, features_header(options, frontend), options)
    augmentation = None
    if options.augment:
        from svtool.pipeline.augmentation import Augmentation

        numbers = range(1, options.augment + 1)
        augmentation = Augmentation.of(options, frontends.rate, lambda _: numbers)
    reader = FeatureReader(frontends, options, data, len(everyone), augmentation)
    with writing_archive(feats, header) as writer:
        for batch in reader.batches(utterances, "features"):
            append_features(writer, batch)
        reader.finish(writer)
