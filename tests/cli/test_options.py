"""How the fields of an options class become command-line options."""

from dataclasses import dataclass, fields

import click
import pytest

from svtool.cli.config import config_option
from svtool.cli.stage_command import option_of
from svtool.options import Options, option
from tests.support import write

EXTRACTORS = {"mfcc": object(), "fbank": object()}


@dataclass(frozen=True, kw_only=True)
class ExampleOptions(Options):
    features: str = option("mfcc", "A name from a table.", choices=EXTRACTORS)
    centre: bool | None = option(None, "A flag that may be left undecided.")


def parse(*words):
    parameters = [option_of(field) for field in fields(ExampleOptions)]
    command = click.Command("example", params=[*parameters, config_option()])
    context = command.make_context("example", [str(word) for word in words])
    return ExampleOptions(**context.params)


def test_the_choices_may_be_the_names_in_a_table():
    assert parse("--features", "FBANK").features == "fbank"
    with pytest.raises(click.BadParameter, match="'mfcc', 'fbank'"):
        parse("--features", "plp")


@pytest.mark.parametrize(
    ("words", "expected"), [([], None), (["--centre"], True), (["--no-centre"], False)]
)
def test_an_optional_flag_is_none_unless_it_is_given(words, expected):
    assert parse(*words).centre is expected


@pytest.mark.parametrize(
    ("line", "expected"), [("", None), ("--centre", True), ("--no-centre", False)]
)
def test_an_option_file_may_decide_an_optional_flag(tmp_path, line, expected):
    assert parse("--config", write(tmp_path / "a.conf", line + "\n")).centre is expected
