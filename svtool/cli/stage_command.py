"""A click command made from a command's declaration."""

import inspect
import json
import re
from dataclasses import Field, fields
from typing import Any, get_args

import click
from click.core import ParameterSource

from svtool.cli.config import config_option, config_paths
from svtool.cli.logs import start_logging
from svtool.cli.printing import render
from svtool.commands.declaration import Argument, load_command
from svtool.options import Options, flag_name


class WholeNumber(click.types.IntParamType):
    """An integer, which may be written as Kaldi's option files write one: `16000.0`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if isinstance(value, str):
            value = re.sub(r"(?<=\d)\.0*$", "", value)
        return super().convert(value, param, ctx)


CLICK_TYPES: dict[object, click.ParamType] = {
    bool: click.BOOL,
    int: WholeNumber(),
    float: click.FLOAT,
}
FLAG_WITH_VALUE = re.compile(r"(?P<flag>--[\w-]+)=(?P<value>.*)")


def option_of(field: Field[Any]) -> click.Option:
    """The command-line option for a field of an options class.

    A boolean becomes `--name/--no-name`, and keeps its default, even None, if neither is given.
    A tuple becomes an option that may be repeated.
    """
    flag = flag_name(field.name)
    click_type = _click_type(field)
    if click_type is click.BOOL:
        return click.Option(
            [f"{flag}/--no-{flag.removeprefix('--')}", field.name],
            help=field.metadata["help"],
            default=field.default,
            show_default=True,
        )
    return click.Option(
        [flag, field.name],
        type=click_type,
        metavar=field.metadata["metavar"],
        multiple=isinstance(field.default, tuple),
        help=field.metadata["help"],
        default=field.default,
        show_default=True,
    )


def _click_type(field: Field[Any]) -> click.ParamType:
    choices = field.metadata.get("choices")  # a tuple of names, or a table keyed by them
    if choices:
        return click.Choice(list(choices), case_sensitive=False)
    if field.metadata.get("input"):
        return click.Path()
    inner_types = get_args(field.type)  # of `int | None` or `tuple[int, ...]`, the first counts
    value_type = inner_types[0] if inner_types else field.type
    return CLICK_TYPES.get(value_type, click.STRING)


def _parameter_name(argument: Argument) -> str:
    """An argument's name in click. It has a prefix because an option may have the same name."""
    return f"argument_{argument.name}"


def _argument_of(argument: Argument) -> click.Argument:
    return click.Argument(
        [_parameter_name(argument)],
        required=argument.required,
        metavar=argument.usage,
        nargs=-1 if argument.repeats else 1,
        type=click.Path(),
    )


def _fields_in_help_order(options_class: type[Options]) -> list[Field[Any]]:
    """A command's own options, then those that it inherits, from the nearest base class on."""
    fields_by_name = {field.name: field for field in fields(options_class)}
    names = [name for base in options_class.__mro__ for name in inspect.get_annotations(base)]
    return [fields_by_name[name] for name in dict.fromkeys(names) if name in fields_by_name]


class StageCommand(click.Command):
    """The command line of one declared command.

    Attributes:
        declared: The declaration, which has the command's function.
        options_class: The class of its options; the empty base class if it has none.
    """

    def __init__(self, name: str) -> None:
        self.declared = load_command(name)
        self.options_class = self.declared.options or Options
        parameters: list[click.Parameter] = []
        parameters += [_argument_of(argument) for argument in self.declared.arguments]
        parameters += [option_of(field) for field in _fields_in_help_order(self.options_class)]
        if self.declared.prints:
            parameters.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
            )
        parameters.append(config_option())
        super().__init__(
            name,
            params=parameters,
            help=self.declared.summary,
            # \b tells click not to rewrap the paragraph.
            epilog=f"\b\nExample:\n  svtool {name} {self.declared.example}",
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parses as click does, and also takes Kaldi's `--flag=true` and `--flag=false`."""
        negations = {
            parameter.opts[0]: parameter.secondary_opts[0]
            for parameter in self.params
            if parameter.secondary_opts
        }
        for position, word in enumerate(args):
            match = FLAG_WITH_VALUE.fullmatch(word)
            if match and match["flag"] in negations:
                is_on = click.BOOL.convert(match["value"], None, ctx)
                args[position] = match["flag"] if is_on else negations[match["flag"]]
        return super().parse_args(ctx, args)

    def call(self, ctx: click.Context) -> tuple[list[Any], Options]:
        """The arguments and options for the command's function, from a parsed command line."""
        arguments = [ctx.params[_parameter_name(argument)] for argument in self.declared.arguments]
        given = {
            field.name: ctx.params[field.name]
            for field in fields(self.options_class)
            if ctx.get_parameter_source(field.name) is not ParameterSource.DEFAULT
        }
        return arguments, self.options_class.of_given(given)

    def parse(self, words: list[str]) -> click.Context:
        """The parsed command line, from the words after the command's name."""
        return self.make_context(f"svtool {self.name}", list(words))

    def text_of(self, result: dict[str, Any], ctx: click.Context) -> str:
        """The result as this command line asks for it to be printed."""
        if ctx.params["as_json"]:
            return json.dumps(result)
        return render(self.declared.abridged(result))

    def invoke(self, ctx: click.Context) -> None:
        """Runs the command and prints its result. One that is not `valid` exits with status 1."""
        from svtool.pipeline.running import refuse_overwrite

        arguments, options = self.call(ctx)
        start_logging()
        if self.declared.output:
            # The function guards its own inputs, but never sees the option files.
            refuse_overwrite(arguments[-1], config_paths(ctx))
        result = self.declared.run(arguments, options)
        if self.declared.prints:
            click.echo(self.text_of(result, ctx))
            if not result.get("valid", True):
                ctx.exit(1)
