"""Reading TOML tables into options, with errors that name the table and the key."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, TypeVar, get_args, get_origin

from svtool.errors import SvtoolError
from svtool.options import Options

Settings = TypeVar("Settings", bound=Options)
TYPE_WORDS: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "quoted text",
}


@dataclass(frozen=True)
class Table:
    """A TOML table. A key is spelt as an option is, with hyphens or underscores.

    Attributes:
        values: By key, with underscores.
        where: The file and the table, for messages.
    """

    values: dict[str, Any]
    where: str

    @classmethod
    def of(cls, values: object, where: str) -> "Table":
        """From what tomllib gave."""
        if not isinstance(values, dict):
            raise SvtoolError(f"{where} must be a table.")
        return cls({key.replace("-", "_"): value for key, value in values.items()}, where)

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def table(self, key: str) -> "Table":
        """The table under this key, which is empty if there is none."""
        return Table.of(self.values.get(key, {}), f"{self.where}, {_spelt(key)}")

    def tables(self, key: str) -> list["Table"]:
        """The array of tables under this key."""
        items = self.values.get(key, [])
        if not isinstance(items, list):
            raise SvtoolError(f"{self.where}: write [[{_spelt(key)}]], with double brackets.")
        return [
            Table.of(item, f"{self.where}, {_spelt(key)} {number}")
            for number, item in enumerate(items, 1)
        ]

    def over(self, defaults: "Table") -> "Table":
        """This table, with the keys that it lacks taken from another."""
        return Table(defaults.values | self.values, self.where)

    def without(self, keys: Collection[str]) -> "Table":
        return Table({k: v for k, v in self.values.items() if k not in keys}, self.where)

    def require_only(self, keys: Collection[str]) -> None:
        """Refuses any other key, which would have no effect."""
        for key in self.values:
            if key not in keys:
                known = ", ".join(map(_spelt, keys))
                raise SvtoolError(f"{self.where}: there is no {_spelt(key)}. It takes {known}.")

    def settings(self, kind: type[Settings], **defaults: Any) -> Settings:
        """The table as options of this class. `defaults` replace the class's own."""
        types = {spec.name: spec.type for spec in fields(kind)}
        self.require_only(types)
        values = {key: self._typed(key, value, types[key]) for key, value in self.values.items()}
        try:
            settings = kind.of_given(defaults | values)
            settings.require_effects()
            return settings
        except SvtoolError as error:
            raise SvtoolError(f"{self.where}: {error}") from None

    def _typed(self, key: str, value: object, annotation: object) -> object:
        """The value as a field with this annotation takes it: a plain type, optional or in a tuple."""
        expected, *_ = get_args(annotation) or [annotation]
        if get_origin(annotation) is tuple:
            if not isinstance(value, list):
                raise SvtoolError(f"{self.where}: {_spelt(key)} is a list, not {value!r}.")
            return tuple(self._typed(key, item, expected) for item in value)
        if expected is float and type(value) is int:
            return float(value)
        if type(value) is not expected:
            raise SvtoolError(
                f"{self.where}: {_spelt(key)} is {TYPE_WORDS[expected]}, not {value!r}."
            )
        return value


def _spelt(key: str) -> str:
    return key.replace("_", "-")
