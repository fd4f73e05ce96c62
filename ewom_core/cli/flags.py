"""The flags that commands share: input files, reading corrections, filters and output."""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ewom_core.cli.parsing import parse_groups, parse_list, parse_pairs, parse_roles, to_callback

type Callback = Callable[..., None]
type Decorator = Callable[[Callback], Callback]


def _create_repeated_flag(
    flag: str, name: str, metavar: str, parse: Callable[[Any], Any], help_text: str
) -> Decorator:
    return click.option(
        flag, name, metavar=metavar, multiple=True, callback=to_callback(parse), help=help_text
    )


def _create_date_flag(flag: str, help_text: str) -> Decorator:
    date_type = click.DateTime(["%Y-%m-%d"])
    return click.option(flag, type=date_type, metavar="YYYY-MM-DD", help=help_text)


def _combine_decorators(*decorators: Decorator) -> Decorator:
    """Return one decorator equivalent to stacking ``decorators``, the first outermost."""

    def apply_decorators(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return apply_decorators


def _group_flags(keyword: str, class_name: str, *flags: Decorator) -> Decorator:
    """Add ``flags``, and pass their values as ``keyword``, one ``ewom_core.<class_name>``."""

    def wrap_callback(callback: Callback) -> Callback:
        @wraps(callback)
        def call_with_group(**values: Any) -> None:
            import ewom_core

            group_class = getattr(ewom_core, class_name)
            group = group_class(
                **{each.name: values.pop(each.name) for each in fields(group_class)}
            )
            callback(**values, **{keyword: group})

        return _combine_decorators(*flags)(call_with_group)

    return wrap_callback


with_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)

with_filters = _group_flags(
    "filters",
    "Filters",
    _create_repeated_flag(
        "--subject", "subjects", "NAME,...", parse_list, "Use only these tickers or brands."
    ),
    _create_date_flag("--start", "Use posts from this day."),
    _create_date_flag("--end", "Use posts up to and including this day."),
    _create_repeated_flag(
        "--where", "where", "COLUMN=VALUE", parse_groups, "Use only rows with this value."
    ),
)

with_read_options = _group_flags(
    "options",
    "ReadOptions",
    _create_repeated_flag(
        "--column",
        "columns",
        "ROLE=NAME",
        parse_roles,
        "Use this column for a role; ROLE= uses none.",
    ),
    _create_repeated_flag(
        "--labels",
        "labels",
        "VALUE=CLASS,...",
        lambda arguments: parse_pairs(parse_list(arguments)),
        "What the file's labels mean: 0=negative,...",
    ),
    click.option(
        "--time-zone", metavar="ZONE", help="Zone of times written without one. [default: UTC]"
    ),
    click.option(
        "--day-first/--month-first", default=None, help="How to read dates like 03/04/2024."
    ),
    click.option(
        "--decimal-comma/--decimal-point", default=None, help="How to read numbers like 1,234."
    ),
    click.option("--sheet", metavar="NAME", help="The Excel sheet to read."),
    click.option(
        "--rating-scale", type=(float, float), metavar="LOW HIGH", help="The worst and best rating."
    ),
    _create_repeated_flag(
        "--name", "names", "SUBJECT=ALIAS", parse_groups, "Assign posts that say ALIAS to SUBJECT."
    ),
    _create_repeated_flag("--rename", "rename", "OLD=NEW", parse_pairs, "Rename a subject."),
    _create_repeated_flag(
        "--restore", "restore", "CODE", parse_list, "Keep the rows that a finding leaves out."
    ),
    _create_repeated_flag(
        "--leave-out", "leave_out", "CODE", parse_list, "Leave out the rows of a finding."
    ),
)

with_output = _combine_decorators(
    click.option(
        "--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else."
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path),
        help="Write a file, in the format of its extension.",
    ),
)


def with_second_table(kind: str, keyword: str, roles: Collection[str]) -> Decorator:
    """Add ``with_read_options``, and the reading flags of a second table of ``kind``.

    The callback receives that table's ``ReadOptions`` as ``keyword``. A ``--column`` that names
    one of ``roles`` applies to the second table.
    """

    def wrap_callback(callback: Callback) -> Callback:
        @wraps(callback)
        def split_read_options(options: Any, **values: Any) -> None:
            from ewom_core import ReadOptions

            columns = options.columns.items()
            table_columns = {role: name for role, name in columns if role in roles}
            post_columns = {role: name for role, name in columns if role not in roles}
            values[keyword] = ReadOptions(
                columns=table_columns | values.pop(f"{kind}_columns"),
                day_first=values.pop(f"{kind}_day_first"),
                sheet=values.pop(f"{kind}_sheet"),
                decimal_comma=options.decimal_comma,
                restore=options.restore,
                leave_out=options.leave_out,
            )
            callback(options=replace(options, columns=post_columns), **values)

        prefix, suffix = f"--{kind}", f"for the {kind}."
        return _combine_decorators(
            with_read_options,
            _create_repeated_flag(
                f"{prefix}-column",
                f"{kind}_columns",
                "ROLE=NAME",
                parse_roles,
                f"As --column, {suffix}",
            ),
            click.option(
                f"{prefix}-day-first/{prefix}-month-first",
                default=None,
                help=f"As --day-first, {suffix}",
            ),
            click.option(f"{prefix}-sheet", metavar="NAME", help=f"As --sheet, {suffix}"),
        )(split_read_options)

    return wrap_callback
