"""Compute the features of each utterance's voiced frames."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading, Augmenting, Sharded


@dataclass(frozen=True, kw_only=True)
class MfccOptions(FrontendOptions, Augmenting, AudioReading, Sharded):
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
    """Writes the features of the voiced frames of each utterance, and of its perturbed copies."""
    import numpy as np

    from svtool.archives.writer import writing_archive
    from svtool.compute.threads import thread_map
    from svtool.corpus import audio
    from svtool.frontend.features import Frontend
    from svtool.pipeline.extraction import Extractor, augmenter_of, chosen_utterances
    from svtool.pipeline.features import append_features, features_header
    from svtool.pipeline.shards import as_shard, shard_edges, shard_rows

    frontend = Frontend(options.part(FrontendOptions))
    everyone = mine = chosen_utterances(data, options, feats)
    header = features_header(options, frontend.options)
    header.details.update(utterances=len(everyone), max_skipped=options.max_skipped)
    if options.shard:
        durations = np.array(list(thread_map(audio.duration, (u.audio for u in everyone))))
        mine = everyone[shard_rows(options, durations)]
        header = as_shard(
            header, options, [u.id for u in everyone], shard_edges(options, durations)
        )
    augmenter = augmenter_of(options, options.sample_frequency) if options.augment else None
    extractor = Extractor(
        [frontend], options, data, len(everyone), augmenter, lambda _: range(1, options.augment + 1)
    )
    with writing_archive(feats, header) as writer:
        for table, (features,) in extractor.batches(mine, "features"):
            append_features(writer, table, features)
        writer.skipped.update(extractor.skipped)
        header.details["sample_rates"] = extractor.report_rates()
