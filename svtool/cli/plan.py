"""A recipe's plan: its commands, parsed."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

from svtool.cli.stage_command import StageCommand
from svtool.commands import NAMES
from svtool.commands.declaration import Command, load_command
from svtool.errors import SvtoolError
from svtool.options import Options, flag_name
from svtool.output import OutputKind, opening_bytes, write_text
from svtool.paths import PathLike

RESULT = OutputKind("a command's result", lambda path: opening_bytes(path).startswith(b'{"'))


@dataclass(frozen=True)
class Step:
    """One command line of a plan.

    Attributes:
        command: The command's declaration.
        words: The command line, from the command's name on.
        arguments: The arguments of the command's function.
        options: Its options.
        output: What the command writes, or the file that takes its printed result.
    """

    command: Command
    words: list[str]
    arguments: list[Any]
    options: Options
    output: Path

    @classmethod
    def parse(cls, words: list[str], flags: Sequence[str] = ()) -> "Step":
        """Parses `COMMAND ...`, or `--into FILE COMMAND ...` for a command that only prints.

        The options named in `flags` are turned on, if the command has them.
        """
        result_file = None
        if len(words) > 1 and words[0] == "--into":
            result_file = words[1]
            words = words[2:]
        if not _has_one_output(words, result_file):
            raise SvtoolError(
                f"`{' '.join(words)}` is not a step. A step is a command that writes, or "
                "`--into FILE` and one that prints."
            )
        command = StageCommand(words[0])
        known = {spec.name for spec in fields(command.options_class)}
        words = [words[0], *(flag_name(name) for name in flags if name in known), *words[1:]]
        arguments, options = command.parse(words[1:])
        return cls(command.declared, words, arguments, options, Path(result_file or arguments[-1]))

    @property
    def inputs(self) -> list[PathLike]:
        """Every file and folder that the step reads."""
        return self.command.inputs(self.arguments, self.options)

    def run(self, **changed_options: object) -> None:
        """Runs the step in this process, perhaps with other values for some options."""
        result = self.command.run(self.arguments, replace(self.options, **changed_options))
        if self.command.output:
            return
        if not result.get("valid", True):
            problems = result["problems"]
            raise SvtoolError(
                f"{self.arguments[0]} has {len(problems)} problems, such as {problems[0]['id']}: "
                f"{problems[0]['problem']}.\n"
                f"`svtool {shlex.join(self.words)}` lists them, and --fix leaves them out."
            )
        write_text(self.output, RESULT, json.dumps(result) + "\n")

    def shard(self, index: int, count: int, part: Path) -> list[str]:
        """The command line that writes shard `index` of `count` to `part`."""
        words = list(self.words)
        output_position = max(i for i, word in enumerate(words) if word == self.arguments[-1])
        words[output_position] = str(part)
        return [sys.executable, "-P", "-m", "svtool", *words, "--shard", f"{index}/{count}"]


def _has_one_output(words: list[str], result_file: str | None) -> bool:
    """Whether the words are a command that either writes or has a file for its result."""
    if not words or words[0] not in NAMES:
        return False
    if load_command(words[0]).output:
        return not result_file
    return bool(result_file)


def read_plan(stream: bytes) -> Iterator[list[str]]:
    """The words of each step of a plan.

    A step is its number of words and then the words. Each ends in NUL, so any path is safe.
    """
    words = map(os.fsdecode, stream.split(b"\0")[:-1])
    for count in words:
        if not count.isdecimal():
            raise SvtoolError(
                "Standard input is not a plan. recipes/common/lib.sh shows how one is written."
            )
        yield list(islice(words, int(count)))
