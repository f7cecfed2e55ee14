"""Convert to or from Kaldi's ark and scp, or NumPy's npz and npy."""

from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import Reading


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(Reading):
    """Options of `convert`."""

    utt2spk: PathLike | None = input_file("Speakers of the imported utterances.")
    ids: PathLike | None = input_file("A line for each row of an imported NumPy matrix.")
    name: str = option(
        "", "Of what made the imported data. Files with different names are not mixed."
    )
    frame_shift: float = option(10.0, "Of imported features, in ms.", low=1e-3)


@command(
    usage="SOURCE TARGET",
    writes="target",
    example="xvector.scp exp/xvector.h5 --utt2spk data/train/utt2spk",
)
def convert(source: PathLike, target: PathLike, options: ConvertOptions = ConvertOptions()) -> None:
    """Imports a Kaldi or NumPy file as an archive, or exports an archive as one.

    The names' endings say which. An exported .scp comes with its .ark, and an .npy with its .ids.

    Args:
        source: The file to read.
        target: The file to write.
        options: What an imported file lacks, such as speakers; or the subset to export.
    """
    from svtool.pipeline.conversion import FOREIGN_SUFFIXES, export_archive, import_archive

    source = Path(source)
    target = Path(target)
    importing = source.suffix in FOREIGN_SUFFIXES
    exporting = target.suffix in FOREIGN_SUFFIXES
    if importing == exporting:
        raise SvtoolError(
            f"One of the two files must end in {', '.join(FOREIGN_SUFFIXES)}, "
            "and the other be an archive."
        )
    if importing and options.subset:
        raise SvtoolError("--subset narrows an archive of ours. Import the whole, then narrow it.")

    if importing:
        import_archive(
            source,
            target,
            id_list=options.ids,
            utt2spk=options.utt2spk,
            maker=options.name,
            frame_shift_ms=options.frame_shift,
            recorded_options=options.record(),
        )
    else:
        export_archive(source, target, options.subset, options.inputs())
