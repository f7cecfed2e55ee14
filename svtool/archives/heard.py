"""A note, in a model's header, of whom it was trained on.

A model fits its training speakers too well, so their scores must not calibrate it. The note holds
hashes of a fixed sample of their names: enough to notice an overlap that is large enough to matter.
"""

from collections.abc import Iterable
from dataclasses import replace

from svtool.archives.hdf5 import Header, fingerprint
from svtool.archives.utterances import Utterances

DETAIL = "heard_sample"
SAMPLE_SIZE = 16


def _hashes(names: Iterable[str]) -> set[str]:
    return {fingerprint(name)[:10] for name in set(names)}


def with_heard(header: Header, trained_on: Utterances) -> Header:
    """The header, with a sample of the speakers or, where there are no labels, the utterances."""
    pairs = zip(trained_on.source_speakers, trained_on.sources, strict=True)
    sample = sorted(_hashes(speaker or source for speaker, source in pairs))[:SAMPLE_SIZE]
    return replace(header, details=header.details | {DETAIL: sample})


def may_have_heard(header: Header, names: Iterable[str]) -> bool:
    """Whether the model was trained on speakers or utterances of these names, or does not say."""
    return DETAIL not in header.details or not _hashes(names).isdisjoint(header.details[DETAIL])
