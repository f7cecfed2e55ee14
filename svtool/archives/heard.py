"""A note, in a model's header, of whom it was trained on.

A model fits its training speakers too well, so their scores must not calibrate it. The note holds
hashes of a fixed sample of their names: enough to notice an overlap that is large enough to matter.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xxhash

from svtool.archives.header import Header, fingerprint
from svtool.archives.utterances import Utterances
from svtool.arrays import Ints

DETAIL = "heard_sample"
SAMPLE_SIZE = 16


def _hashes(names: Iterable[str]) -> set[str]:
    return {fingerprint(name)[:10] for name in set(names)}


def name_hashes(names: Iterable[str]) -> Ints:
    """A hash of each name, by which a file can know it again without holding it."""
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in names], np.uint64)


def with_heard(header: Header, trained_on: Utterances) -> Header:
    """The header, with a sample of the speakers or, where there are no labels, the utterances."""
    pairs = zip(trained_on.source_speakers, trained_on.sources, strict=True)
    sample = sorted(_hashes(speaker or source for speaker, source in pairs))[:SAMPLE_SIZE]
    return replace(header, details=header.details | {DETAIL: sample})


def has_heard(header: Header, names: Iterable[str]) -> bool:
    """Whether the model says that it was trained on speakers or utterances of these names."""
    return DETAIL in header.details and not _hashes(names).isdisjoint(header.details[DETAIL])


def may_have_heard(header: Header, names: Iterable[str]) -> bool:
    """Whether the model was trained on speakers or utterances of these names, or does not say."""
    return DETAIL not in header.details or has_heard(header, names)
