"""A recipe's option files: its own folder in conf/, and the user's folder that overrides it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import click

from svtool.cli.config import read_config, read_settings
from svtool.cli.stage_command import StageCommand
from svtool.commands import NAMES
from svtool.errors import SvtoolError

RECIPE_FILE, CLUSTER_FILE = "recipe.conf", "cluster.conf"
FILE_IN_SCRIPT = re.compile(r"\$\{?conf\}?\"?/([\w.-]+\.conf)")
COMMAND_IN_SCRIPT = re.compile(r"\bsvtool ([a-z-]+)")
FILE_OF_ANY_KIND = "$conf/$kind.conf"  # a script that has this reads such files if they are there
BACKUP_ENDINGS = ("~", ".bak", ".orig")


def _commands_by_file(scripts: str) -> dict[str, list[str]]:
    """Each option file that the scripts name, with the svtool commands of its lines."""
    commands: dict[str, list[str]] = {}
    for line in scripts.replace("\\\n", " ").splitlines():
        if line.lstrip().startswith("#"):
            continue
        of_line = [name for name in COMMAND_IN_SCRIPT.findall(line) if name in NAMES]
        for file_name in FILE_IN_SCRIPT.findall(line):
            commands.setdefault(file_name, []).extend(of_line)
    return commands


def _require_known_options(path: Path, commands: list[str]) -> None:
    """Refuses a file that none of these commands could read."""
    failures = []
    for name in dict.fromkeys(commands):
        try:
            read_config(path, click.Context(StageCommand(name), info_name=name))
            return
        except SvtoolError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]


def _option_files_in(folder: Path, known: Collection[str]) -> list[Path]:
    """The files that are meant as option files, even under a name such as `ubm.conf.txt`."""
    stems = {name.removesuffix(".conf") for name in known}
    return [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and not (path.name.startswith(".") or path.name.endswith(BACKUP_ENDINGS))
        and (".conf" in path.name.lower() or path.name.lower().split(".")[0] in stems)
    ]


@dataclass(frozen=True)
class RecipeConf:
    """The folders of a recipe's option files.

    Attributes:
        own: The recipe's, which has a file for each of its stages.
        overrides: The user's, whose files override those of the same name line by line.
        kinds: The names of the kinds of vector. Such a file may be missing from `own`.
    """

    own: Path
    overrides: Path | None
    kinds: Collection[str]

    def _versions_of(self, name: str) -> list[Path]:
        paths = [folder / name for folder in (self.own, self.overrides) if folder]
        return [path for path in dict.fromkeys(paths) if path.is_file()]

    def with_overrides(self, words: list[str]) -> list[str]:
        """A command line with the user's file after each of the recipe's that it names."""
        result: list[str] = []
        remaining = iter(words)
        for word in remaining:
            flag, has_value, value = word.partition("=")
            if flag != "--config":
                result.append(word)
                continue
            path = Path(value if has_value else next(remaining, ""))
            is_own = path.parent == self.own and (path.exists() or path.stem in self.kinds)
            for version in self._versions_of(path.name) if is_own else [path]:
                result += ["--config", str(version)]
        return result

    def check(self, scripts: str) -> None:
        """Refuses a missing file, an unused one and an unknown option, before any work is done.

        Args:
            scripts: The text of the recipe, and of the functions that it has loaded.
        """
        commands = _commands_by_file(scripts)
        commands[RECIPE_FILE] = []
        for name in commands:
            if not (self.own / name).is_file():
                raise SvtoolError(
                    f"{self.own / name} is missing, and the recipe reads it. It may be empty."
                )
        if FILE_OF_ANY_KIND in scripts:
            commands = {f"{kind}.conf": ["extract-vectors"] for kind in self.kinds} | commands
        for folder in filter(None, (self.own, self.overrides)):
            for path in _option_files_in(folder, commands):
                if path.name == CLUSTER_FILE:
                    continue
                if path.name not in commands:
                    raise SvtoolError(
                        f"This recipe would not read {path}. Its files are "
                        f"{', '.join(sorted(file.name for file in self.own.glob('*.conf')))}."
                    )
                _require_known_options(path, commands[path.name])

    def settings(self) -> dict[str, tuple[list[str], str]]:
        """Each name in recipe.conf, with its values in the last file that has it, and its place."""
        settings: dict[str, tuple[list[str], str]] = {}
        for path in self._versions_of(RECIPE_FILE):
            in_file: dict[str, tuple[list[str], str]] = {}
            for flag, value, where in read_settings(path):
                values, _ = in_file.setdefault(flag.removeprefix("--"), ([], where))
                values.append(value)
            settings |= in_file
        return settings
