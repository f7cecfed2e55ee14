"""A click command made from a command's declaration."""

import inspect
import json
import logging
import re
import sys
from dataclasses import Field, fields
from typing import Any, get_args

import click

from svtool.cli.config import read_config
from svtool.cli.printing import render
from svtool.commands.declaration import Argument, load_command
from svtool.options import Options, flag_name

TYPES: dict[Any, click.ParamType] = {bool: click.BOOL, int: click.INT, float: click.FLOAT}


def option_of(spec: Field[Any]) -> click.Option:
    flag, about = flag_name(spec.name), spec.metadata
    kind: click.ParamType = TYPES.get((get_args(spec.type) or [spec.type])[0], click.STRING)
    if about.get("choices"):
        kind = click.Choice(about["choices"], case_sensitive=False)
    elif about.get("input"):
        kind = click.Path()
    shown: dict[str, Any] = {"help": about["help"], "default": spec.default, "show_default": True}
    if kind is click.BOOL:
        return click.Option([f"{flag}/--no-{flag[2:]}", spec.name], **shown)
    many = isinstance(spec.default, tuple)
    return click.Option(
        [flag, spec.name], type=kind, metavar=about["metavar"], multiple=many, **shown
    )


def _argument_of(argument: Argument) -> click.Argument:
    return click.Argument(
        [f"argument_{argument.name}"],  # an option may have the same name
        required=argument.required,
        metavar=argument.usage,
        nargs=-1 if argument.repeats else 1,
        type=click.Path(),
    )


def _own_fields_first(options: type[Options]) -> list[Field[Any]]:
    """A command's own options, then those that it inherits, from the nearest base class on."""
    specs = {spec.name: spec for spec in fields(options)}
    names = [name for base in options.__mro__ for name in inspect.get_annotations(base)]
    return [specs[name] for name in dict.fromkeys(names) if name in specs]


def _apply_config(ctx: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> None:
    options = {
        p.opts[0]: p for p in ctx.command.params if isinstance(p, click.Option) and p.expose_value
    }
    for path in paths:
        ctx.default_map = {**(ctx.default_map or {}), **read_config(path, options, ctx)}
    ctx.meta["configs"] = paths


def config_option() -> click.Option:
    return click.Option(
        ["--config"],
        type=click.Path(),
        metavar="FILE",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_apply_config,
        help="Read --name=value lines. Later files, then the command line, override.",
    )


class _Labelled(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        erase_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        return erase_bar + "Warning: " * (record.levelno >= logging.WARNING) + record.getMessage()


def start_logging() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.setFormatter(_Labelled())
    logger = logging.getLogger("svtool")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    return handler


class StageCommand(click.Command):
    """The command line of one declared command."""

    def __init__(self, name: str) -> None:
        self.declared = load_command(name)
        self.options = self.declared.options or Options
        params: list[click.Parameter] = list(map(_argument_of, self.declared.arguments))
        params += map(option_of, _own_fields_first(self.options))
        if self.declared.prints:
            params.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
            )
        super().__init__(
            name,
            params=[*params, config_option()],
            help=self.declared.summary,
            epilog=f"\b\nExample:\n  svtool {name} {self.declared.example}",
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Also takes Kaldi's --flag=true and --flag=false."""
        flags = {p.opts[0]: p.secondary_opts[0] for p in self.params if p.secondary_opts}
        for at, word in enumerate(args):
            if (given := re.fullmatch(r"(--[\w-]+)=(.*)", word)) and given[1] in flags:
                args[at] = given[1] if click.BOOL.convert(given[2], None, ctx) else flags[given[1]]
        return super().parse_args(ctx, args)

    def call(self, ctx: click.Context) -> tuple[list[Any], Options]:
        """The arguments and options that the command's function gets."""
        arguments = [ctx.params[f"argument_{each.name}"] for each in self.declared.arguments]
        values = {spec.name: ctx.params[spec.name] for spec in fields(self.options)}
        return arguments, self.options(**values)

    def invoke(self, ctx: click.Context) -> None:
        from svtool.pipeline.running import refuse_overwrite

        arguments, options = self.call(ctx)
        start_logging()
        if self.declared.output:
            refuse_overwrite(arguments[-1], ctx.meta["configs"])
        result = self.declared.run(arguments, options)
        if self.declared.prints:
            click.echo(json.dumps(result) if ctx.params["as_json"] else render(result))
            if not result.get("valid", True):
                ctx.exit(1)
