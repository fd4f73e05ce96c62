"""Completion of reposts, whose text X truncates, from the original post in the same file."""

import re
from typing import Any

import polars as pl

from ewom_core.data.column_aliases import ALIASES_BY_ROLE, normalize_column_name

_REPOST_PREFIX_PATTERN = r"^RT @\w+: "
_ELLIPSIS_PATTERN = r"(?:…|\.\.\.)$"
_ORIGINAL_TEXT_COLUMN_PATTERN = re.compile("(retweet|repost).*(text|content)$")
_COMPARED_CHARACTER_COUNT = 20


def join_included_objects(posts: list[Any], includes: Any) -> list[Any]:
    """Return ``posts`` with their authors, and each repost with the text of its original.

    X's API lists both under ``includes``, apart from the posts that refer to them by id.
    """
    if not isinstance(includes, dict):
        return posts
    authors = _index_by_id(includes.get("users"))
    originals = _index_by_id(includes.get("tweets"))

    def join_post(post: dict) -> dict:
        if authors:
            post = {"author": authors.get(str(post.get("author_id")))} | post
        match post:
            case {
                "text": str(text),
                "referenced_tweets": [{"type": "retweeted", "id": str(original_id)}, *_],
            } if prefix := re.match(_REPOST_PREFIX_PATTERN, text):
                match originals.get(original_id):
                    case {"note_tweet": {"text": str(full_text)}} | {"text": str(full_text)}:
                        return post | {"text": prefix[0] + full_text}
        return post

    return [join_post(post) if isinstance(post, dict) else post for post in posts]


def _index_by_id(objects: Any) -> dict[str, dict]:
    if not isinstance(objects, list):
        return {}
    return {str(item.get("id")): item for item in objects if isinstance(item, dict)}


def complete_truncated_reposts(cells: pl.LazyFrame) -> pl.LazyFrame:
    """Return ``cells`` with each truncated repost completed from a column of original texts.

    Such a column has a name like ``retweeted_status.full_text``, and starts as the repost does.
    """
    aliases = {
        name: normalize_column_name(name)
        for name, dtype in cells.collect_schema().items()
        if dtype == pl.String
    }
    text_columns = [name for name in aliases if aliases[name] in ALIASES_BY_ROLE["text"]]
    for name in aliases:
        if _ORIGINAL_TEXT_COLUMN_PATTERN.search(aliases[name]):
            cells = cells.with_columns(
                _complete_text(pl.col(column), pl.col(name)).alias(column)
                for column in text_columns
            )
    return cells


def _complete_text(text: pl.Expr, original: pl.Expr) -> pl.Expr:
    """Return a truncated repost ``text`` as its prefix plus ``original``, and others unchanged."""
    prefix = text.str.extract(_REPOST_PREFIX_PATTERN, 0)
    start = text.str.slice(prefix.str.len_chars(), _COMPARED_CHARACTER_COUNT)
    completed = prefix + original
    is_truncated = (
        text.str.contains(_ELLIPSIS_PATTERN)
        & original.str.starts_with(start)
        & (completed.str.len_chars() > text.str.len_chars())
    )
    return pl.when(is_truncated).then(completed).otherwise(text)
