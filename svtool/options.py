"""How options are declared, checked and recorded."""

import json
import math
import os
import re
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from svtool.errors import SvtoolError
from svtool.paths import PathLike

T = TypeVar("T")


Part = TypeVar("Part", bound="Options")


def option(
    default: T,
    text: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    metavar: str | None = None,
    recorded: bool = True,
) -> T:
    """A field with its help text and bounds. One that cannot change a result is not `recorded`."""
    rules = {"low": low, "high": high, "choices": choices, "recorded": recorded}
    return field(default=default, metadata={"help": text, "metavar": metavar, **rules})


def input_file(text: str, metavar: str = "FILE", default: Any = None) -> Any:
    """A field that names something to read."""
    return field(default=default, metadata={"help": text, "metavar": metavar, "input": True})


def _plain(value: Any) -> Any:
    """A path or a NumPy number, as JSON takes it."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item()


def size_in_bytes(text: str, flag: str) -> int:
    size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMGT])(?:I?B)?", text.strip().upper())
    if not size or float(size[1]) < 1e-3:
        raise SvtoolError(f"{flag} is a size such as 256M or 4G, not {text}.")
    return int(float(size[1]) * 1024 ** ("KMGT".index(size[2]) + 1))


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of all options: bounds are checked alike for the command line and for Python."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, rules, name = getattr(self, spec.name), spec.metadata, flag_name(spec.name)
            if value is None:
                continue
            if isinstance(value, float) and not math.isfinite(value):
                raise SvtoolError(f"{name} must be a finite number, not {value}.")
            if rules.get("choices") and value not in rules["choices"]:
                raise SvtoolError(f"{name} is one of {', '.join(rules['choices'])}; not {value}.")
            if rules.get("low") is not None and value < rules["low"]:
                raise SvtoolError(f"{name} must be at least {rules['low']}, not {value}.")
            if rules.get("high") is not None and value > rules["high"]:
                raise SvtoolError(f"{name} can be at most {rules['high']}, not {value}.")
        for base in type(self).__mro__:
            if "check" in vars(base):
                vars(base)["check"](self)

    def check(self) -> None:
        """Refuses values that are wrong only together. Each base class's check is run too."""

    def record(self) -> dict[str, Any]:
        """The values that shaped the result, fit for JSON."""
        names = [spec.name for spec in fields(self) if spec.metadata.get("recorded", True)]
        return json.loads(json.dumps({name: getattr(self, name) for name in names}, default=_plain))

    def inputs(self) -> list[PathLike]:
        """The files and folders that these options name for reading."""
        named = [getattr(self, spec.name) for spec in fields(self) if spec.metadata.get("input")]
        return [
            path
            for given in named
            for path in (given if isinstance(given, tuple | list) else [given])
            if path
        ]

    def part(self, kind: type[Part], /, **changes: Any) -> Part:
        """Options of another class, with the values of the fields that the two share."""
        shared = {spec.name for spec in fields(kind)} & {spec.name for spec in fields(self)}
        return kind(**{**{name: getattr(self, name) for name in shared}, **changes})


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option(0, "Seed of all random draws.", low=0)
