"""A click command made from a row of the table and from its stage's options."""

import json
import logging
import re
import sys
from dataclasses import Field, fields
from pkgutil import resolve_name
from typing import Any, get_args

import click

from svtool.cli.commands import COMMANDS
from svtool.cli.config import read_config
from svtool.cli.printing import render
from svtool.options.base import Options, flag_name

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


def _argument(index: int, word: str) -> click.Argument:
    nargs, required = -1 if "..." in word else 1, not word.startswith("[")
    return click.Argument(
        [f"argument{index}"], required=required, metavar=word, nargs=nargs, type=click.Path()
    )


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
    def __init__(self, name: str) -> None:
        self.row = row = COMMANDS[name]
        self.options: type[Options] = resolve_name(
            f"svtool.options.{row.options or 'base:Options'}"
        )
        # A stage's own options come before those that it inherits.
        bases = [
            getattr(base, "__dataclass_fields__", {}).values()
            for base in reversed(self.options.__mro__)
        ]
        specs = sorted(
            fields(self.options), key=lambda f: -[f in base for base in bases].index(True)
        )
        params = [_argument(i, word) for i, word in enumerate(row.arguments.split())] + list(
            map(option_of, specs)
        )
        if row.prints:
            params.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
            )
        epilog = f"\b\nExample:\n  svtool {name} {row.example}"
        super().__init__(name, params=[*params, config_option()], help=row.summary, epilog=epilog)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Also takes Kaldi's --flag=true and --flag=false."""
        flags = {p.opts[0]: p.secondary_opts[0] for p in self.params if p.secondary_opts}
        for at, word in enumerate(args):
            if (given := re.fullmatch(r"(--[\w-]+)=(.*)", word)) and given[1] in flags:
                args[at] = given[1] if click.BOOL.convert(given[2], None, ctx) else flags[given[1]]
        return super().parse_args(ctx, args)

    def call(self, ctx: click.Context) -> tuple[list[Any], Options]:
        """The arguments and options that the stage gets."""
        arguments = [ctx.params[f"argument{i}"] for i in range(len(self.row.arguments.split()))]
        return arguments, self.options(**{f.name: ctx.params[f.name] for f in fields(self.options)})

    def stage(self, arguments: list[Any], options: Options) -> Any:
        function = resolve_name(
            f"svtool.stages.{self.row.stage}:{str(self.name).replace('-', '_')}"
        )
        return function(*arguments, options) if self.row.options else function(*arguments)

    def invoke(self, ctx: click.Context) -> None:
        arguments, options = self.call(ctx)
        start_logging()
        if ctx.meta["configs"] and self.row.has_output:
            resolve_name("svtool.stages.base:refuse_overwrite")(arguments[-1], ctx.meta["configs"])
        if (result := self.stage(arguments, options)) is not None:
            click.echo(json.dumps(result) if ctx.params.get("as_json") else render(result))
            if not result.get("valid", True):
                ctx.exit(1)
