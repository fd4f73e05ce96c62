"""Audit checks of entire subjects: wrong names, shared posts and gaps in coverage."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher

import polars as pl

from ewom_core.data.cleaning import subjects
from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.duplicates import flag_all_duplicates
from ewom_core.data.cleaning.subject_assignment import SUBJECT_LIST_COLUMN
from ewom_core.data.dataset import ROW_INDEX_COLUMN, SuggestedFix
from ewom_core.formatting import format_list
from ewom_core.text.normalization import URL_PATTERN

MIN_POST_COUNT = 10
"""Subjects with fewer posts are not checked."""

_SAMPLE_POST_COUNT = 500
# A longer ticker after a letter is a cashtag that lacks its space, as in "buy$AAPL".
_SHORT_TICKER_PATTERN = "[A-Z]{1,3}"
_MID_WORD_DOLLAR_PATTERN = r"[A-Za-z0-9]\$+[A-Za-z]"
_RENAMED_TICKER_GROUPS = ({"FB", "META"}, {"SQ", "XYZ"}, {"TWTR", "X"}, {"RDS-A", "RDS-B", "SHEL"})


def check_subjects(table: pl.LazyFrame, audit: AuditBuilder) -> None:
    """Record the findings about the subjects of ``table`` in ``audit``, dropping misfiled ones."""
    schema = table.collect_schema()
    row_subjects = table.select(pl.col("subject").cast(pl.Categorical)).collect().to_series()
    if "text" in schema and row_subjects.count():
        _check_mid_word_cashtags(table, row_subjects, audit)
        _check_misassigned_subjects(table, row_subjects, audit)
        _check_shared_posts(table, row_subjects, audit)
    if "time" in schema:
        _check_coverage(table, row_subjects, audit)


def _check_mid_word_cashtags(
    table: pl.LazyFrame, row_subjects: pl.Series, audit: AuditBuilder
) -> None:
    """Drop posts whose only match of their ticker is inside a word, as D is in "U$D"."""
    names = row_subjects.unique().drop_nulls().cast(pl.String)
    tickers = names.filter(names.str.contains(f"^{_SHORT_TICKER_PATTERN}$"))
    if tickers.is_empty():
        return
    subject, text = pl.col("subject"), pl.col("text")
    candidates = (
        table.select(ROW_INDEX_COLUMN, subject, text)
        .filter(subject.is_in(tickers.implode()))
        .filter(text.str.contains(_MID_WORD_DOLLAR_PATTERN))
        .collect()
    )
    # Separate the real cashtags in "$AAPL$T" and "buy$IBM", and ignore short links' random letters.
    spaced = (
        text.str.replace_all(URL_PATTERN, " ")
        .str.replace_all(r"\B(\$[A-Za-z]+)(\$[A-Za-z]+)?(\$[A-Za-z]+)?", "$1 $2 $3 ")
        .str.replace_all(r"([a-z0-9])(\$[A-Z]{3})", "$1 $2")
    )
    is_mid_word = spaced.str.contains(pl.format(r"(?i)[a-z0-9]\$+{}", subject))
    is_mentioned = spaced.str.contains(
        pl.format(r"(?:^|[^A-Za-z0-9$'’&])(?:\$+(?i:{})|{})(?:$|[^A-Za-z0-9$])", subject, subject)
    )
    matches = candidates.filter(is_mid_word & ~is_mentioned)
    audit.flag_rows(
        "mid_word_cashtags",
        pl.repeat(False, len(row_subjects), eager=True).scatter(matches[ROW_INDEX_COLUMN], True),
        f"Some posts filed under {format_list(matches['subject'].unique().sort().to_list())} "
        "match their ticker only inside a word, as D does in “U$D”.",
        "drop_by_default",
        affects_results=True,
    )


def _check_misassigned_subjects(
    table: pl.LazyFrame, row_subjects: pl.Series, audit: AuditBuilder
) -> None:
    """Flag subjects whose posts mention another, where the other subjects mention themselves."""
    shares = _compute_mention_shares(table, _sample_rows_per_subject(row_subjects, audit.keep_mask))
    names = shares["subject"].to_list()
    consistent_count = shares.filter(pl.col("self_share") >= 0.5).height
    suspects = shares.filter(
        pl.col("other_share") >= 0.5, pl.col("other_share") > 2 * pl.col("self_share")
    )
    certain: dict[str, tuple[str, str, float]] = {}
    uncertain: dict[str, tuple[str, str, float]] = {}
    for subject, self_share, other_tag, other_share in suspects.iter_rows():
        other_subject = next(
            (name for name in names if name != subject and _is_same_name(name, other_tag[1:])), None
        )
        if not other_subject and _is_possible_alias(other_tag[1:], subject):
            continue
        if (
            other_share >= 0.75
            and other_share > 3 * self_share
            and consistent_count >= max((len(names) - suspects.height) / 2, 1)
        ):
            group = uncertain if _is_possible_alias(other_tag[1:], subject) else certain
            group[subject] = (other_subject or other_tag[1:], other_tag, other_share)
        elif other_subject or other_tag.startswith("$"):
            uncertain[subject] = (other_subject or other_tag[1:], other_tag, other_share)
    for code, group in (("misfiled", certain), ("maybe_misfiled", uncertain)):
        claims = [
            f"{share:.0%} of those under {subject} name {tag}"
            for subject, (_, tag, share) in group.items()
        ]
        renames = {subject: entry[0] for subject, entry in group.items()}
        audit.flag_rows(
            code,
            row_subjects.is_in(list(group)),
            f"Some posts {'are' if group is certain else 'may be'} filed under the wrong subject: "
            f"{format_list(claims)}, and far fewer name the subject itself.",
            "drop_by_default" if group is certain else "keep_by_default",
            affects_results=True,
            fixes=[_build_rename_fix(renames, audit)],
        )


def _sample_rows_per_subject(row_subjects: pl.Series, keep_mask: pl.Series) -> pl.Series:
    """Return the indices of up to ``_SAMPLE_POST_COUNT`` evenly spaced posts of each subject."""
    row, size = pl.col(ROW_INDEX_COLUMN), pl.col(ROW_INDEX_COLUMN).list.len()
    posts = (
        row_subjects.to_frame()
        .with_row_index(ROW_INDEX_COLUMN)
        .filter(keep_mask & row_subjects.is_not_null())
    )
    rows = posts.group_by("subject").agg(row).filter(size >= MIN_POST_COUNT)
    return rows.select(row.list.gather_every(size // _SAMPLE_POST_COUNT + 1))[
        ROW_INDEX_COLUMN
    ].explode()


def _compute_mention_shares(table: pl.LazyFrame, row_indices: pl.Series) -> pl.DataFrame:
    """Return the shares of each subject's posts that mention it, and its top other tag.

    Only ``row_indices`` are used. Tags are cashtags for a ticker, and handles for a brand.
    """
    subject, text, tag = pl.col("subject"), pl.col("text"), pl.col("tag")
    sample = (
        table.filter(pl.col(ROW_INDEX_COLUMN).is_in(row_indices.implode()))
        .select(ROW_INDEX_COLUMN, subject, text)
        .collect()
    )
    is_ticker = subject.str.contains(f"^{subjects.TICKER_PATTERN}$")
    handles = pl.when(~is_ticker).then(text).str.extract_all(r"(?-u:\B)@[A-Za-z0-9_]+")
    cashtags = subjects.extract_cashtags(pl.when(is_ticker).then(text)).list.eval(
        "$" + pl.element()
    )
    first_word = subject.str.to_lowercase().str.extract(r"(\w{3,})").fill_null(subject)
    sample = sample.with_columns(tag=pl.coalesce(cashtags, handles).list.unique()).with_columns(
        self_share=pl.when(is_ticker)
        .then(
            tag.list.contains("$" + subject)
            | (text.str.contains(subject, literal=True) & (subject.str.len_chars() > 2))
        )
        .otherwise(text.str.to_lowercase().str.contains(first_word, literal=True))
    )
    totals = sample.group_by(subject).agg(
        pl.col("self_share").fill_null(False).mean(), posts=pl.len()
    )
    top_tags = (
        sample.select(ROW_INDEX_COLUMN, subject, tag)
        .explode("tag")
        .filter(tag != "$" + subject)
        .group_by(subject, folded=tag.str.to_lowercase())
        .agg(other_tag=tag.mode().min(), mentions=pl.col(ROW_INDEX_COLUMN).n_unique())
        .sort("mentions", "other_tag", descending=[True, False])
        .unique("subject", keep="first")
    )
    shares = totals.join(top_tags, on="subject", how="left").sort("subject")
    return shares.select(
        subject, "self_share", "other_tag", other_share=pl.col("mentions") / pl.col("posts")
    )


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _is_same_name(subject: str, tag: str) -> bool:
    """Return whether ``tag`` names ``subject``, as ``AmericanAir`` names ``American``."""
    return subject == tag or (
        not subject.isupper() and _normalize_name(tag).startswith(_normalize_name(subject) or " ")
    )


def _is_possible_alias(tag: str, subject: str) -> bool:
    """Return whether ``tag`` may abbreviate ``subject``, as BA_help does British Airways."""
    shorter, longer = sorted((_normalize_name(tag), _normalize_name(subject)), key=len)
    initials = "".join(word[0] for word in subject.casefold().split())
    return (
        any({tag, subject} <= group for group in _RENAMED_TICKER_GROUPS)
        or (shorter[:1] == longer[:1] and bool(re.match(".*?".join(shorter[:6]), longer[:30])))
        or (len(initials) > 1 and _normalize_name(tag).startswith(initials))
        or SequenceMatcher(None, shorter, longer).ratio() >= 0.6
    )


def _build_rename_fix(renames: Mapping[str, str], audit: AuditBuilder) -> SuggestedFix:
    existing = {old: renames.get(new, new) for old, new in audit.options.rename.items()}
    label = format_list([f"{old} to {new}" for old, new in renames.items()], 3)
    return SuggestedFix(f"Rename {label}", {"rename": {**renames, **existing}})


def _check_shared_posts(table: pl.LazyFrame, row_subjects: pl.Series, audit: AuditBuilder) -> None:
    """Flag pairs of subjects that share at least 90% of their posts."""
    post_hash = pl.struct(
        name for name in ("text", "time") if name in table.collect_schema()
    ).hash()
    is_long = pl.col("text").str.len_bytes() > 20
    posts = table.select(post=pl.when(is_long).then(post_hash)).collect().with_columns(row_subjects)
    posts = posts.filter(audit.keep_mask).drop_nulls()
    is_repeated = flag_all_duplicates(posts["post"])
    common = posts.filter(is_repeated).unique()
    sizes = pl.concat([posts["subject"].filter(~is_repeated), common["subject"]]).value_counts(
        name="size"
    )
    shared = (
        common.join(sizes.filter(pl.col("size") >= MIN_POST_COUNT), on="subject")
        .filter(pl.len().over("post").is_between(2, 12))
        .cast({"subject": pl.String})
        .lazy()
    )
    pairs = (
        shared.join(shared, on="post")
        .filter(pl.col("subject") < pl.col("subject_right"))
        .group_by("subject", "subject_right")
        .agg(share=pl.len() / pl.max_horizontal("size", "size_right").first())
        .filter(pl.col("share") >= 0.9)
        .sort("subject", "subject_right")
        .collect()
    )
    pair_names = [f"{first} with {second}" for first, second, _ in pairs.iter_rows()]
    audit.flag_rows(
        "shared_posts",
        row_subjects.is_in([*pairs["subject"], *pairs["subject_right"]]),
        f"Some subjects share nearly all their posts ({format_list(pair_names)}), so their "
        "results are not separate evidence.",
        "keep_by_default",
        affects_results=True,
    )


def _check_coverage(table: pl.LazyFrame, row_subjects: pl.Series, audit: AuditBuilder) -> None:
    """Flag long gaps in otherwise daily posts, and subjects with a much shorter date range."""
    day = pl.col("day")
    posts = audit.filter_kept_rows(table).select(
        ROW_INDEX_COLUMN, day=pl.col("time").dt.date(), subject=SUBJECT_LIST_COLUMN
    )
    by_day = posts.explode("subject").drop_nulls().group_by("subject", day)
    days = by_day.agg(pl.col(ROW_INDEX_COLUMN).min(), posts=pl.len()).collect()
    days = days.sort("subject", day).with_columns(since=day.shift().over("subject"))
    gap = (day - pl.col("since")).dt.total_days()
    is_active = (pl.len() >= 20) & (gap.quantile(0.9) <= 3)
    gaps = days.filter(is_active.over("subject"), gap > 14).sort(gap, "subject", descending=True)
    descriptions = [
        f"{subject} between {start} and {end}"
        for subject, start, end in gaps.select("subject", "since", day).head(1000).iter_rows()
    ]
    audit.flag_rows(
        "gaps",
        pl.repeat(False, len(row_subjects), eager=True).scatter(gaps[ROW_INDEX_COLUMN], True),
        f"Some subjects that have posts on most days have none for over two weeks: "
        f"{format_list(descriptions, 3)}.",
    )
    periods = days.group_by("subject").agg(pl.col("posts").sum(), first=day.min(), last=day.max())
    periods = periods.filter(pl.col("posts") >= 100).sort("subject")
    length = (pl.col("last") - pl.col("first")).dt.total_days()
    short = periods.filter(length < length.median() / 2)
    descriptions = [f"{subject} ({start} to {end})" for subject, _, start, end in short.iter_rows()]
    audit.flag_rows(
        "short_coverage",
        row_subjects.is_in(short["subject"].to_list()),
        f"Some subjects cover less than half as long as the rest: {format_list(descriptions, 3)}.",
    )
