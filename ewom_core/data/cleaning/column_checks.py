"""Audit checks that no column of prose, ratings, votes, subjects or times goes unread."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.conversion import RoleConverter
from ewom_core.data.column_aliases import normalize_column_name
from ewom_core.data.dataset import SuggestedFix
from ewom_core.data.prose_columns import find_unread_prose
from ewom_core.data.roles import list_alias_matches
from ewom_core.formatting import format_list

_NAME_PATTERN_BY_ROLE = {
    "rating": re.compile("^(?!parent).*(rating|stars)(text|label|value)?$"),
    "helpful_votes": re.compile("helpful"),
    "total_votes": re.compile("(un|not)helpful|helpful(no|total)"),
}


def check_columns(converters: Sequence[RoleConverter], audit: AuditBuilder) -> None:
    """Record in ``audit`` which columns of posts ``converters`` joined, and which they ignored."""
    converters = [
        converter for converter in converters if converter.kind == "posts" and not converter.is_tidy
    ]
    for parts in dict.fromkeys(tuple(converter.text_columns) for converter in converters):
        if len(parts) > 1:
            message = f"The text is joined from the columns {format_list(parts, len(parts))}."
            audit.add_note("joined_text", message)
    if prose := list(
        dict.fromkeys(
            column
            for converter in converters
            for column in find_unread_prose(
                converter.sample, [*converter.roles.values(), *converter.text_columns]
            )
        )
    ):
        audit.add_note(
            "unread_prose",
            f"Some columns hold prose that is not scored: {format_list(prose)}. If one is the "
            "text, title or reply, choose it on the Data page, or with --column ROLE=NAME.",
            affects_results=True,
            fixes=[
                SuggestedFix(
                    f"Score {column}", {"columns": {**audit.options.columns, "text": column}}
                )
                for column in prose[:3]
            ],
        )
    for message in dict.fromkeys(
        message
        for converter in converters
        for message in _describe_unread_columns(
            converter.sample, converter.roles, audit.options.columns
        )
    ):
        audit.add_note("unread_column", message)


def _describe_unread_columns(
    sample: Mapping[str, pl.Series], roles: Mapping[str, str], overrides: Mapping[str, str | None]
) -> Iterator[str]:
    """Yield a message for each role outside ``roles`` and ``overrides`` that a column suggests."""
    unread = [
        column for column, cells in sample.items() if len(cells) and column not in roles.values()
    ]
    settled_roles = {*roles, *overrides}
    for role, pattern in _NAME_PATTERN_BY_ROLE.items():
        matches = [column for column in unread if pattern.search(normalize_column_name(column))]
        if matches and role not in settled_roles:
            yield (
                f'The column "{matches[0]}" is not read as the {role.replace("_", " ")}. If it '
                f"should be, write it as numbers and choose it on the Data page, or with "
                f"--column {role}=NAME."
            )
    subjects = [column for column in list_alias_matches("subject", sample) if column in unread]
    if subjects and "subject" not in settled_roles:
        yield (
            f'The column "{subjects[0]}" is not read as the subject, since it is mostly empty or '
            "holds subject lines. To use it, choose it on the Data page, or with "
            "--column subject=NAME."
        )
    if "time" not in settled_roles:
        for column in unread:
            if (
                sample[column].str.contains(r"(?i)^(?:\w+ ){1,3}ago$").sum()
                > len(sample[column]) / 2
            ):
                yield (
                    f'The column "{column}" holds ages such as “a month ago”, which are too coarse '
                    "for dates, so the posts have no time."
                )
