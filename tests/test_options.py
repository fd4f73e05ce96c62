"""Options: validation, and the flags, command and signature that derive from a field."""

import inspect
import shlex
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Literal

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ewom_core
from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand
from ewom_core.errors import InvalidInputError
from ewom_core.export.command import format_command
from ewom_core.options import Filters, Option, Options


class ExampleOptions(Options, frozen=True, kw_only=True):
    count: Annotated[int, Option("Count", "A count.", ge=1, le=1000)] = 5
    share: Annotated[float | None, Option("Share", "A share.", gt=0, lt=1)] = None
    color: Annotated[Literal["red", "blue"], Option("Color", "A color.")] = "red"
    enabled: Annotated[bool, Option("Enabled", "A switch.")] = True
    sides: Annotated[tuple[Literal["left", "right"], ...], Option("Sides", "Sides.")] = ("left",)
    words: Annotated[tuple[str, ...], Option("Words", "Words.", flag="--word")] = ()
    starts: Annotated[Mapping[str, date], Option("Starts", "Dates.", split_commas=False)] = {}


def parse_command(line):
    parsed = []

    @click.command(cls=AnalysisCommand, options_class=f"{__name__}:ExampleOptions")
    @flags.with_filters
    def example(**keywords):
        parsed.append(ExampleOptions(**keywords))

    outcome = CliRunner().invoke(example, shlex.split(line)[2:], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr
    return parsed[0]


def test_values_are_converted_and_none_means_the_default():
    options = ExampleOptions(count=np.int64(7), color=None, words="one", starts={"A": "2024-03-05"})
    assert options.settings == {
        "count": 7,
        "color": "red",
        "enabled": True,
        "sides": ["left"],
        "words": ["one"],
        "starts": {"A": "2024-03-05"},
    }
    assert type(options.count) is int


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"count": 0}, "`count` must be at least 1 and at most 1,000, got 0."),
        ({"count": 2.5}, "`count` must be an integer, got 2.5."),
        ({"share": 1}, "`share` must be greater than 0 and less than 1, got 1."),
        ({"share": float("nan")}, "`share` must be a finite number, got nan."),
        ({"color": "green"}, "`color` must be 'red' or 'blue', got 'green'."),
        ({"starts": {"A": "soon"}}, "`starts` must be a date written as YYYY-MM-DD, got 'soon'."),
    ],
)
def test_invalid_value_error_names_the_parameter_and_the_value(values, message):
    with pytest.raises(InvalidInputError) as raised:
        ExampleOptions(**values)
    assert str(raised.value) == message


NAMES = st.text("ab ,\"'$-", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(
    st.builds(
        ExampleOptions,
        count=st.integers(1, 1000),
        share=st.none() | st.floats(0.001, 0.999),
        color=st.sampled_from(["red", "blue"]),
        enabled=st.booleans(),
        sides=st.lists(st.sampled_from(["left", "right"]), max_size=2),
        words=st.lists(NAMES, max_size=3),
        starts=st.dictionaries(NAMES, st.dates(), max_size=2),
        filters=st.builds(Filters, st.lists(NAMES, max_size=2), st.none(), st.none(), st.just({})),
    )
)
def test_printed_command_parses_to_the_same_options(options):
    assert parse_command(format_command("example", options, {})) == options


def test_default_options_print_no_flag():
    assert format_command("example", ExampleOptions(), {}) == "ewom example"


def test_api_signature_shows_inputs_and_options():
    parameters = inspect.signature(ewom_core.stocks).parameters
    assert list(parameters)[:2] == ["posts", "prices"]
    assert parameters["signal"].default == "label"
    assert "signal: Average the labels" in ewom_core.stocks.__doc__
