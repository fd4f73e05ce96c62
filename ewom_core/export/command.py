"""The command line that reproduces a result."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ewom_core.data.dataset import DatasetKind, ReadOptions
from ewom_core.options import Filters, OptionField, Options, get_option_fields


@dataclass(frozen=True, slots=True)
class TableOrigin:
    """How the command line names a table, and the corrections to how it is read."""

    files: tuple[str, ...] = ()
    read_options: ReadOptions = field(default_factory=ReadOptions)


def format_command(
    name: str,
    options: Options,
    origins: Mapping[DatasetKind, TableOrigin],
    *,
    posts_flag: str | None = None,
    extra_arguments: Sequence[str] = (),
) -> str:
    """Return the ``ewom`` command ``name``, with a flag for each option that is not its default.

    Args:
        name: The subcommand.
        options: The analysis's options.
        origins: The input tables. Any but the posts follows a flag named after its kind.
        posts_flag: The flag before each file of posts, if they are not positional arguments.
        extra_arguments: Arguments to append as they are.
    """
    posts = origins.get("posts", TableOrigin())
    others: dict[DatasetKind, TableOrigin] = {
        kind: origin for kind, origin in origins.items() if kind != "posts"
    }
    arguments = ["ewom", name]
    for file in map(_escape_leading_dash, posts.files):
        arguments += [posts_flag, file] if posts_flag else [file]
    for kind, origin in others.items():
        # A demo or catalog name already stands for all its tables.
        arguments += _format_repeated_flag(
            f"--{kind}", [f for f in origin.files if f not in posts.files]
        )
    settings = options.settings
    for option_field in get_option_fields(type(options)).values():
        if getattr(options, option_field.name) != option_field.default:
            arguments += _format_option(option_field, settings[option_field.name])
    arguments += _format_filters(options.filters)
    arguments += _format_read_options(posts.read_options, others)
    return join_arguments([*arguments, *extra_arguments])


def _escape_leading_dash(file: str) -> str:
    """Return a path to ``file`` that a command line does not parse as a flag."""
    return f"./{file}" if file.startswith("-") else file


def _format_option(option_field: OptionField, value: Any) -> list[str]:
    """Return the command-line arguments that set ``option_field`` to ``value``."""
    flag, option = option_field.flag, option_field.option
    if option.format_argument:
        return [flag, option.format_argument(value)]
    if isinstance(value, bool):
        return [flag if value else flag.replace("--", "--no-", 1)]
    if option_field.container is None:
        return [flag, str(value)]
    if isinstance(value, Mapping):
        items = [
            f"{key}={','.join(item) if isinstance(item, list) else item}"
            for key, item in value.items()
        ]
    else:
        items = list(map(str, value)) or ["none"]
    if option.split_commas:
        return [flag, ",".join(map(_quote_list_item, items))]
    return _format_repeated_flag(flag, items)


def _format_filters(filters: Filters) -> Iterator[str]:
    """Yield the command-line arguments that reproduce ``filters``."""
    yield from _format_repeated_flag("--subject", list(map(_quote_list_item, filters.subjects)))
    for flag, day in (("--start", filters.start), ("--end", filters.end)):
        if day:
            yield from (flag, str(day))
    yield from _format_pairs("--where", filters.where)


def _format_read_options(
    posts: ReadOptions, others: Mapping[DatasetKind, TableOrigin]
) -> Iterator[str]:
    """Yield the arguments for the read options of ``posts`` and of the tables in ``others``."""
    prefixed = {"--": posts} | {f"--{kind}-": each.read_options for kind, each in others.items()}
    for prefix, options in prefixed.items():
        yield from _format_pairs(f"{prefix}column", options.columns)
        if options.day_first is not None:
            yield prefix + ("day-first" if options.day_first else "month-first")
        if options.sheet:
            yield from (f"{prefix}sheet", options.sheet)
    for flag, pairs in (
        ("--labels", posts.labels),
        ("--name", posts.names),
        ("--rename", posts.rename),
    ):
        yield from _format_pairs(flag, pairs)
    if posts.time_zone:
        yield from ("--time-zone", posts.time_zone)
    if posts.rating_scale:
        yield from ("--rating-scale", *(f"{bound:g}" for bound in posts.rating_scale))
    # The remaining flags apply to every table.
    tables = prefixed.values()
    if separators := [each.decimal_comma for each in tables if each.decimal_comma is not None]:
        yield "--decimal-comma" if separators[-1] else "--decimal-point"
    for flag, name in (("--restore", "restore"), ("--leave-out", "leave_out")):
        codes = dict.fromkeys(code for each in tables for code in getattr(each, name))
        yield from _format_repeated_flag(flag, list(codes))


def _format_pairs(flag: str, pairs: Mapping[str, str | Sequence[str] | None]) -> Iterator[str]:
    for key, value in pairs.items():
        values = [value or ""] if isinstance(value, str | None) else value
        yield from _format_repeated_flag(flag, [f"{key}={item}" for item in values])


def _format_repeated_flag(flag: str, values: Sequence[str]) -> list[str]:
    return [argument for value in values for argument in (flag, value)]


def _quote_list_item(item: str) -> str:
    """Quote ``item`` as a CSV field if it holds a comma or a double quote."""
    return '"{}"'.format(item.replace('"', '""')) if "," in item or '"' in item else item


def join_arguments(arguments: Sequence[str]) -> str:
    """Quote ``arguments`` for this platform's shell: cmd.exe on Windows, else a POSIX shell."""
    if sys.platform != "win32":
        return shlex.join(arguments)
    return " ".join(map(_quote_for_cmd, arguments))


def _quote_for_cmd(argument: str) -> str:
    """Quote ``argument`` so that cmd.exe and the C runtime's parser both pass it on unchanged."""
    if re.fullmatch(r"[\w@+=:,./\\-]+", argument):
        return argument
    # cmd.exe expands %NAME% even in quotes, so each percent sign is escaped outside them.
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part) for part in argument.split("%"))
    return "^%".join(part and '"{}"'.format(part.replace('"', '""')) for part in parts) or '""'
