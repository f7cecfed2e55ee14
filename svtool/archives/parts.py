"""Parts of one archive or score file, and the checks that they belong together."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from svtool.archives.hdf5 import Header, require_same_lineage
from svtool.errors import ForeignPart, SvtoolError, examples
from svtool.paths import PathLike


def part_paths(path: PathLike) -> list[Path]:
    if not Path(path).is_dir():
        return [Path(path)]
    parts = sorted(part for part in Path(path).glob("*.h5") if not part.name.startswith("."))
    if not parts:
        raise SvtoolError(f"{path} is a folder with no .h5 parts in it. Name an archive.")
    return parts


def require_one_job(parts: Sequence[tuple[PathLike, Header]], name: PathLike, whole: bool) -> None:
    """Refuses a foreign part, and with `whole` a repeated or missing shard."""
    first_path, first = parts[0]
    for path, header in parts[1:]:
        require_same_lineage(header, path, first, first_path)
        same_job = header.details.get("job") == first.details.get("job")
        if header.kind != first.kind or header.lineage != first.lineage or not same_job:
            raise ForeignPart(
                f"{path} is foreign: it is not a part of the same job as {first_path}. Shards need "
                "the same inputs, options and N."
            )
    if not whole or "shard" not in first.details:
        return
    found = Counter(header.details["shard"][0] for _, header in parts)
    total = first.details["shard"][1]
    if repeated := [f"{k}/{total}" for k, count in found.items() if count > 1]:
        raise SvtoolError(f"Among the parts of {name}, shard {examples(repeated)} is repeated.")
    if missing := [f"{k}/{total}" for k in range(1, total + 1) if k not in found]:
        raise SvtoolError(
            f"Among the parts of {name}, shard {examples(missing)} is missing. Run it first."
        )


def require_few_skipped(skipped: dict[str, str], total: int, most: float, name: PathLike) -> None:
    """The limit is on the whole job, so that the number of shards does not change the outcome."""
    if len(skipped) > most * total or len(skipped) == total:
        first, reason = next(iter(skipped.items()))
        raise SvtoolError(
            f"At least {len(skipped)} of the {total} utterances of {name} are unusable, over the "
            f"limit of {100 * most:g} % ({first}: {reason}).\n"
            "`svtool validate-data` lists them all; --max-skipped raises the limit."
        )
