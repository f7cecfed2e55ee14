"""Parts of one archive or score file, and the checks that they belong together.

A part that `--shard K/N` wrote has two entries in its header's details: `shard`, which is [K, N],
and `job`, a fingerprint that all N parts share.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from svtool.archives.header import Header, require_same_lineage
from svtool.errors import ForeignPart, SvtoolError, examples
from svtool.paths import PathLike


def part_paths(path: PathLike) -> list[Path]:
    """The .h5 parts in a folder, by name; or the one file that `path` is."""
    if not Path(path).is_dir():
        return [Path(path)]
    parts = sorted(part for part in Path(path).glob("*.h5") if not part.name.startswith("."))
    if not parts:
        raise SvtoolError(f"{path} is a folder with no .h5 parts in it. Name an archive.")
    return parts


def shard_number(header: Header) -> int:
    """The K of a part that `--shard K/N` wrote, and 0 for any other file."""
    return header.details["shard"][0] if "shard" in header.details else 0


def without_shard_mark(header: Header) -> Header:
    """The header of the whole, from that of one of its shards."""
    details = {
        name: value for name, value in header.details.items() if name not in ("shard", "job")
    }
    return replace(header, details=details)


def require_one_job(parts: Sequence[tuple[PathLike, Header]], name: PathLike, whole: bool) -> None:
    """Refuses parts that do not belong together.

    Args:
        parts: Each part's path and header.
        name: What errors call the parts together.
        whole: Also refuse a repeated or missing shard.
    """
    first_path, first = parts[0]
    for path, header in parts[1:]:
        require_same_lineage(header, path, first, first_path)
        same_job = header.details.get("job") == first.details.get("job")
        # A job's fingerprint covers its lineage, which a copy of a shard in text has lost.
        same_lineage = header.lineage == first.lineage or "job" in first.details
        if header.kind != first.kind or not same_lineage or not same_job:
            raise ForeignPart(
                f"{path} is foreign: it is not a part of the same job as {first_path}. Shards need "
                "the same inputs, options and N."
            )
    if whole and "shard" in first.details:
        _require_each_shard_once([header for _, header in parts], name)


def _require_each_shard_once(headers: Sequence[Header], name: PathLike) -> None:
    _, total = headers[0].details["shard"]
    copies = Counter(shard_number(header) for header in headers)
    repeated = [f"{number}/{total}" for number, count in copies.items() if count > 1]
    if repeated:
        raise SvtoolError(f"Among the parts of {name}, shard {examples(repeated)} is repeated.")
    missing = [f"{number}/{total}" for number in range(1, total + 1) if number not in copies]
    if missing:
        raise SvtoolError(
            f"Among the parts of {name}, shard {examples(missing)} is missing. Run it first."
        )


def require_few_skipped(skipped: dict[str, str], total: int, most: float, name: PathLike) -> None:
    """Refuses a job that skipped too many utterances, or all of them.

    The limit is on the whole job, so that the number of shards does not change the outcome.

    Args:
        skipped: The reason for each id that was skipped.
        total: The number of utterances in the whole job.
        most: The fraction of them that may be skipped.
        name: What the error calls the job's data.
    """
    if len(skipped) > most * total or len(skipped) == total:
        first_id, reason = next(iter(skipped.items()))
        raise SvtoolError(
            f"At least {len(skipped)} of the {total} utterances of {name} are unusable, over the "
            f"limit of {100 * most:g} % ({first_id}: {reason}).\n"
            "`svtool validate-data` lists them all; --max-skipped raises the limit."
        )
