"""One svtool command line of a recipe, parsed."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from svtool.cli.stage_command import StageCommand
from svtool.errors import SvtoolError
from svtool.options import Options
from svtool.output import OutputKind, opening_bytes, write_text
from svtool.paths import PathLike

RESULT = OutputKind("a command's result", lambda path: opening_bytes(path).startswith(b'{"'))


@dataclass(frozen=True)
class Step:
    """A command line that is ready to run.

    Attributes:
        command: The command.
        words: The command line, from the command's name on.
        parsed: Those words, as click read them.
        arguments: The arguments of the command's function.
        options: Its options.
        result_file: Takes what the command prints, if it is to be kept.
    """

    command: StageCommand
    words: list[str]
    parsed: click.Context
    arguments: list[Any]
    options: Options
    result_file: Path | None

    @classmethod
    def parse(cls, command: StageCommand, words: list[str], result_file: Path | None) -> "Step":
        """Parses the words after the command's name."""
        if result_file:
            if command.declared.output or not command.declared.prints:
                raise SvtoolError(f"--into is for a command that only prints; not {command.name}.")
            words = ["--json", *words]
        parsed = command.parse(words)
        words = [command.declared.name, *words]
        return cls(command, words, parsed, *command.call(parsed), result_file)

    @property
    def name(self) -> str:
        return self.command.declared.name

    @property
    def line(self) -> str:
        """The step as a user would type it."""
        line = shlex.join(["svtool", *self.words])
        return f"{line} > {shlex.quote(str(self.result_file))}" if self.result_file else line

    @property
    def inputs(self) -> list[PathLike]:
        """Every file and folder that the step reads, but its option files."""
        return self.command.declared.inputs(self.arguments, self.options)

    @property
    def output(self) -> Path | None:
        """What the step writes, if anything."""
        output = self.arguments[-1] if self.command.declared.output else self.result_file
        return Path(output).absolute() if output else None

    def run(self, output: Path | None = None) -> str:
        """Runs the step in this process, perhaps to another output. Returns what it has to print."""
        arguments = [*self.arguments[:-1], output] if output else self.arguments
        result = self.command.declared.run(arguments, self.options)
        if not self.command.declared.prints:
            return ""
        if not result.get("valid", True):
            problems = result["problems"]
            raise SvtoolError(
                f"{self.arguments[0]} has {len(problems)} problems, such as {problems[0]['id']}: "
                f"{problems[0]['problem']}.\n"
                f"`svtool {shlex.join(self.words)}` lists them, and --fix leaves them out."
            )
        text = self.command.text_of(result, self.parsed) + "\n"
        if not self.result_file:
            return text
        write_text(self.result_file, RESULT, text)
        return ""

    def shard(self, index: int, count: int, part: Path) -> list[str]:
        """The command line that writes shard `index` of `count` to `part`."""
        words = list(self.words)
        output_position = max(i for i, word in enumerate(words) if word == self.arguments[-1])
        words[output_position] = str(part)
        return [sys.executable, "-P", "-m", "svtool", *words, "--shard", f"{index}/{count}"]
