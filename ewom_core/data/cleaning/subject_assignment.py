"""Assignment of subjects to rows."""

from collections.abc import Iterable, Sequence

import polars as pl

from ewom_core.data.cleaning import subjects
from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.stacking import ORIGIN_FILE_COLUMN
from ewom_core.data.dataset import ROW_INDEX_COLUMN, DatasetKind, ReadOptions, SuggestedFix
from ewom_core.formatting import format_list
from ewom_core.text.normalization import CASHTAG_PATTERN

SUBJECT_LIST_COLUMN = "_ewom_subjects"
"""A post's list of subjects. It becomes a row for each once the audit is done."""

MIN_STOCK_CASHTAG_SHARE = 0.2
"""The minimum share of posts with a cashtag for a table to count as stock data."""


def compute_cashtag_share(table: pl.LazyFrame) -> float:
    """Return the share of the first 5,000 texts of ``table`` with a cashtag, or 0 without texts."""
    if "text" not in table.collect_schema():
        return 0
    texts = table.select("text").drop_nulls().head(5000)
    return texts.select(pl.col("text").str.contains(CASHTAG_PATTERN).mean()).collect().item() or 0


def assign_subjects(
    table: pl.LazyFrame,
    kind: DatasetKind,
    audit: AuditBuilder,
    *,
    default_subject: str,
    subject_column: str,
    known_subjects: Sequence[str],
    candidate_columns: Sequence[str],
) -> pl.LazyFrame:
    """Return ``table`` with ``SUBJECT_LIST_COLUMN``, from a column, the text or the file's name.

    The column ``subject`` is set only where a column or a file's name gives a single subject.

    Args:
        default_subject: The subject of files whose names hold only dates.
        subject_column: The heading of the subject column, or "" if there is none.
        known_subjects: The tickers of the partner table.
        candidate_columns: Unassigned columns to suggest as the subject column.
    """
    options, schema = audit.options, table.collect_schema()
    has_many_cashtags = compute_cashtag_share(table) >= MIN_STOCK_CASHTAG_SHARE
    subject = pl.lit(None, pl.String)
    if "subject" in schema:
        is_stock_data = kind == "prices" or has_many_cashtags
        spellings = subjects.normalize_subject_spellings(
            table.group_by("subject").len().drop_nulls().collect(),
            column=subject_column,
            is_stock_data=is_stock_data,
            known_subjects=known_subjects,
        )
        if is_stock_data or subjects.is_ticker_heading(subject_column):
            spellings = _apply_canonical_symbols(spellings, options, is_prices=kind == "prices")
        subject = pl.col("subject").replace(spellings["subject"], spellings["spelling"])
        subject = subject.replace("", None)

    origins = table.select(pl.col(ORIGIN_FILE_COLUMN).unique()).drop_nulls().collect()
    files = origins.to_series().sort().to_list()
    mentions = None
    # Cashtags in rated reviews are incidental, unless many reviews have one.
    may_use_text = options.names or has_many_cashtags or "rating" not in schema
    if files and kind == "posts" and "text" in schema and may_use_text:
        mentions = _extract_text_subjects(table, audit, files, known_subjects)
    if files and mentions is None:
        subject_by_file = subjects.infer_subjects_from_file_names(
            files,
            known_subjects=known_subjects,
            is_prices=kind == "prices",
            default=default_subject,
        )
        subject = subject.fill_null(pl.col(ORIGIN_FILE_COLUMN).replace(subject_by_file))
        _record_file_name_subjects(audit, subject_by_file.values(), candidate_columns)

    subject_list = pl.col("subject").str.split(subjects.SUBJECT_SEPARATOR)
    if mentions is not None:
        has_subject_column = pl.col(ORIGIN_FILE_COLUMN).is_null()
        subject_list = pl.when(has_subject_column).then(subject_list).otherwise(mentions)
    if options.rename:
        renamed = subject_list.list.eval(_apply_subject_renames(pl.element(), options))
        subject_list = renamed.list.unique(maintain_order=True)
    is_single = ~pl.col("subject").str.contains(subjects.SUBJECT_SEPARATOR, literal=True)
    return table.with_columns(subject=subject).with_columns(
        subject_list.fill_null([]).alias(SUBJECT_LIST_COLUMN),
        _apply_subject_renames(pl.when(is_single).then("subject"), options),
    )


