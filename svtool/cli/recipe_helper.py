"""svtool recipe-helper: the process that runs a recipe's svtool commands, so that libraries load once.

recipes/common/lib.sh sends it a request and waits for the reply. Every field ends in NUL, so any
path is safe. A request is its number of words, the words, the shell's folder, the shell's environment
and an empty field. A reply is an exit status and some text.
"""

import logging
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from svtool.cli.config import config_option, config_paths
from svtool.cli.failures import exit_status
from svtool.cli.logs import start_logging
from svtool.cli.runners import RUNNERS
from svtool.cli.stage_command import option_of
from svtool.compute.options import JobOptions
from svtool.errors import SvtoolError

if TYPE_CHECKING:
    from svtool.cli.step_runner import StepRunner


def _is_for_screen(record: logging.LogRecord) -> bool:
    """Whether to show a message. The iterations of EM go only to a step's log file."""
    return record.levelno >= logging.WARNING or " iteration " not in record.getMessage()


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Standard input and output, which nothing that a command starts can then read or write."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    return requests, replies


def _fields_of(stream: BinaryIO) -> Iterator[str]:
    rest = b""
    while data := os.read(stream.fileno(), 1 << 16):
        *whole, rest = (rest + data).split(b"\0")
        yield from map(os.fsdecode, whole)


def _requests(stream: BinaryIO) -> Iterator[list[str]]:
    """The words of each request. This process follows the shell's `cd` and `export` before each."""
    received = _fields_of(stream)
    earlier: dict[str, str] = {}
    for count in received:
        if not count.isdecimal():
            raise SvtoolError("Standard input is not a recipe's. See `svtool recipe --help`.")
        words = list(islice(received, int(count)))
        os.chdir(next(received))
        environment = dict(entry.split("=", 1) for entry in takewhile(bool, received))
        for name in earlier.keys() - environment.keys():
            os.environ.pop(name, None)
        os.environ.update(environment)
        earlier = environment
        yield words


def _assignments(**arrays: Mapping[str, str]) -> str:
    """Shell code that fills the associative arrays of these names."""
    return "".join(
        f"{array}[{shlex.quote(key)}]={shlex.quote(value)}\n"
        for array, values in arrays.items()
        for key, value in values.items()
    )


def _description(runner: "StepRunner", scripts: str) -> str:
    """Checks the option files. Tells the shell the recipe's settings, and the kinds of vector."""
    from svtool.cli.recipe_kinds import named_kinds

    runner.conf.check(scripts)
    settings, kinds = runner.conf.settings(), named_kinds()
    return _assignments(
        setting={name: "\n".join(values) for name, (values, _) in settings.items()},
        place_of_setting={name: place for name, (_, place) in settings.items()},
        kind_of={name: kind.kind for name, kind in kinds.items()},
        extractor_of={name: kind.extractor for name, kind in kinds.items()},
        takes_beta={name: str(kind.takes_beta).lower() for name, kind in kinds.items()},
    )


def _answer(runner: "StepRunner", request: list[str]) -> str:
    from svtool.cli import recipe_results

    match request:
        case ["describe", scripts]:
            return _description(runner, scripts)
        case ["run" | "need" as verb, stage, *words] if words:
            return runner.run(int(stage), words, unless_made=verb == "need")
        case ["index", "keep" | "replace" as verb, *cells]:
            rows = list(zip(cells[::3], cells[1::3], cells[2::3], strict=True))
            index = runner.work / "results.index"
            merged = recipe_results.update_index(index, rows, keep_others=verb == "keep")
            return "".join("\t".join(row) + "\n" for row in merged)
        case ["remove-stale-figures"]:
            recipe_results.remove_stale_figures(runner.work, runner.reached)
            return ""
    raise SvtoolError(f"A recipe cannot ask for `{' '.join(request)}`.")


def _serve(runner: "StepRunner") -> None:
    requests, replies = _take_standard_streams()
    texts: list[str] = []

    def answer(request: list[str]) -> None:
        texts.append(_answer(runner, request))

    for request in _requests(requests):
        texts.clear()
        status = exit_status(partial(answer, request))
        replies.write(os.fsencode(f"{status}\0{''.join(texts)}\0"))
        replies.flush()


@click.command(
    "recipe-helper",
    help=RUNNERS["recipe-helper"].summary + " Requests come from recipes/common/lib.sh.",
    epilog="\b\nExample:\n  svtool recipe-helper exp conf/demo < requests",
    params=[*map(option_of, fields(JobOptions)), config_option()],
)
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("conf", type=click.Path(path_type=Path))
@click.option("--overrides", type=click.Path(path_type=Path), help="The recipe's --conf.")
@click.option("--cmd", type=click.Choice(["local", "slurm", "sge", "pbs"]), default="local")
@click.option("--nj", type=click.IntRange(1))
@click.option("--stage", type=int, default=0)
@click.option("--force", is_flag=True)
@click.option("--allow-commands", is_flag=True)
@click.option("--dry-run", is_flag=True)
@click.pass_context
def recipe_helper(ctx: click.Context, /, work: Path, conf: Path, **given: Any) -> None:
    """Answers the requests on standard input until it ends. The options are the recipe's."""
    from svtool.cli.recipe_conf import RecipeConf
    from svtool.cli.step_runner import StepRunner
    from svtool.models.kinds import KINDS

    start_logging().addFilter(_is_for_screen)
    runner = StepRunner(
        work=work.absolute(),
        conf=RecipeConf(conf, given["overrides"], KINDS),
        scheduler=None if given["cmd"] == "local" else given["cmd"],
        jobs=given["nj"],
        job=JobOptions(**{spec.name: given[spec.name] for spec in fields(JobOptions)}),
        job_files=config_paths(ctx),
        flags=[name for name in ("force", "allow_commands") if given[name]],
        first_stage=given["stage"],
        is_dry_run=given["dry_run"],
    )
    _serve(runner)
