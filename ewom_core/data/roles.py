"""Inference of a table's kind and of each column's role, from names and values."""

import re
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from ewom_core.data.cleaning import cell_parsing, dates, ratings
from ewom_core.data.column_aliases import (
    ALIASES_BY_ROLE,
    CONTEXTUAL_ALIASES,
    LABEL_BY_WORD,
    NULL_LIKE_TICKERS,
    SERIES_SUBJECT_ALIASES,
    TICKER_ALIASES,
    TIME_OF_DAY_ALIASES,
    normalize_column_name,
)
from ewom_core.data.dataset import ROW_INDEX_COLUMN, DatasetKind
from ewom_core.data.prose_columns import compute_mean_word_count, count_sample_rows, is_text_part

VOTE_ROLES = ("helpful_votes", "total_votes")
COUNT_ROLES = ("likes", "reposts", "followers", *VOTE_ROLES)
ROLES_BY_KIND: Mapping[DatasetKind, tuple[str, ...]] = {
    "posts": (
        *("text", "title", "time", "subject", "id", "author", "label", "rating"),
        *("likes", "reposts", "followers", "is_repost", "place"),
        *("reply_text", "reply_time", "helpful_votes", "total_votes"),
    ),
    "prices": ("date", "subject", "close", "open", "high", "low", "volume"),
    "sales": ("date", "subject", "sales"),
    "items": ("subject", "genres", "release_date"),
}

_UNRELATED_COLUMN_PATTERN = re.compile(
    r"^(ewom|parent)|(author|user|owner|reply|response|updated|edit|scrape|retrieved|download"
    r"|birth|joined|company|name|address|path|url|link|bio|checkin|checkout|first|last|median|aspect)"
)
_FREE_TEXT_COLUMN_PATTERN = re.compile(
    "^(user|editor).*(review|comment|feedback|text|opinion|thought|experience)s?$"
    "|^(survey|openended|customer|guest)responses?$"
)
_COLLECTION_TIME_PATTERN = re.compile(
    "retriev|scrap|crawl|fetch|collect|extract|export|import|ingest|harvest|accessed|inserted"
    "|snapshot|(?<!up)load"
)
_REPLY_STEM_PATTERN = (
    "(reply|replies|responses?|(owner|seller|vendor|merchant|host|manager|management|mgmt|developer"
    "|business|company)s?(resp|answer)|(owner|seller|vendor|merchant|host|developer)s?comment)"
    "(from(the)?owner)?"
)
_REPLY_COLUMN_PATTERN_BY_ROLE = {
    "reply_text": re.compile(f"{_REPLY_STEM_PATTERN}(text|body|comment|content|message)?$"),
    "reply_time": re.compile(
        f"{_REPLY_STEM_PATTERN}((creat|updat|publish|post)(ed?)?)?(date|time|datetime|timestamp|at)$"
    ),
}
_SUMMARY_COLUMN_PATTERN = re.compile("average|avg|mean|count|total|num")
_SALUTATION_PATTERN = r"(?i)^(mr|mrs|ms|miss|mx|dr|prof|sir|herr|frau|m|mme)\.?$"
_DURATION_COLUMN_PATTERN = re.compile(
    "duration|length|elapsed|wait|spent|handl|resol|runtime|watch|delay|open|clos|hours|slot|shift"
)

TIME_OF_DAY_PATTERN = (
    r"(?i)^(?:1899-12-3. )?((?:[01]?[0-9]|2[0-4])(?::[0-5][0-9][0-9:.]*| ?[ap]\.?m\.?)"
    r"[a-z. ]{0,9}(?:[+-][0-9:]{1,5})?)$"
)
"""Spreadsheets store a time of day with a date in 1899."""


def _has_matching_share(cells: pl.Series, predicate: pl.Expr, min_share: float = 0.5) -> bool:
    actual_share = cells.to_frame("cell").select(predicate.fill_null(False).mean()).item()
    return actual_share is not None and actual_share >= min_share


_CELL = pl.col("cell")


def _is_text_column(cells: pl.Series) -> bool:
    return _has_matching_share(
        cells, ~_CELL.str.contains(r"(?i)^([-+0-9.,:/ TZ]+|true|false)$"), 0.3
    )


