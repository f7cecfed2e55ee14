"""Join the shards of an archive or of scores."""

from collections.abc import Sequence

from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.pipeline.options import Reading


@command(
    usage="PART.h5... WHOLE.h5",
    writes="whole",
    example="exp/feats.1.h5 exp/feats.2.h5 exp/feats.h5",
)
def merge(parts: Sequence[PathLike], whole: PathLike, options: Reading = Reading()) -> None:
    """Joins the parts of an archive or of scores. A missing, repeated or foreign part is refused.

    Args:
        parts: Files, or folders of parts, in any order.
        whole: The file to write.
        options: The subset of an archive to keep, and the memory for copying it.
    """
    from svtool.archives.parts import part_paths
    from svtool.pipeline.merging import holds_scores, merge_archives, merge_scores

    paths = [path for part in parts for path in part_paths(part)]
    if holds_scores(paths[0]):
        options.refuse(["subset"], "it narrows an archive, and these are scores")
        merge_scores(paths, whole)
    else:
        merge_archives(paths, whole, options.subset, options.memory_bytes)
