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
    """Joins the parts of an archive or of scores. A missing, repeated or foreign part is refused."""
    import h5py

    from svtool.archives import hdf5
    from svtool.archives.parts import part_paths
    from svtool.archives.scores import join_scores, write_scores
    from svtool.pipeline.files import _merge_archives

    paths = [path for part in parts for path in part_paths(part)]
    if h5py.is_hdf5(paths[0]) and hdf5.read_header(paths[0]).kind != "scores":
        _merge_archives(paths, whole, options)
        return
    header, trials, scores = join_scores(paths, whole)
    write_scores(whole, trials, scores, header)
