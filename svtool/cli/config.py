"""Option files: Kaldi's `--name=value` lines."""

import re
from typing import Any

import click

from svtool.errors import SvtoolError
from svtool.text import read_chunks

LINE = re.compile(r"(?:--|[–—])?([A-Za-z][\w-]*)(?:\s*=\s*|\s+|$)(.*)")


def read_config(path: str, options: dict[str, click.Option], ctx: click.Context) -> dict[str, Any]:
    """Values by parameter name. `options` are the command's, by flag."""
    values: dict[str, Any] = {}
    for first, text in read_chunks(path):
        for number, line in enumerate(text.split("\n"), first):
            if not (line := re.sub(r"(^|\s)#.*", "", line.lstrip("\ufeff")).strip()):
                continue
            where = f"{path}, line {number}"
            if not (given := LINE.fullmatch(line)):
                raise SvtoolError(f"{where}: expected `--name=value`, but found `{line[:200]}`.")
            flag = "--" + given[1].lower().replace("_", "-")
            value = re.sub(r"""^(["'])(.*)\1$""", r"\2", given[2])
            if flag not in options and not value and flag.startswith("--no-"):
                flag, value = "--" + flag.removeprefix("--no-"), "false"
            if flag not in options:
                raise SvtoolError(f"{where}: {ctx.info_name} has no option {flag}. See its --help.")
            option = options[flag]
            try:
                converted = option.type.convert(value or "true" * option.is_flag, None, ctx)
            except click.BadParameter as error:
                raise SvtoolError(f"{where}: {flag}: {error.message}") from None
            name = str(option.name)
            values[name] = [*values.get(name, []), converted] if option.multiple else converted
    return values
