"""The commands that run other commands. Each is named as text, so that listing it imports nothing."""

from typing import NamedTuple


class Runner(NamedTuple):
    """A command that runs other commands, and its line in `svtool --help`."""

    location: str  # module:name of its click command
    summary: str


RUNNERS = {
    "recipe": Runner(
        "svtool.cli.recipes:recipe", "Run an installed recipe, or copy it out to edit."
    ),
    "recipe-helper": Runner(
        "svtool.cli.recipe_helper:recipe_helper",
        "Serve a running recipe, which starts this itself.",
    ),
}