def _apply_canonical_symbols(
    spellings: pl.DataFrame, options: ReadOptions, *, is_prices: bool
) -> pl.DataFrame:
    """Return ``spellings`` with canonical symbols, except for the tickers that are renamed."""
    tickers = spellings["spelling"].str.split(subjects.SUBJECT_SEPARATOR)
    distinct = tickers.explode(empty_as_null=True).drop_nulls().unique()
    names = [name for name in distinct if name.isupper() and name not in options.rename]
    if not (symbols := subjects.build_canonical_symbols(names, is_prices=is_prices)):
        return spellings
    tickers = tickers.list.eval(pl.element().replace(symbols)).list.unique(maintain_order=True)
    return spellings.with_columns(tickers.list.join(subjects.SUBJECT_SEPARATOR))


def _extract_text_subjects(
    table: pl.LazyFrame, audit: AuditBuilder, files: Sequence[str], known_subjects: Sequence[str]
) -> pl.Expr | None:
    """Return the subjects that each post mentions, or None if too few posts mention any."""
    names = audit.options.names
    columns = [column for column in ("title", "text") if column in table.collect_schema()]
    text = pl.concat_str(columns, separator=" ", ignore_nulls=True)
    mentions = subjects.extract_mentioned_subjects(text, names=names, known_subjects=known_subjects)
    if not (names or _has_enough_mentions(table, mentions, accept_any=bool(known_subjects))):
        return None
    origin = "your list of names" if names else "the tickers in each post"
    if not names and (tickers := _infer_file_tickers(table, text, files, known_subjects)):
        file_ticker = pl.col(ORIGIN_FILE_COLUMN).replace_strict(tickers, default=None)
        fallback = file_ticker.str.split(subjects.SUBJECT_SEPARATOR)
        mentions = pl.when(mentions.list.len() > 0).then(mentions).otherwise(fallback)
        origin += f", or else from the file's name ({format_list(sorted(set(tickers.values())))})"
    audit.add_note(
        "subjects_from_text", f"There is no subject column, so subjects come from {origin}."
    )
    return mentions


def _record_file_name_subjects(
    audit: AuditBuilder, names: Iterable[str], candidate_columns: Sequence[str]
) -> None:
    """Note in ``audit`` that the subjects ``names`` come from file names.

    The first three ``candidate_columns`` are suggested as the subject column.
    """
    options = audit.options
    message = (
        "There is no subject column, so rows are filed by their file's name, under "
        f"{format_list(sorted({options.rename.get(name, name) for name in names}))}."
    )
    if candidate_columns:
        message += (
            f' If "{candidate_columns[0]}" or another column says what each row is about, choose '
            "it on the Data page, or with --column subject=NAME."
        )
    fixes = [
        SuggestedFix(f"File by {column}", {"columns": {**options.columns, "subject": column}})
        for column in candidate_columns[:3]
    ]
    audit.add_note("subject_from_name", message, affects_results=bool(fixes), fixes=fixes)


def _infer_file_tickers(
    table: pl.LazyFrame, text: pl.Expr, files: Sequence[str], known_subjects: Sequence[str]
) -> dict[str, str]:
    """Return the ticker in each file's name, matching known tickers or its top cashtag."""
    first_rows = (
        table.group_by(ORIGIN_FILE_COLUMN).agg(pl.min(ROW_INDEX_COLUMN)).drop_nulls().collect()
    )
    first_row = pl.col(ORIGIN_FILE_COLUMN).replace_strict(
        first_rows[ORIGIN_FILE_COLUMN], first_rows[ROW_INDEX_COLUMN], default=None
    )
    tags = (
        table.filter(pl.col(ROW_INDEX_COLUMN) < first_row + 2000)
        .select(ORIGIN_FILE_COLUMN, tag=subjects.extract_cashtags(text))
        .explode("tag", empty_as_null=True)
        .drop_nulls()
    )
    top_cashtags = dict(
        tags.group_by(ORIGIN_FILE_COLUMN).agg(pl.col("tag").mode().min()).collect().iter_rows()
    )
    tickers = {
        file: subjects.find_ticker_in_file_name(name, known_subjects, is_prices=False)
        or subjects.find_ticker_in_file_name(
            name, [top_cashtags[file]] if file in top_cashtags else [], is_prices=False
        )
        for file, name in subjects.select_informative_stems(files, known_subjects).items()
    }
    return {file: ticker for file, ticker in tickers.items() if ticker}


def _has_enough_mentions(table: pl.LazyFrame, mentions: pl.Expr, *, accept_any: bool) -> bool:
    """Return whether over 2% of posts have ``mentions``, or with ``accept_any`` at least one.

    One “$hit” among a thousand reviews does not make them posts about stocks.
    """
    share = table.head(5000).select((mentions.list.len() > 0).mean()).collect().item() or 0
    return share > (0 if accept_any else 0.02)


def _apply_subject_renames(subject: pl.Expr, options: ReadOptions) -> pl.Expr:
    return subject.replace(dict(options.rename)) if options.rename else subject
