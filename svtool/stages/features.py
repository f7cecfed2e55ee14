"""extract-mfcc."""

from collections.abc import Sequence

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter, writing_archive
from svtool.arrays import Floats
from svtool.compute.threads import thread_map
from svtool.corpus import audio
from svtool.frontend.features import Frontend
from svtool.options.base import Options, PathLike
from svtool.options.frontend import FrontendOptions, MfccOptions
from svtool.stages.base import as_shard, shard_edges, shard_rows, stage
from svtool.stages.extraction import Extractor, augmenter_of, chosen_utterances


def features_header(options: Options, frontend: FrontendOptions) -> Header:
    record = frontend.record()
    return Header("features", options.record(), record, {"frontend": hdf5.fingerprint(record)})


def append_features(writer: ArchiveWriter, table: Utterances, features: Sequence[Floats]) -> None:
    frames = features[0] if len(features) == 1 else np.concatenate(features)
    writer.append(table, np.array([len(own) for own in features]), frames=frames)


@stage(writes="feats")
def extract_mfcc(data: PathLike, feats: PathLike, options: MfccOptions = MfccOptions()) -> None:
    """Writes the features of the voiced frames of each utterance, and of its perturbed copies."""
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
