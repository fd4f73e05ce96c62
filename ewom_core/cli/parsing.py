"""Parsers of the lists and pairs that flags take. Each raises ``ValueError`` on bad syntax."""

import csv
from collections.abc import Callable, Iterable
from typing import Any

import click


def parse_list(arguments: Iterable[str]) -> tuple[str, ...]:
    """Split each of ``arguments`` at its commas. Double quotes protect a comma."""
    rows = csv.reader("\n".join(arguments).splitlines(), skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())


def parse_pairs(arguments: Iterable[str]) -> dict[str, str]:
    """Parse ``NAME=VALUE`` arguments. The last value of a repeated name is kept."""
    return {name: values[-1] for name, values in parse_groups(arguments).items()}


def parse_groups(arguments: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Parse ``NAME=VALUE`` arguments, collecting the values of a repeated name."""
    groups: dict[str, tuple[str, ...]] = {}
    for argument in arguments:
        name, separator, value = map(str.strip, argument.partition("="))
        if not separator:
            raise ValueError(argument)
        groups[name] = (*groups.get(name, ()), value)
    return groups


def parse_roles(arguments: Iterable[str]) -> dict[str, str | None]:
    """Parse ``ROLE=NAME`` arguments. An empty name becomes None, which unsets the role."""
    return {role.lower(): name or None for role, name in parse_pairs(arguments).items()}


def to_callback(parse: Callable[[Any], Any]) -> Callable[..., Any]:
    """Return a click callback that applies ``parse``, and reports its syntax errors."""

    def parse_value(_: click.Context, parameter: click.Parameter, value: Any) -> Any:
        try:
            return None if value is None else parse(value)
        except (ValueError, csv.Error) as error:
            actual = " ".join(value) if isinstance(value, tuple) else value
            message = f"write it as {parameter.metavar}, not “{actual}”."
            raise click.BadParameter(message) from error

    return parse_value
