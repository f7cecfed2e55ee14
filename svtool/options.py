"""How options are declared, checked and recorded.

Options are frozen dataclasses. One declaration of a field serves the command line, option files,
Python and the record in an output's header. Modules of options import no numerical library.
"""

import json
import math
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, TypeVar

from svtool.errors import SvtoolError
from svtool.paths import PathLike

Value = TypeVar("Value")
OtherOptions = TypeVar("OtherOptions", bound="Options")


def option(
    default: Value,
    text: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Collection[str] = (),
    metavar: str | None = None,
    recorded: bool = True,
) -> Value:
    """Declares a field of an options class.

    Args:
        default: Its value when none is given.
        text: Its help.
        low: The least value allowed.
        high: The greatest value allowed.
        choices: The only values allowed, or a table that has them as its keys.
        metavar: What help calls the value.
        recorded: False for an option that cannot change a result, such as the number of threads.
    """
    rules = {"low": low, "high": high, "choices": choices, "recorded": recorded}
    return field(default=default, metadata={"help": text, "metavar": metavar, **rules})


def input_file(text: str, metavar: str = "FILE", default: Any = None) -> Any:
    """Declares a field that names something to read. With a default of (), it may be repeated."""
    return field(default=default, metadata={"help": text, "metavar": metavar, "input": True})


def size_in_bytes(text: str, flag: str) -> int:
    """The bytes in a size such as 256M. An error names `flag`."""
    size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMGT])(?:I?B)?", text.strip().upper())
    if not size or float(size[1]) < 1e-3:
        raise SvtoolError(f"{flag} is a size such as 256M or 4G, not {text}.")
    return int(float(size[1]) * 1024 ** ("KMGT".index(size[2]) + 1))


def flag_name(name: str) -> str:
    """A field's name as the command line spells it."""
    return "--" + name.replace("_", "-")


def _as_json(value: Any) -> Any:
    """A path or a NumPy number, as JSON takes it."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item()


def _check_value(spec: Field[Any], value: Any) -> None:
    rules, flag = spec.metadata, flag_name(spec.name)
    if isinstance(value, float) and not math.isfinite(value):
        raise SvtoolError(f"{flag} must be a finite number, not {value}.")
    if rules.get("choices") and value not in rules["choices"]:
        raise SvtoolError(f"{flag} is one of {', '.join(rules['choices'])}; not {value}.")
    if rules.get("low") is not None and value < rules["low"]:
        raise SvtoolError(f"{flag} must be at least {rules['low']}, not {value}.")
    if rules.get("high") is not None and value > rules["high"]:
        raise SvtoolError(f"{flag} can be at most {rules['high']}, not {value}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of all options. Values are checked alike for the command line and for Python."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is not None:
                _check_value(spec, value)
        for base in type(self).__mro__:
            if "check" in vars(base):
                vars(base)["check"](self)

    def check(self) -> None:
        """Refuses values that are wrong only together. Each base class's check is run too."""

    @classmethod
    def of_given(cls, given: dict[str, Any]) -> Self:
        """From the values that a user spelt out. One of them may imply another."""
        return cls(**given)

    def check_effects(self) -> None:
        """Refuses a changed option that the others leave without effect.

        Unlike `check`, it is for what a user asks now: stored files may hold such options.
        """

    def require_effects(self) -> None:
        """Runs the `check_effects` of each base class."""
        for base in type(self).__mro__:
            if "check_effects" in vars(base):
                vars(base)["check_effects"](self)

    def record(self) -> dict[str, Any]:
        """The values that shaped the result, fit for JSON."""
        names = [spec.name for spec in fields(self) if spec.metadata.get("recorded", True)]
        values = {name: getattr(self, name) for name in names}
        return json.loads(json.dumps(values, default=_as_json))

    def changed(self) -> list[str]:
        """The names of the fields that differ from their defaults."""
        return [spec.name for spec in fields(self) if getattr(self, spec.name) != spec.default]

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Refuses a change to any of these options, which would have no effect for this reason."""
        changed = self.changed()
        for name in names:
            if name in changed:
                raise SvtoolError(f"{flag_name(name)} has no effect here: {reason}. Leave it out.")

    def inputs(self) -> list[PathLike]:
        """The files and folders that these options name for reading."""
        paths: list[PathLike] = []
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value and spec.metadata.get("input"):
                paths += value if isinstance(value, tuple | list) else [value]
        return paths

    def part(self, kind: type[OtherOptions], /, **changes: Any) -> OtherOptions:
        """Options of another class, with the values of the fields that the two share."""
        shared = {spec.name for spec in fields(kind)} & {spec.name for spec in fields(self)}
        return kind(**{name: getattr(self, name) for name in shared} | changes)


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    """Of whatever draws at random."""

    seed: int = option(0, "Seed of all random draws.", low=0)


@dataclass(frozen=True, kw_only=True)
class Replacing(Options):
    """Of every command that writes."""

    force: bool = option(
        False, "Replace a file that is not an earlier output of the same kind.", recorded=False
    )
