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
    """Imports or exports, by the names' endings. An .scp comes with its .ark, an .npy with its .ids."""
    from svtool.pipeline.conversion import FOREIGN, _export, _import

    source, target = Path(source), Path(target)
    if (source.suffix in FOREIGN) == (target.suffix in FOREIGN):
        raise SvtoolError(
            f"One of the two files must end in {', '.join(FOREIGN)}, and the other be an archive."
        )
    if source.suffix in FOREIGN and options.subset:
        raise SvtoolError("--subset narrows an archive of ours. Import the whole, then narrow it.")
    (_import if source.suffix in FOREIGN else _export)(source, target, options)