def _is_date_column(cells: pl.Series) -> bool:
    """Return whether at least half of the first 50 ``cells`` parse as dates, day or month first."""
    first_cells = (
        cells.head(50)
        .to_frame("cell")
        .select(cell_parsing.extract_literal_field(_CELL, "modified"))["cell"]
    )
    if not first_cells.str.contains("[0-9]{2}").any():
        return False
    candidates = (
        dates.parse_datetime_series(first_cells, day_first=day_first)["local_time"]
        for day_first in (True, False)
    )
    return any(parsed.count() * 2 >= len(first_cells) for parsed in candidates)


def _is_numeric_column(cells: pl.Series) -> bool:
    """Return whether at least half of ``cells`` parse as numbers, with either decimal mark."""
    candidates = (
        cell_parsing.parse_number_series(cells, decimal_comma=comma) for comma in (False, True)
    )
    return any(parsed.count() * 2 >= len(cells) for parsed in candidates)


def _is_vote_column(cells: pl.Series) -> bool:
    votes = cell_parsing.extract_vote_count(_CELL, is_total=False)
    return _is_numeric_column(cells.to_frame("cell").select(votes).to_series())


def _is_rating_column(cells: pl.Series) -> bool:
    """Return whether enough ``cells`` parse as ratings from 0 to 100.

    A column with a generic name, such as “score”, must be nonnegative with a maximum of 2 to 10.
    """
    points = ratings.parse_rating(_CELL)
    if normalize_column_name(cells.name) not in ("score", "overall", "overallscore"):
        return _has_matching_share(cells, points.is_between(0, 100))
    # Other scores are sentiments, probabilities or votes.
    return _has_matching_share(
        cells, points.is_not_null() & (points.min() >= 0) & points.max().is_between(2, 10)
    )


def _is_label_column(cells: pl.Series) -> bool:
    return _has_label_words(cells) or (
        cells.n_unique() <= 11 and not cells.str.contains(r"[.,][0-9]*[1-9]").any()
    )


def _has_label_words(cells: pl.Series) -> bool:
    return _has_matching_share(
        cells, cell_parsing.normalize_label(_CELL).is_in(list(LABEL_BY_WORD)), 0.8
    )


_VALIDATOR_BY_ROLE: Mapping[str, Callable[[pl.Series], bool]] = {
    **dict.fromkeys(("text", "place", "reply_text"), _is_text_column),
    "title": lambda cells: (
        _is_text_column(cells)
        and not _has_matching_share(cells, _CELL.str.contains(_SALUTATION_PATTERN))
    ),
    **dict.fromkeys(("time", "reply_time", "date", "release_date"), _is_date_column),
    **dict.fromkeys(
        (*COUNT_ROLES, "close", "open", "high", "low", "volume", "sales"), _is_numeric_column
    ),
    "helpful_votes": _is_vote_column,
    "rating": _is_rating_column,
    "label": _is_label_column,
}


