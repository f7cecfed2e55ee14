"""svtool recipe."""

import os
import shutil
import sys
from pathlib import Path

import click

from svtool.cli.runners import RUNNERS
from svtool.errors import SvtoolError
from svtool.paths import INSTALLED

NAMES = sorted(script.parent.name for script in INSTALLED.glob("recipes/*/run.sh"))


def _copy(name: str, target: Path) -> None:
    folders = (INSTALLED / "recipes" / name, INSTALLED / "recipes/common", INSTALLED / "conf")
    files = {
        f: target / f.relative_to(INSTALLED) for d in folders for f in d.rglob("*") if f.is_file()
    }
    if edited := [
        new for old, new in files.items() if new.exists() and new.read_bytes() != old.read_bytes()
    ]:
        raise SvtoolError(
            f"{edited[0]} exists and differs from the installed file. Copy to a new folder."
        )
    for old, new in files.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(old, new)
    (script := target / "recipes" / name / "run.sh").chmod(0o755)
    click.echo(script)


@click.command(
    help=RUNNERS["recipe"].summary
    + "\n\n`svtool recipe NAME --help` shows a recipe's own arguments.",
    epilog="\b\nExample:\n  svtool recipe librispeech /corpora/LibriSpeech exp/librispeech",
    context_settings={"ignore_unknown_options": True},
    add_help_option=False,
)
@click.argument("name", type=click.Choice([*NAMES, "--help", "-h"]), metavar="|".join(NAMES))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--copy",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Copy it and conf/ here, to edit.",
)
@click.pass_context
def recipe(ctx: click.Context, name: str, arguments: tuple[str, ...], copy: Path | None) -> None:
    if name not in NAMES:
        click.echo(ctx.get_help())
    elif copy:
        _copy(name, copy)
    else:
        script = INSTALLED / "recipes" / name / "run.sh"
        os.execvpe(
            "bash",
            ["bash", str(script), *arguments],
            {**os.environ, "SVTOOL_PYTHON": sys.executable},
        )
