"""Option files, which hold Kaldi's `--name=value` lines, and the `--config` option."""

import os
import re
from collections.abc import Iterator
from typing import Any

import click

from svtool.errors import SvtoolError
from svtool.paths import INSTALLED, PathLike
from svtool.text import read_chunks

# The dashes may be missing, or be a word processor's dash. A space will do for the equals sign.
SETTING = re.compile(r"(?:--|[–—])?(?P<name>[A-Za-z][\w-]*)(?:\s*=\s*|\s+|$)(?P<value>.*)")
COMMENT = re.compile(r"(^|\s)#.*")
QUOTED = re.compile(r"""(["'])(?P<text>.*)\1""")
BYTE_ORDER_MARK = "\ufeff"


def config_option() -> click.Option:
    """The `--config` option. Its files' values become the defaults of the other options."""
    return click.Option(
        ["--config"],
        type=click.Path(),
        metavar="FILE",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_set_defaults,
        help="Read --name=value lines from a file, or from conf/FILE.conf. Later files, then the "
        "command line, override.",
    )


def config_paths(ctx: click.Context) -> tuple[str, ...]:
    """The option files that a parsed command line named."""
    return ctx.meta["configs"]


def _own_or_installed(name: str) -> str:
    """The user's file or, if there is none, the one of that name in conf/."""
    installed = INSTALLED / "conf" / f"{name}.conf"
    return str(installed) if not os.path.lexists(name) and installed.is_file() else name


def _set_defaults(ctx: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> None:
    paths = tuple(map(_own_or_installed, paths))
    for path in paths:
        ctx.default_map = {**(ctx.default_map or {}), **read_config(path, ctx)}
    ctx.meta["configs"] = paths


def read_config(path: PathLike, ctx: click.Context) -> dict[str, Any]:
    """Reads an option file for the command of `ctx`.

    Returns:
        Converted values, by the parameter's name. An option that may be repeated has a list.
    """
    options_by_flag = {
        parameter.opts[0]: parameter
        for parameter in ctx.command.params
        if isinstance(parameter, click.Option) and parameter.expose_value
    }
    values: dict[str, Any] = {}
    for flag, text, where in read_settings(path):
        if flag not in options_by_flag and flag.startswith("--no-") and not text:
            flag = "--" + flag.removeprefix("--no-")
            text = "false"
        if flag not in options_by_flag:
            raise SvtoolError(f"{where}: {ctx.info_name} has no option {flag}. See its --help.")

        if flag == "--channel" and re.fullmatch(r"-?\d+", text):
            if text == "-1":  # Kaldi's for none
                continue
            text = _kaldi_channel(text, where)

        option = options_by_flag[flag]
        if option.is_flag and not text:
            text = "true"
        try:
            value = option.type.convert(text, None, ctx)
        except click.BadParameter as error:
            raise SvtoolError(f"{where}: {flag}: {error.message}") from None
        if option.multiple:
            values.setdefault(str(option.name), []).append(value)
        else:
            values[str(option.name)] = value
    return values


def _kaldi_channel(number: str, where: str) -> str:
    """The file may be Kaldi's, which counts channels from 0, or ours, which counts from 1."""
    if int(number) == 0:
        return "A"
    raise SvtoolError(
        f"{where}: --channel={number} is ambiguous, because Kaldi counts from 0 and svtool from 1. "
        "Write A for the first channel, or B for the second."
    )


def read_settings(path: PathLike) -> Iterator[tuple[str, str, str]]:
    """Each setting's flag, its value, and its place as an error names it."""
    for first_number, chunk in read_chunks(path):
        for number, line in enumerate(chunk.split("\n"), first_number):
            setting = COMMENT.sub("", line.lstrip(BYTE_ORDER_MARK)).strip()
            if setting:
                where = f"{path}, line {number}"
                yield *_flag_and_value(setting, where), where


def _flag_and_value(line: str, where: str) -> tuple[str, str]:
    """A line's flag, spelled as on the command line, and its value without quotes."""
    setting = SETTING.fullmatch(line)
    if not setting:
        raise SvtoolError(f"{where}: expected `--name=value`, but found `{line[:200]}`.")
    flag = "--" + setting["name"].lower().replace("_", "-")
    quoted = QUOTED.fullmatch(setting["value"])
    return flag, quoted["text"] if quoted else setting["value"]
