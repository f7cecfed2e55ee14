"""The errors that users see."""

from collections.abc import Iterable
from itertools import islice


class SvtoolError(Exception):
    """Bad input or an impossible request. The message names the cause and the way out."""


class UnusableAudio(SvtoolError):
    """One recording gives no features. A stage with many recordings skips it and goes on."""


class ForeignPart(SvtoolError):
    """Shards that were not made by one job."""


def examples(items: Iterable[object], most: int = 3) -> str:
    """The first few items, for a message."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
