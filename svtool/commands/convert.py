"""Convert to or from Kaldi's ark and scp, or NumPy's npz and npy; import Kaldi's PLDA."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import Importing, Reading

OF_ARCHIVES = ("utt2spk", "ids", "frame_shift")
OF_PLDA = ("mean", "transform")


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(Importing, Reading):
    """Options of `convert`."""


@command(
    usage="SOURCE TARGET",
    writes="target",
    example="xvector.scp exp/xvector.h5 --utt2spk data/train/utt2spk",
)
def convert(source: PathLike, target: PathLike, options: ConvertOptions = ConvertOptions()) -> None:
    """Imports a Kaldi or NumPy file as an archive or a back end, or exports an archive.

    The names' endings, or Kaldi's `ark:` and `scp:`, say which. An exported .scp comes with its
    .ark, and an .npy with its .ids.

    Args:
        source: The file to read, or a folder with an .npy for each utterance.
        target: The file to write.
        options: What an imported file lacks, such as speakers; or the subset to export.
    """
    from svtool.archives import kaldi
    from svtool.pipeline.exporting import export_archive
    from svtool.pipeline.foreign_files import SUFFIXES, foreign_file
    from svtool.pipeline.importing import import_archive, import_plda

    foreign_source, foreign_target = foreign_file(source), foreign_file(target)
    is_plda = not foreign_source and kaldi.is_plda(source)
    if bool(foreign_source or is_plda) == bool(foreign_target):
        raise SvtoolError(
            f"One of the two files must end in {', '.join(SUFFIXES)}, or be Kaldi's PLDA, "
            "and the other be svtool's."
        )
    if foreign_target:
        options.refuse(options.part(Importing).changed(), "it is for importing")
        export_archive(source, foreign_target, options.subset, options.inputs())
        return

    options.refuse(["subset"], "it narrows an archive of ours, so import the whole first")
    if foreign_source:
        options.refuse(OF_PLDA, "it is for Kaldi's PLDA")
        import_archive(foreign_source, target, options)
    else:
        options.refuse(OF_ARCHIVES, "it is for vectors and features")
        import_plda(source, target, options)
