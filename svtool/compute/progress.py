"""Progress bars, drawn only on a terminal and only for work that takes a while."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The same items, with a bar that follows them. Give `total` if they have no length."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, desc=label, total=total, leave=False, delay=0.5, bar_format=layout)
