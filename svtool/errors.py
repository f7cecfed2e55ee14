"""The errors that users see."""

from collections.abc import Iterable
from itertools import islice


class SvtoolError(Exception):
    """Bad input or an impossible request. The message names the cause and the way out."""


class UnusableAudio(SvtoolError):
    """One recording gives no features. A stage with many recordings skips it and goes on."""


class UnrecognisedAudio(UnusableAudio):
    """A recording is in no format that the decoder knows. It may be bare samples."""


class ForeignPart(SvtoolError):
    """A shard that was not made by the same job as the others."""


def examples(items: Iterable[object], most: int = 3) -> str:
    """The first few items, for a message."""
    shown = [str(item) for item in islice(items, most + 1)]
    listed = ", ".join(shown[:most])
    return f"{listed}, ..." if len(shown) > most else listed
