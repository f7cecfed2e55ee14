"""How a command is declared. The command line, `svtool.api` and the reference all read this."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from svtool.commands import NAMES
from svtool.options import Options
from svtool.paths import PathLike

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Abridger = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Argument:
    """A positional argument of a command."""

    name: str  # of the function's parameter
    usage: str  # as help shows it: `FEATS.h5`, `SCORES...` or `[AUDIO]...`
    is_path: bool

    @property
    def repeats(self) -> bool:
        return self.usage.endswith("...")

    @property
    def required(self) -> bool:
        return not self.usage.startswith("[")


@dataclass(frozen=True)
class Command:
    """All that is known of a command, read from its file."""

    name: str
    summary: str  # the file's docstring
    example: str
    arguments: tuple[Argument, ...]
    output: str | None  # the argument that it writes, which comes last
    makes: str | None  # that output's kind, if it is always the same
    options: type[Options] | None
    prints: bool  # whether the function returns a result
    abridged: Abridger
    function: Callable[..., Any]

    def run(self, arguments: Sequence[Any], options: Options) -> Any:
        """Calls the function. `options` are left out for a command that has none."""
        return self.function(*arguments, options) if self.options else self.function(*arguments)

    def inputs(self, arguments: Sequence[Any], options: Options) -> list[PathLike]:
        """Every file and folder that a call with these arguments and options reads."""
        paths: list[PathLike] = []
        for argument, value in zip(self.arguments, arguments, strict=True):
            if value and argument.is_path and argument.name != self.output:
                paths += value if isinstance(value, list | tuple) else [value]
        return paths + options.inputs()


_declared: dict[str, Command] = {}


def command(
    usage: str,
    example: str,
    writes: str | None = None,
    makes: str | None = None,
    abridged: Abridger = dict,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Declares a function as the command of the same name.

    Its parameters are the command's arguments, then perhaps `options`, whose class gives the
    command's options. What it returns is printed.

    Args:
        usage: A word for each argument, as help shows it.
        example: The arguments and options of a typical call.
        writes: The parameter that names the output. Every other path is an input.
        makes: The output's kind, as `output_kind` names it, so that a file of another kind is
            refused before the work. A command whose kind depends on its call sees to that itself.
        abridged: Gives the part of a result that is printed for a person. JSON has it all.
    """

    def declare(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(function)
        parameters = dict(signature.parameters)
        options = parameters.pop("options", None)

        @wraps(function)
        def guarded(*positional: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            from svtool.pipeline.running import running

            call = signature.bind(*positional, **keywords)
            call.apply_defaults()
            chosen = call.arguments.get("options", Options())
            inputs = declared.inputs([call.arguments[name] for name in parameters], chosen)
            with running(call.arguments[writes] if writes else None, makes, inputs, chosen):
                return function(*positional, **keywords)

        declared = Command(
            name=function.__name__.replace("_", "-"),
            summary=str(import_module(function.__module__).__doc__),
            example=example,
            arguments=tuple(
                Argument(name, word, is_path=parameter.annotation is not str)
                for (name, parameter), word in zip(parameters.items(), usage.split(), strict=True)
            ),
            output=writes,
            makes=makes,
            options=options.annotation if options else None,
            prints=signature.return_annotation is not None,
            abridged=abridged,
            function=guarded,
        )
        _declared[declared.name] = declared
        return guarded

    return declare


def load_command(name: str) -> Command:
    """The command of this name, such as `train-ubm`. Its file is imported now."""
    import_module(f"svtool.commands.{name.replace('-', '_')}")
    return _declared[name]


def all_commands() -> list[Command]:
    """Every command, in the order of `svtool --help`."""
    return [load_command(name) for name in NAMES]
