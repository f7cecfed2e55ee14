"""`svtool recipe`: running an installed recipe, or copying it out to edit."""

import os
import shutil
import sys
from pathlib import Path

import click

from svtool.cli.runners import RUNNERS
from svtool.errors import SvtoolError
from svtool.paths import INSTALLED

NAMES = sorted(script.parent.name for script in INSTALLED.glob("recipes/*/run.sh"))


def _copy_recipe(name: str, target: Path) -> Path:
    """Copies a recipe and all that it reads into `target`, and returns the copy's run.sh."""
    copies = {}
    for folder in (f"recipes/{name}", "recipes/common", "recipes/studies", "conf"):
        for original in (INSTALLED / folder).rglob("*"):
            if original.is_file():
                copies[original] = target / original.relative_to(INSTALLED)

    for original, copy in copies.items():
        if copy.exists() and copy.read_bytes() != original.read_bytes():
            raise SvtoolError(
                f"{copy} exists and differs from the installed file. Copy to a new folder."
            )
    for original, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
    for script in (target / "recipes" / name).glob("*.sh"):
        script.chmod(0o755)
    return target / "recipes" / name / "run.sh"


# `--help` is a choice of NAME and not an option, so that after a name it reaches the recipe.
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
    """Replaces this process with the recipe's run.sh, or copies the recipe."""
    if name in ("--help", "-h"):
        click.echo(ctx.get_help())
    elif copy:
        click.echo(_copy_recipe(name, copy))
    else:
        script = INSTALLED / "recipes" / name / "run.sh"
        environment = {**os.environ, "SVTOOL_PYTHON": sys.executable}
        os.execvpe("bash", ["bash", str(script), *arguments], environment)