def sample_columns(cells: pl.LazyFrame, height: int) -> dict[str, pl.Series]:
    """Return each column's non-null cells as text, from evenly spaced rows of ``cells``.

    ``height`` is its row count. At most 4,000 rows are sampled.
    """
    # A filter streams, where gather_every would hold the table in memory.
    sampled = cells.with_row_index(ROW_INDEX_COLUMN).filter(
        pl.col(ROW_INDEX_COLUMN) % max(height // 2000, 1) == 0
    )
    texts = (
        cell_parsing.cast_to_text(
            column,
            keep=NULL_LIKE_TICKERS if normalize_column_name(column) in TICKER_ALIASES else (),
        )
        for column in cells.collect_schema()
    )
    rows = sampled.select(texts).collect().head(4000)
    return {column.name: column.drop_nulls() for column in rows}


def list_alias_matches(role: str, sample: Mapping[str, pl.Series]) -> list[str]:
    """Return the columns whose names are aliases of ``role``, in order of preference."""
    keys = {column: normalize_column_name(column) for column in sample}
    contextual_roles = {
        name: contextual_role
        for context_columns, role_by_name in CONTEXTUAL_ALIASES
        if context_columns & set(keys.values())
        for name, contextual_role in role_by_name.items()
    }
    names = [
        *ALIASES_BY_ROLE[role],
        *(name for name, contextual_role in contextual_roles.items() if contextual_role == role),
    ]
    names = [name for name in names if contextual_roles.get(name, role) == role]
    return sorted(
        (column for column in sample if keys[column] in names),
        key=lambda column: names.index(keys[column]),
    )


def _find_column_by_name(role: str, sample: Mapping[str, pl.Series]) -> str | None:
    """Return the first non-empty, valid ``sample`` column with an alias of ``role``, or None."""
    is_valid = _VALIDATOR_BY_ROLE.get(role, lambda cells: True)
    return next(
        (
            column
            for column in list_alias_matches(role, sample)
            if len(sample[column]) and is_valid(sample[column])
        ),
        None,
    )


def _find_column_by_values(role: str, sample: Mapping[str, pl.Series]) -> str | None:
    """Return the column whose values identify ``role``, for use when no name is a known alias."""
    if name_pattern := _REPLY_COLUMN_PATTERN_BY_ROLE.get(role):
        name_matches = (
            cells
            for column, cells in sample.items()
            if len(cells) and name_pattern.search(normalize_column_name(column))
        )
        is_valid = (
            _is_date_column
            if role == "reply_time"
            else lambda cells: _has_matching_share(cells, _CELL.str.contains(r"\S \S+ \S"))
        )
        return next((cells.name for cells in name_matches if is_valid(cells)), None)
    unassigned = [
        cells
        for column, cells in sample.items()
        if len(cells) and not _UNRELATED_COLUMN_PATTERN.search(normalize_column_name(column))
    ]
    if role == "text":
        reply_pattern = _REPLY_COLUMN_PATTERN_BY_ROLE["reply_text"]
        unassigned = [
            cells
            for cells in unassigned
            if not reply_pattern.search(normalize_column_name(cells.name))
        ]
        unassigned += [
            cells
            for column, cells in sample.items()
            if len(cells) and _FREE_TEXT_COLUMN_PATTERN.search(normalize_column_name(column))
        ]
        words = {cells.name: compute_mean_word_count(cells) for cells in unassigned}
        return max(
            (column for column in words if words[column] >= 1.5),
            key=words.__getitem__,
            default=None,
        )
    if role == "volume":  # Units traded are preferred to their value in a currency.
        unassigned.sort(key=lambda cells: bool(re.search("(?i)usd|eur|quote", cells.name)))
    validators: dict[str, Callable[[pl.Series], bool]] = {
        "label": _has_label_words,
        "time": lambda cells: (
            not _COLLECTION_TIME_PATTERN.search(normalize_column_name(cells.name))
            and _is_probable_date_column(cells)
        ),
        "date": _is_probable_date_column,
        "rating": lambda cells: (
            bool(re.search("rating|stars", normalize_column_name(cells.name)))
            and not _SUMMARY_COLUMN_PATTERN.search(normalize_column_name(cells.name))
            and cells.n_unique() <= 11
            and _is_rating_column(cells)
        ),
        "close": lambda cells: (
            bool(re.search("clos(e|ing)", normalize_column_name(cells.name)))
            and _is_numeric_column(cells)
        ),
        "volume": lambda cells: (
            bool(re.search("volume|tradedquantity", normalize_column_name(cells.name)))
            and _is_numeric_column(cells)
        ),
        "helpful_votes": lambda cells: (
            bool(
                re.search(
                    "(?<!un)(?<!not)helpful(?!no)|helpfulness$", normalize_column_name(cells.name)
                )
            )
            and not re.search("total|ratio|score|^is", normalize_column_name(cells.name))
            and _is_vote_column(cells)
        ),
        "sales": lambda cells: (
            bool(re.search("sales|revenue|gross|sold", normalize_column_name(cells.name)))
            and _is_numeric_column(cells)
        ),
        "id": lambda cells: (
            _has_matching_share(cells, _CELL.str.contains("^[0-9]{17,19}$"), 1)
            and cells.name == "column 1"
        ),
    }
    return next(
        (cells.name for cells in unassigned if role in validators and validators[role](cells)), None
    )


def _is_probable_date_column(cells: pl.Series) -> bool:
    """Return whether ``cells`` are dates. Numbers count only if the name suggests a date."""
    has_date_name = re.search("date|time|creat|publish|posted", normalize_column_name(cells.name))
    return bool(
        has_date_name or _has_matching_share(cells, _CELL.str.contains("[0-9][-/. ].*[-/. ][0-9]"))
    ) and _is_date_column(cells)


def find_time_of_day_column(
    sample: Mapping[str, pl.Series], roles: Mapping[str, str]
) -> str | None:
    """Return the column of ``sample``, outside ``roles``, with the posts' times of day, or None.

    Durations and the times of other events are excluded by name.
    """
    matches = [
        column
        for column, cells in sample.items()
        if column not in roles.values()
        and not (
            _UNRELATED_COLUMN_PATTERN.search(normalize_column_name(column))
            or _DURATION_COLUMN_PATTERN.search(normalize_column_name(column))
        )
        and cells.head(50).str.contains(TIME_OF_DAY_PATTERN).sum() > min(len(cells), 50) / 2
    ]
    return min(
        matches,
        key=lambda name: (
            normalize_column_name(name) not in TIME_OF_DAY_ALIASES,
            "time" not in normalize_column_name(name),
        ),
        default=None,
    )


def _find_series_subject_column(sample: Mapping[str, pl.Series]) -> str | None:
    """Return the first non-empty ``sample`` column in ``SERIES_SUBJECT_ALIASES`` order, or None."""
    matches = (
        column
        for name in SERIES_SUBJECT_ALIASES
        for column in sample
        if normalize_column_name(column) == name and len(sample[column])
    )
    return next(matches, None)


def detect_kind(
    sample: Mapping[str, pl.Series], overrides: Mapping[str, str | None]
) -> DatasetKind:
    """Return prices, sales or items if the columns of ``sample`` identify one, else posts.

    ``overrides`` holds the user's column by role.
    """

    def has_role(role: str) -> bool:
        return bool(overrides.get(role) or _find_column_by_name(role, sample))

    if has_role("text") or overrides.get("rating"):
        return "posts"
    has_date = (
        has_role("date")
        or list_alias_matches("date", sample)
        or _find_column_by_values("date", sample)
    )
    if has_date and has_role("sales") and not has_role("open"):
        return "sales"
    if has_date and has_role("close") and not (has_role("rating") or has_role("title")):
        return "prices"
    has_item_attributes = has_role("genres") or has_role("release_date")
    subject = _find_column_by_name("subject", sample) or (
        _find_series_subject_column(sample) if has_item_attributes else None
    )
    if subject and not has_role("time"):
        has_unique_subjects = (
            sample[subject].is_unique().all() and not has_role("rating") and not has_role("label")
        )
        if has_unique_subjects and (
            has_item_attributes or not _find_column_by_values("text", sample)
        ):
            return "items"
    if has_date and not (
        has_role("title") or has_role("rating") or _find_column_by_values("text", sample)
    ):
        if _find_column_by_values("sales", sample):
            return "sales"
        if _find_column_by_values("close", sample) or list_alias_matches("close", sample):
            return "prices"
    return "posts"


def infer_roles(
    sample: Mapping[str, pl.Series], kind: DatasetKind, overrides: Mapping[str, str | None]
) -> dict[str, str]:
    """Return the column of ``sample`` for each role of ``kind`` that has one.

    ``overrides`` take precedence, then known names, then characteristic values. A role that
    ``overrides`` maps to None stays unassigned.
    """
    roles = {role: column for role, column in overrides.items() if column is not None}
    open_roles = [role for role in ROLES_BY_KIND[kind] if role not in overrides]

    def get_unassigned_sample() -> dict[str, pl.Series]:
        return {
            name: cells.clear() if name in roles.values() else cells
            for name, cells in sample.items()
        }

    if kind == "posts" and "subject" in open_roles:
        roles |= _find_post_subject_roles(
            get_unassigned_sample(), count_sample_rows(sample), open_roles
        )
        open_roles.remove("subject")
    for role in open_roles:
        # One cell may hold both a reply and its date.
        if column := _find_column_by_name(
            role, sample if role == "reply_time" else get_unassigned_sample()
        ):
            roles[role] = column
    if "text" in open_roles and "text" not in roles:
        unassigned = get_unassigned_sample()
        if parts := [column for column, cells in unassigned.items() if is_text_part(cells)]:
            roles["text"] = _find_column_by_values("text", unassigned) or parts[0]
    if (
        kind != "posts"
        and "subject" in open_roles
        and (column := _find_series_subject_column(get_unassigned_sample()))
    ):
        roles.setdefault("subject", column)
    if "text" in open_roles:
        roles = _resolve_title_and_text(
            roles, sample, get_unassigned_sample(), can_assign_title="title" in open_roles
        )
    for role in open_roles:
        if role not in roles and (column := _find_column_by_values(role, get_unassigned_sample())):
            roles[role] = column
    votes = roles.get("helpful_votes")
    if "total_votes" in open_roles and votes and cell_parsing.has_vote_pairs(sample[votes]):
        roles.setdefault("total_votes", votes)
    if "reply_text" in open_roles and not roles.keys() & {"text", "title", "rating"}:
        roles.pop("reply_text", None)  # Without a post, a response is not a reply.
    remaining_columns = [column for column in sample if column not in roles.values()]
    if (
        "text" in open_roles
        and set(roles) <= {"label"}
        and len(remaining_columns) == 1
        and _is_text_column(sample[remaining_columns[0]])
    ):
        roles["text"] = remaining_columns[0]  # The only text column, however short.
    # Assign a column with a known name even if its values are invalid, so the audit reports them.
    for role in {"text", "time", "date", "close", "sales"}.intersection(open_roles) - set(roles):
        name_matches = [
            name for name in list_alias_matches(role, sample) if name not in roles.values()
        ]
        if name_matches and (role != "text" or not len(sample[name_matches[0]])):
            roles[role] = name_matches[0]
    return {role: roles[role] for role in ROLES_BY_KIND[kind] if role in roles}


def _find_post_subject_roles(
    sample: Mapping[str, pl.Series], row_count: int, open_roles: Sequence[str]
) -> dict[str, str]:
    """Return the subject column of posts, and the title if a column holds subject lines.

    A column that is empty in most of the ``row_count`` rows of ``sample`` is no subject.
    """
    candidates = [
        sample[column]
        for column in list_alias_matches("subject", sample)
        if len(sample[column]) >= max(row_count / 2, 1)
    ]
    roles = {}
    if candidates and _has_subject_lines(candidates[0], candidates[1:]):
        subject_lines = candidates.pop(0)
        if "title" in open_roles:
            roles["title"] = subject_lines.name
    return roles | ({"subject": candidates[0].name} if candidates else {})


def _has_subject_lines(cells: pl.Series, alternatives: Sequence[pl.Series]) -> bool:
    """Return whether ``cells`` are the subject lines of messages, and not names.

    ``alternatives`` are the other columns that could hold the subject.
    """
    if normalize_column_name(cells.name) != "subject":
        return False
    distinct_count = cells.n_unique()
    evidence = (
        _has_matching_share(cells, _CELL.str.contains(r"\s\p{Ll}|^(?i:re|fwd?):"), 0.4),
        distinct_count >= max(0.8 * len(cells), 3),
        any(other.n_unique() < distinct_count for other in alternatives),
    )
    return sum(evidence) >= 2


def _resolve_title_and_text(
    roles: dict[str, str],
    sample: Mapping[str, pl.Series],
    unassigned: Mapping[str, pl.Series],
    *,
    can_assign_title: bool,
) -> dict[str, str]:
    """Return ``roles`` with the longer of a title and a text column as the text."""
    if "text" not in roles and "title" in roles:
        body = _find_column_by_values("text", unassigned)
        if body and compute_mean_word_count(sample[body]) > compute_mean_word_count(
            sample[roles["title"]]
        ):
            return roles | {"text": body}
        if can_assign_title:
            return {"text" if role == "title" else role: column for role, column in roles.items()}
    elif (
        can_assign_title
        and "title" not in roles
        and normalize_column_name(roles.get("text", "")) == "review"
    ):
        body = _find_column_by_name("text", unassigned)
        if body and compute_mean_word_count(sample[body]) > 3 * compute_mean_word_count(
            sample[roles["text"]]
        ):
            return roles | {"text": body, "title": roles["text"]}
    return roles


def find_subject_candidates(sample: Mapping[str, pl.Series], roles: Mapping[str, str]) -> list[str]:
    """Return the columns of ``sample``, outside ``roles``, with 2 to 100 recurring names."""
    is_name = _CELL.str.contains(r"\pL") & ~_CELL.str.contains(
        r"(?i)^(true|false|yes|no|y|n)$|[\[{/]"
    )
    return [
        column
        for column, cells in sample.items()
        if column not in roles.values()
        and not re.search(
            "^ewom|lang|locale|currency|status|gender|zone|vers|verif|polar",
            normalize_column_name(column),
        )
        and 2 <= cells.n_unique() <= min(len(cells) / 2, 100)
        and _has_matching_share(cells, is_name & (_CELL.str.len_chars() <= 60), 0.9)
    ]


def match_column_name(name: str, columns: list[str]) -> str | None:
    """Return the one of ``columns`` that equals ``name``, exactly or once normalized, or None."""
    matches = (
        column for column in columns if normalize_column_name(column) == normalize_column_name(name)
    )
    return name if name in columns else next(matches, None)
