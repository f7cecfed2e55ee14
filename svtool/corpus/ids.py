"""Finding the ids of a list among those of an archive or a data directory."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from svtool.arrays import Ints
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

AUDIO_EXTENSIONS = (
    "3g2 3gp 3gpp aac ac3 aif aifc aiff amr ape asf au avi awb caf dss flac flv gsm m2ts m4a m4b "
    "m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mts nist oga ogg ogv opus pcm raw rf64 shn snd sph spx "
    "w64 wav wave weba webm wma wmv wv"
)
AUDIO_SUFFIX = re.compile(rf"(?<=.)\.({'|'.join(AUDIO_EXTENSIONS.split())})$", re.IGNORECASE)
MISSING = -1  # the position of an id that is not there

PathParts = tuple[str, ...]


def without_audio_suffix(name: str) -> str:
    """The name less an ending such as `.wav` or `.FLAC`, if it has one."""
    return AUDIO_SUFFIX.sub("", name)


def side_id(recording: str, side: str) -> str:
    """The id of one side of a call."""
    return f"{without_audio_suffix(recording)}-{side.upper()}"


def _path_parts(name: str) -> PathParts:
    """An id's folders and stem, the same whichever system wrote the path."""
    path = without_audio_suffix(unicodedata.normalize("NFC", name)).replace("\\", "/")
    return tuple(part for part in path.split("/") if part not in ("", "."))


def _one_ends_the_other(first: PathParts, second: PathParts) -> bool:
    return first[-len(second) :] == second[-len(first) :]


class _PathIndex:
    """The positions of ids, looked up by path."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._by_path: dict[PathParts, list[int]] = defaultdict(list)
        self._by_ending: dict[PathParts, list[int]] = defaultdict(list)
        for position, name in enumerate(ids):
            path = _path_parts(name)
            self._by_path[path].append(position)
            for start in range(1, len(path)):
                self._by_ending[path[start:]].append(position)

    def candidates(self, path: PathParts) -> list[int]:
        """The ids with this path; else those that end in it; else the longest that it ends in."""
        if path in self._by_path:
            return self._by_path[path]
        if path in self._by_ending:
            return self._by_ending[path]
        for start in range(1, len(path)):
            if path[start:] in self._by_path:
                return self._by_path[path[start:]]
        return []


def match_ids(wanted: Sequence[str], known: Sequence[str], where: PathLike) -> Ints:
    """The position of each wanted id among the known ones.

    An id that is not there as written is read as a path, and matches one that differs only in the
    audio extension or in leading folders. That must leave one candidate, claimed by one id.

    Args:
        wanted: The ids to find.
        known: The ids to search.
        where: The file or folder that the known ids are from, for messages.

    Returns:
        Positions in `known`, of shape (wanted,). An id with no match has MISSING.
    """
    exact = {name: position for position, name in enumerate(known)}
    positions = np.array([exact.get(name, MISSING) for name in wanted], np.int64)
    unmatched = np.flatnonzero(positions == MISSING).tolist()
    if not unmatched:
        return positions

    index = _PathIndex(known)
    first_claims: dict[int, tuple[str, PathParts]] = {}
    for row in unmatched:
        name = wanted[row]
        path = _path_parts(name)
        candidates = index.candidates(path)
        if not candidates:
            continue
        if len(candidates) > 1:
            shown = examples(known[candidate] for candidate in candidates)
            raise SvtoolError(f"{name} could be any of {shown} in {where}. Write the id in full.")
        position = candidates[0]
        rival, rival_path = first_claims.setdefault(position, (name, path))
        if not _one_ends_the_other(rival_path, path):
            raise SvtoolError(
                f"{rival} and {name} could both be {known[position]} in {where}. "
                "Write the ids as they are there."
            )
        positions[row] = position
    return positions


def _skipped_hint(missing: Sequence[str], skipped: Mapping[str, str], where: PathLike) -> str:
    """A sentence on the missing ids that extraction skipped. Empty if there are none."""
    skipped_ids = list(skipped)
    positions = match_ids(missing, skipped_ids, where)
    lost = [skipped_ids[position] for position in positions if position != MISSING]
    if not lost:
        return ""
    return f"{len(lost)} of them were skipped at extraction ({lost[0]}: {skipped[lost[0]]})."


def require_ids(
    wanted: Sequence[str],
    named_in: PathLike,
    known: Sequence[str],
    where: PathLike,
    skipped: Mapping[str, str] | None = None,
) -> Ints:
    """The position of each wanted id, as `match_ids` finds it. A missing id is an error.

    Args:
        wanted: The ids to find.
        named_in: The list that names them, for messages.
        known: The ids to search.
        where: The file or folder that the known ids are from, for messages.
        skipped: The reason for each id that extraction left out of `where`, for messages.
    """
    positions = match_ids(wanted, known, where)
    missing = [wanted[row] for row in np.flatnonzero(positions == MISSING).tolist()]
    if not missing:
        return positions
    hint = _skipped_hint(missing, skipped, where) if skipped else ""
    if not hint:
        hint = f"Its ids look like {known[0]}."
    raise SvtoolError(
        f"{len(missing)} of the {len(wanted)} ids in {named_in} are missing from {where}: "
        f"{examples(missing)}.\n{hint}"
    )
