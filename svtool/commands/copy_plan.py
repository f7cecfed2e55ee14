"""Write the plan that `train` follows, to change it."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Replacing, input_file
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class CopyPlanOptions(Replacing):
    """Options of `copy-plan`."""

    system: PathLike | None = input_file(
        "Copy the plan that trained this, not the default.", "SYSTEM.h5"
    )


@command(usage="PLAN.toml", writes="plan", example="mine.toml")
def copy_plan(plan: PathLike, options: CopyPlanOptions = CopyPlanOptions()) -> None:
    """Writes a plan for `train --plan`.

    Args:
        plan: The file to write. One that holds anything else is refused: plans are edited by hand.
    """
    from svtool.archives.models import load_model
    from svtool.output import OutputKind, write_text
    from svtool.system.model import SYSTEM
    from svtool.system.plan import read_plan_text

    text = load_model(options.system, SYSTEM).model.plan if options.system else read_plan_text(None)
    if not text:
        raise SvtoolError(f"{options.system} is of format 1, which stored no plan.")
    unchanged = OutputKind("an unchanged plan", lambda path: path.read_bytes() == text.encode())
    write_text(plan, unchanged, text)
