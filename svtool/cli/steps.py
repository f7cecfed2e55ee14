"""svtool run-steps: a recipe's commands in one process, each only if its output is not current."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import click

from svtool.cli.commands import COMMANDS, RUNNERS
from svtool.cli.stage_command import StageCommand, start_logging
from svtool.errors import SvtoolError
from svtool.options.base import Options
from svtool.output import write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    command: StageCommand
    words: list[str]
    arguments: list[Any]
    options: Options
    output: Path

    @classmethod
    def parse(cls, words: list[str]) -> "Step":
        """`COMMAND ...`, or `--into FILE COMMAND ...` for a command that prints."""
        into, words = (words[1], words[2:]) if words[:1] == ["--into"] else (None, words)
        if not words or words[0] not in COMMANDS or COMMANDS[words[0]].prints != bool(into):
            raise SvtoolError(
                f"`{' '.join(words)}` is not a step. A step is a command that writes, or "
                "`--into FILE` and one that prints."
            )
        command = StageCommand(words[0])
        arguments, options = command.call(command.make_context(f"svtool {words[0]}", words[1:]))
        return cls(command, words, arguments, options, Path(into or arguments[-1]))

    @property
    def inputs(self) -> list[Any]:
        given = self.arguments if self.command.row.prints else self.arguments[:-1]
        return [
            p for a in given for p in (a if isinstance(a, tuple) else [a])
        ] + self.options.inputs()

    def run(self) -> None:
        result = self.command.stage(self.arguments, self.options)
        if self.command.row.prints:
            write_text(self.output, json.dumps(result) + "\n")


def read_plan(stream: bytes) -> Iterator[list[str]]:
    """Each step is its number of words and then the words, all ended by NUL: any path is safe."""
    words = map(os.fsdecode, stream.split(b"\0")[:-1])
    for count in words:
        if not count.isdecimal():
            raise SvtoolError(
                "Standard input is not a plan. recipes/common/lib.sh shows how one is written."
            )
        yield list(islice(words, int(count)))


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler, logger = logging.FileHandler(path, "w", encoding="utf-8"), logging.getLogger("svtool")
    logger.addHandler(handler)
    try:
        yield
    except SvtoolError as error:
        handler.emit(logging.makeLogRecord({"msg": f"Error: {error}"}))
        raise
    finally:
        logger.removeHandler(handler)
        handler.close()


def _on_screen(record: logging.LogRecord) -> bool:
    """The iterations of EM go to a step's log alone."""
    return record.levelno >= logging.WARNING or " iteration " not in record.getMessage()


@click.command(
    "run-steps",
    help=RUNNERS["run-steps"][1] + " The plan comes on standard input, from recipes/common/lib.sh.",
    epilog="\b\nExample:\n  printf '%s\\0' 3 train-ubm feats.h5 exp/ubm.h5 | svtool run-steps exp",
)
@click.argument("work", type=click.Path(path_type=Path))
def run_steps(work: Path) -> None:
    from svtool.stages.stamps import Stamp

    start_logging().addFilter(_on_screen)
    for step in [Step.parse(words) for words in read_plan(sys.stdin.buffer.read())]:
        name = os.path.relpath(step.output, work)
        stamp = Stamp.of(step.output, step.words[0], step.options.record(), step.inputs)
        if stamp.current:
            log.info("%s: %s is current", step.words[0], name)
            continue
        log.info("%s: %s", step.words[0], name)
        started = time.perf_counter()
        with logging_to(work / "log" / f"{name.replace(os.sep, '.')}.log"):
            step.run()
        stamp.write(time.perf_counter() - started)
