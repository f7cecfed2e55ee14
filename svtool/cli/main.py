"""The svtool program."""

import ast
import gc
import os
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name

import click

from svtool import commands
from svtool.cli.failures import exit_status
from svtool.cli.runners import RUNNERS
from svtool.compute.allocator import claim_allocator
from svtool.version import __version__

NAME_WIDTH = 18  # in `svtool --help`, so that the summaries of all sections line up
CLEAN_UP_SECONDS = 30


def _summary(name: str) -> str:
    """A command's summary, read from its file's first line. Importing every file would be slow."""
    path = Path(commands.__file__).with_name(f"{name.replace('-', '_')}.py")
    with path.open(encoding="utf-8") as file:
        return ast.literal_eval(file.readline())


class Svtool(click.Group):
    """The group of all commands. It imports a command only when that one is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The name of every command."""
        return [*commands.NAMES, *RUNNERS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Imports the command of this name, if there is one."""
        if cmd_name in RUNNERS:
            return resolve_name(RUNNERS[cmd_name].location)
        if cmd_name in commands.NAMES:
            from svtool.cli.stage_command import StageCommand

            return StageCommand(cmd_name)
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands by section, for `svtool --help`."""

        def write_section(title: str, summaries: dict[str, str]) -> None:
            rows = [(name.ljust(NAME_WIDTH), summary) for name, summary in summaries.items()]
            with formatter.section(title):
                formatter.write_dl(rows)

        for title, names in commands.SECTIONS.items():
            write_section(title, {name: _summary(name) for name in names})
        write_section("Recipes", {name: runner.summary for name, runner in RUNNERS.items()})


@click.group(
    "svtool",
    cls=Svtool,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: svtool recipe demo",
)
@click.version_option(__version__, prog_name="svtool")
def svtool() -> None:
    """Speaker recognition with supervectors, i-vectors, MFA latent vectors and JFA.

    Inputs come first and the output last. `svtool COMMAND --help` has an example of each.
    """


def run(arguments: list[str] | None = None) -> int:
    """Runs a command line. An error that the user can mend is printed in one or two lines.

    Args:
        arguments: The words after `svtool`. By default, those of this process.

    Returns:
        The exit status.
    """
    return exit_status(lambda: svtool.main(arguments, "svtool", standalone_mode=False))


def _interrupt(number: int, frame: object) -> None:
    """Starts the clean-up. Should that wait for something, a second Ctrl-C or the alarm ends it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.alarm(CLEAN_UP_SECONDS)
    raise KeyboardInterrupt


def main() -> None:
    """The program's entry point: sets up the process, runs its command line and exits."""
    # OpenBLAS's idle threads spin for a long time by default, and take the cores from ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
    # Importing numba makes millions of objects and no garbage. Collecting among them, as it loads
    # and again at exit, would add a third to a short command's time.
    gc.set_threshold(500_000)
    claim_allocator()
    # A scheduler ends a job with SIGTERM: clean up as for Ctrl-C. A shell may have Ctrl-C ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    status = run()
    gc.freeze()
    sys.exit(status)
