"""A recipe's plan: its commands, parsed."""

import json
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from svtool.cli.stage_command import StageCommand
from svtool.commands import NAMES
from svtool.commands.declaration import Command, load_command
from svtool.errors import SvtoolError
from svtool.options import Options
from svtool.output import write_text


@dataclass(frozen=True)
class Step:
    command: Command
    words: list[str]
    arguments: list[Any]
    options: Options
    output: Path

    @classmethod
    def parse(cls, words: list[str]) -> "Step":
        """`COMMAND ...`, or `--into FILE COMMAND ...` for a command that only prints."""
        into, words = (
            (words[1], words[2:]) if words[:1] == ["--into"] and len(words) > 1 else (None, words)
        )
        if not words or words[0] not in NAMES or bool(load_command(words[0]).output) == bool(into):
            raise SvtoolError(
                f"`{' '.join(words)}` is not a step. A step is a command that writes, or "
                "`--into FILE` and one that prints."
            )
        command = StageCommand(words[0])
        arguments, options = command.call(command.make_context(f"svtool {words[0]}", words[1:]))
        return cls(command.declared, words, arguments, options, Path(into or arguments[-1]))

    @property
    def inputs(self) -> list[Any]:
        return self.command.inputs(self.arguments, self.options)

    def run(self, **changes: Any) -> None:
        result = self.command.run(self.arguments, replace(self.options, **changes))
        if not self.command.output:
            if not result.get("valid", True):
                first = result["problems"][0]
                raise SvtoolError(
                    f"{self.arguments[0]} has {len(result['problems'])} problems, such as {first['id']}: "
                    f"{first['problem']}.\n"
                    f"`svtool {shlex.join(self.words)}` lists them, and --fix leaves them out."
                )
            write_text(self.output, json.dumps(result) + "\n")

    def shard(self, index: int, count: int, part: Path) -> list[str]:
        """The command line that makes one part of the output."""
        at = max(i for i, word in enumerate(self.words) if word == self.arguments[-1])
        words = [*self.words[:at], str(part), *self.words[at + 1 :], "--shard", f"{index}/{count}"]
        return [sys.executable, "-P", "-m", "svtool", *words]


def read_plan(stream: bytes) -> Iterator[list[str]]:
    """Each step is its number of words and then the words, all ended by NUL: any path is safe."""
    words = map(os.fsdecode, stream.split(b"\0")[:-1])
    for count in words:
        if not count.isdecimal():
            raise SvtoolError(
                "Standard input is not a plan. recipes/common/lib.sh shows how one is written."
            )
        yield list(islice(words, int(count)))
