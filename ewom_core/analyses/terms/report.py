"""The sections in which reports and the terminal present the results about terms."""

import polars as pl

from ewom_core.results import Result, Section, build_default_sections, build_terminal_section

_TERMINAL_TERMS_PER_GROUP = 5
# The title and the columns of each table that can come first in a result.
_TERMINAL_TABLES = {
    "top_terms": ("Top terms", ["term", "weight", "posts", "share", "idf"]),
    "group_terms": ("Distinctive terms by group", ["group", "term", "z", "posts", "share"]),
    "contrast": ("The two groups", ["term", "z", "q_value", "first_share", "second_share"]),
    "term_posts": ("Posts with the term", ["number", "text"]),
    "matches": ("Nearest posts", ["number", "similarity", "text"]),
    "topics": ("Topics", ["topic", "posts", "share", "sentiment", "terms"]),
    "weights": ("Weights", ["document", "term", "weight"]),
}


def build_term_sections(result: Result) -> list[Section]:
    """Lay out the ``result`` of ``run_terms``. A terminal shows an excerpt of its first table."""
    name, table = next(iter(result.frames.items()))
    if name == "contrast":
        rank = pl.col("z").abs().rank("ordinal", descending=True)
        table = table.filter(rank <= min(result.settings["top"], table.height))
    elif name == "group_terms":
        table = table.filter(pl.int_range(pl.len()).over("group") < _TERMINAL_TERMS_PER_GROUP)
    title, columns = _TERMINAL_TABLES[name]
    excerpt = table.select(column for column in columns if column in table)
    return [*build_default_sections(result), build_terminal_section({title: excerpt})]
