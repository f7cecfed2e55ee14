"""Finding the ids of a list among those of an archive or a data directory."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from svtool.arrays import Ints
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

AUDIO_SUFFIX = re.compile(
    r"(?<=.)\.(wave?|flac|sph|nist|mp3|opus|og[ga]|m4a|mp4|aac|aiff?|au|caf|w64|rf64|wma|webm|amr)$",
    re.IGNORECASE,
)
MISSING = -1


def without_audio_suffix(name: str) -> str:
    return AUDIO_SUFFIX.sub("", name)


def _as_path(name: str) -> tuple[str, ...]:
    plain = without_audio_suffix(unicodedata.normalize("NFC", name)).replace("\\", "/")
    return tuple(part for part in plain.split("/") if part not in ("", "."))


def match_ids(wanted: Sequence[str], known: Sequence[str], where: PathLike) -> Ints:
    """Each wanted id's position among the known ones, or MISSING.

    An id that is not there as written is read as a path, and matches one that differs only in the
    audio extension or in leading folders. That must leave one candidate, claimed by one id.
    """
    exact = {name: index for index, name in enumerate(known)}
    found = np.array([exact.get(name, MISSING) for name in wanted], np.int64)
    if (found != MISSING).all():
        return found
    whole, tails = defaultdict(list), defaultdict(list)
    for index, path in enumerate(map(_as_path, known)):
        whole[path].append(index)
        for start in range(1, len(path)):
            tails[path[start:]].append(index)
    claims: dict[int, tuple[str, tuple[str, ...]]] = {}
    for at in np.flatnonzero(found == MISSING).tolist():
        name, path = wanted[at], _as_path(wanted[at])
        shorter = (whole[path[start:]] for start in range(1, len(path)) if path[start:] in whole)
        candidates = whole.get(path) or tails.get(path) or next(shorter, [])
        if len(candidates) > 1:
            raise SvtoolError(
                f"{name} could be any of {examples(known[c] for c in candidates)} in {where}. "
                "Write the id in full."
            )
        if candidates:
            rival, other = claims.setdefault(candidates[0], (name, path))
            if other[-len(path) :] != path[-len(other) :]:
                raise SvtoolError(
                    f"{rival} and {name} could both be {known[candidates[0]]} in {where}. "
                    "Write the ids as they are there."
                )
            found[at] = candidates[0]
    return found


def require_ids(
    wanted: Sequence[str],
    named_in: PathLike,
    known: Sequence[str],
    where: PathLike,
    skipped: Mapping[str, str] | None = None,
) -> Ints:
    """`match_ids`, with an error if any id is missing."""
    found = match_ids(wanted, known, where)
    if missing := [wanted[at] for at in np.flatnonzero(found == MISSING).tolist()]:
        hint = f"Its ids look like {known[0]}."
        if skipped and (
            lost := [at for at in match_ids(missing, list(skipped), where) if at != MISSING]
        ):
            name, reason = list(skipped.items())[lost[0]]
            hint = f"{len(lost)} of them were skipped at extraction ({name}: {reason})."
        raise SvtoolError(
            f"{len(missing)} of the {len(wanted)} ids in {named_in} are missing from {where}: "
            f"{examples(missing)}.\n{hint}"
        )
    return found
