"""Describe an archive or a model."""

from typing import Any

from svtool.commands.declaration import command
from svtool.paths import PathLike


@command(
    usage="FILE.h5",
    example="exp/tvm.h5",
)
def info(file: PathLike) -> dict[str, Any]:
    """Describes what an archive or model holds, and how it was made.

    Args:
        file: Any of svtool's HDF5 files, or a folder of parts.

    Returns:
        Its `kind`, `format_version` and `fingerprint`; an archive's counts of `utterances` and
        `speakers`; its `datasets`; what it `depends_on`; and its `options` and `frontend`.
    """
    from svtool.pipeline.description import describe_file

    return describe_file(file)
