"""extract-mfcc."""

from collections.abc import Sequence

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Floats
from svtool.frontend.options import FrontendOptions
from svtool.options import Options


def features_header(options: Options, frontend: FrontendOptions) -> Header:
    record = frontend.record()
    return Header("features", options.record(), record, {"frontend": hdf5.fingerprint(record)})


def append_features(writer: ArchiveWriter, table: Utterances, features: Sequence[Floats]) -> None:
    frames = features[0] if len(features) == 1 else np.concatenate(features)
    writer.append(table, np.array([len(own) for own in features]), frames=frames)
