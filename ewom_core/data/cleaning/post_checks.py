"""Audit checks and repairs of individual posts."""

import polars as pl

from ewom_core.data import limits
from ewom_core.data.cleaning import cell_parsing
from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.conversion import (
    format_presence_column_name,
    format_shadowed_column_name,
)
from ewom_core.data.cleaning.duplicates import count_distinct, flag_later_duplicates
from ewom_core.data.cleaning.subject_assignment import SUBJECT_LIST_COLUMN
from ewom_core.data.cleaning.time_conversion import ASSUMED_ZONE_COLUMN
from ewom_core.data.dataset import DATE_ONLY_COLUMN, SuggestedFix, describe_unmapped_labels
from ewom_core.data.post_attributes import mask_anonymous_authors
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.formatting import format_list
from ewom_core.text.normalization import CASHTAG_PATTERN

MIN_SPAM_CASHTAG_COUNT = 4

_OPTIONAL_FINDING_MESSAGES = {
    "reposts": "Some posts are reposts, which repeat another's words.",
    "cashtag_spam": (
        f"Some posts list {MIN_SPAM_CASHTAG_COUNT} or more tickers, as spam often does."
    ),
    "garbled": "An earlier save garbled some texts, as when é becomes Ã©. What can be is mended.",
    "not_english": "Some posts seem not to be in English, the only language the models know.",
}
_PLACEHOLDER_PATTERN = (
    r"(?i)^(?:[\[(<](?:removed|deleted|removed by \w+|deleted by user|no text|empty)[\])>]"
    r"|this (?:tweet|post|comment|review) (?:is unavailable|(?:was|has been) (?:deleted|removed))"
    r"(?: by [a-z ]{3,30})?\.?(?: learn more\.?)?|#name\?|#value!|#error!)$"
)
_MOJIBAKE_PATTERN = "[ÃÂ][\u0080-\u00bf‚-›ŒœŠšŸŽž€™]|â€|ðŸ"
_ENGLISH_STOP_WORD_PATTERN = "the|and|to|is|of|for|it|you|this|that|with|was|not|on|my|are|have|at"
_NON_ENGLISH_STOP_WORD_PATTERN = (
    "und|der|das|ist|nicht|ich|sehr|für|auf|ein|eine|mit|les|des|est|pas|une|pour|très|je|avec"
    "|dans|que|el|los|las|por|para|muy|una|pero|não|muito|uma|che|sono|della|molto|het|een|niet"
    "|van|voor|yang|dan|tidak|ini|nie|się|bir|çok"
)
_NON_LATIN_LETTER_PATTERN = r"[\p{L}--\p{Latin}--\p{Common}]"


def check_posts(
    table: pl.LazyFrame, audit: AuditBuilder, storage: TemporaryStorage, *, stacked: bool
) -> pl.LazyFrame:
    """Record the findings of ``table`` in ``audit``, and return all its rows with repaired texts.

    Rows to drop (empty, removed, too long, duplicate) are only recorded in ``audit``: the caller
    removes them with ``audit.filter_kept_rows``.

    Mojibake and the complaint labels pasted into the airline tweets are repaired, placeholders such
    as “[removed]” become null, and a title without a body becomes the text. ``is_repost`` is also
    set for texts that start with “RT @”.

    ``stacked`` states that ``table`` comes from several files, whose serial ids may collide.
    ``storage`` holds the intermediate flags and hashes.
    """
    columns = set(table.collect_schema())
    missing_roles = {"text", "title", "id", "author", "rating", "time", "is_repost"} - columns
    padded = table.with_columns(**{role: pl.lit(None, pl.String) for role in missing_roles})
    text, title = pl.col("text"), pl.col("title")
    removed = text.str.contains(_PLACEHOLDER_PATTERN).fill_null(False)
    repost = pl.col("is_repost").cast(pl.String).eq_missing("true") | text.str.starts_with("RT @")
    features = padded.select(
        removed=removed,
        no_text=text.is_null() | removed,
        titled=title.is_not_null(),
        rated=pl.col("rating").is_not_null(),
        too_long=text.str.len_chars() > limits.MAX_TEXT_LENGTH,
        reposts=repost,
        cashtag_spam=text.str.count_matches(CASHTAG_PATTERN) >= MIN_SPAM_CASHTAG_COUNT,
        garbled=text.str.contains(f"{_MOJIBAKE_PATTERN}|\ufffd"),
        not_english=text.map_batches(_detect_non_english, pl.Boolean, is_elementwise=True),
        pasted_reasons=text.str.contains("Cancelled Flightled", literal=True),
        no_subject=pl.col(SUBJECT_LIST_COLUMN).list.len() == 0,
        undated=pl.col("time").is_null(),
        **_build_deduplication_keys(has_time_role=DATE_ONLY_COLUMN in columns),
    )
    features = storage.materialize_table(features)
    flags = features.select(pl.col(pl.Boolean)).collect()

    lacks_text = flags["no_text"] & ~flags["titled"]
    empty = lacks_text & ~flags["rated"]
    audit.drop_rows(
        "removed", empty & flags["removed"], "Some posts say only that they were removed."
    )
    audit.drop_rows("no_text", empty, "Some rows have no text.")
    message = f"Some texts are over the limit of {limits.MAX_TEXT_LENGTH:,} characters."
    audit.drop_rows("too_long", flags["too_long"], message, affects_results=True)
    _check_duplicates(features, audit, stacked=stacked)
    if "text" in columns:
        message = "Some reviews have a rating and no text. They count towards ratings only."
        audit.flag_rows("rating_only", lacks_text, message)
    if "time" in columns:
        _check_times(table, flags["undated"], audit)
    message = "Some posts have no subject. They are scored, and count towards no stock or brand."
    audit.flag_rows("no_subject", flags["no_subject"], message)
    for code, message in _OPTIONAL_FINDING_MESSAGES.items():
        is_common = flags[code].sum() > 0.2 * flags.height
        audit.flag_rows(code, flags[code], message, "keep_by_default", affects_results=is_common)

    if flags["garbled"].any():
        padded = padded.with_columns(
            text.map_batches(_repair_mojibake, pl.String, is_elementwise=True)
        )
    if flags["pasted_reasons"].any():
        padded = padded.with_columns(repair_airline_text(text))
        audit.add_note(
            "pasted_reasons",
            "This copy of the US airline tweets has complaint labels pasted into the texts, as "
            "in “Cancelled Flightled”. They were taken out again.",
        )
    # A title without a body becomes the text.
    body = pl.when(~removed).then(text)
    padded = padded.with_columns(
        text=body.fill_null(title),
        title=pl.when(body.is_not_null()).then(title),
        is_repost=repost.fill_null(False),
    )
    if flags["reposts"].any():
        missing_roles.discard("is_repost")
    if "title" in columns:
        missing_roles.discard("text")
    return padded.drop(missing_roles)


def _repair_mojibake(texts: pl.Series) -> pl.Series:
    """Return ``texts`` with wrongly decoded UTF-8, such as “Ã©” for “é”, repaired by ftfy."""
    is_garbled = texts.str.contains(_MOJIBAKE_PATTERN).fill_null(False)
    if not is_garbled.any():
        return texts
    from ftfy import fix_encoding

    repaired = {text: fix_encoding(text) for text in texts.filter(is_garbled).unique()}
    return texts.replace(repaired)


def _detect_non_english(texts: pl.Series) -> pl.Series:
    """Flag ``texts`` that are mostly non-Latin, or have more foreign than English stop words."""
    # One fast search selects the few texts whose words are counted.
    is_candidate = texts.str.contains(
        rf"{_NON_LATIN_LETTER_PATTERN}| (?:{_NON_ENGLISH_STOP_WORD_PATTERN}) "
    ).fill_null(False)
    words = texts.filter(is_candidate).str.head(200).str.to_lowercase()
    count_matches = words.str.replace_all(r"(?:[@$]|http)[!-~]+", "").str.count_matches
    has_foreign_stop_words = count_matches(
        rf"(?:^| )(?:{_NON_ENGLISH_STOP_WORD_PATTERN})(?: |$)"
    ) > 1 + count_matches(rf"(?:^| )(?:{_ENGLISH_STOP_WORD_PATTERN})(?: |$)")
    is_non_latin = count_matches(f"{_NON_LATIN_LETTER_PATTERN}+") * 2 > count_matches("[a-z]+")
    return is_candidate.scatter(is_candidate.arg_true(), has_foreign_stop_words | is_non_latin)


def _build_deduplication_keys(*, has_time_role: bool) -> dict[str, pl.Expr]:
    """Return the hashes and flags that ``_check_duplicates`` uses. They are never stored."""
    post_id = pl.col("id")
    has_time = pl.col("time").is_not_null()
    has_time_of_day = has_time & ~pl.col(DATE_ONLY_COLUMN) if has_time_role else has_time
    has_seconds = has_time_of_day & (pl.col("time").dt.second() > 0) if has_time_role else False
    # A rating alone does not identify a review.
    time_if_no_text = pl.when(pl.col("text").is_null() & pl.col("title").is_null()).then("time")
    has_author = mask_anonymous_authors(pl.col("author")).is_not_null()
    has_long_text = (pl.col("text").str.len_bytes() > 40).fill_null(False)
    return {
        "id": pl.when(post_id.is_not_null()).then(post_id.hash()),
        "rounded": post_id.str.contains(
            r"^[0-9](?:[.,][0-9]+)?[eE]\+?[12][0-9]$|^[0-9]{15}0{3,4}$"
        ),
        "serial": post_id.str.contains("^[0-9]{1,7}$"),
        "subjects": pl.col(SUBJECT_LIST_COLUMN).list.join("\n").hash(),
        "timestamp": pl.when(has_time_of_day).then(pl.col("time").hash()),
        "content": pl.struct("text", "title", "rating", time_if_no_text).hash(),
        "text_hash": pl.col("text").hash(),
        "all_fields": pl.struct("text", "title", "author", "time", "rating").hash(),
        "time_hash": pl.col("time").hash(),
        # Two events can share a short code and a short text by chance.
        "is_unique_pair": has_long_text | (post_id.str.len_bytes() > 15),
        "is_distinctive": (has_time & has_author)
        | has_seconds
        | ((has_time | post_id.is_not_null()) & has_long_text),
    }


def _check_duplicates(keys: pl.LazyFrame, audit: AuditBuilder, *, stacked: bool) -> None:
    """Flag rows that repeat a valid id, the subjects and the content or time, or all fields."""

    def evaluate_expression(expression: pl.Expr) -> pl.Series:
        return keys.select(expression).collect().to_series()

    def flag_duplicate_keys(*columns: str | pl.Expr) -> pl.Series:
        hashes = evaluate_expression(pl.struct("id", "subjects", *columns).hash())
        return flag_later_duplicates(hashes.set(~audit.keep_mask, None))

    has_id = pl.col("id").is_not_null()
    has_valid_id = has_id & ~pl.col("rounded")

    def count_distinct_with_id(*columns: str) -> int:
        return count_distinct(
            evaluate_expression(pl.struct("id", *columns).hash().filter(has_valid_id))
        )

    # An id that many different texts or times share names something else, such as a product.
    id_count = count_distinct_with_id()
    has_unique_ids = id_count == evaluate_expression(has_valid_id.sum()).item()
    id_identifies_post = has_valid_id & (
        has_unique_ids
        or (
            count_distinct_with_id("text_hash") <= 1.5 * id_count + 1
            and count_distinct_with_id("time_hash") <= 2 * id_count
        )
    )
    # Short ids are row numbers, which start again in each export.
    is_row_number = pl.col("serial") & stacked
    has_same_content = flag_duplicate_keys(
        "content",
        pl.when(~id_identifies_post | is_row_number)
        .then("all_fields")
        .when(~pl.col("is_unique_pair"))
        .then("time_hash"),
    )
    has_evidence = id_identifies_post | is_row_number | pl.col("rounded") | pl.col("is_distinctive")
    # One export may have truncated the text, or captured it before an edit.
    has_same_time = evaluate_expression(
        id_identifies_post & ~pl.col("serial") & pl.col("timestamp").is_not_null()
    )
    has_same_time &= flag_duplicate_keys("timestamp") if has_same_time.any() else False
    audit.flag_rows(
        "duplicates",
        (has_same_content | has_same_time) & evaluate_expression(has_evidence),
        "Some rows repeat an earlier post under the same subject.",
        "drop_by_default",
    )
    # One valid id in a thousand ends in three zeros by chance.
    rounded = evaluate_expression(pl.col("rounded"))
    if rounded.sum() > 0.05 * rounded.count():
        audit.flag_rows(
            "rounded_ids",
            rounded,
            "Some ids were rounded by a spreadsheet, as in 1.764E+18, so their posts are told "
            "apart by their text.",
        )


def _check_times(table: pl.LazyFrame, undated: pl.Series, audit: AuditBuilder) -> None:
    """Record unreadable, missing, zoneless and date-only times of ``table`` in ``audit``.

    ``undated`` is true for each row whose parsed time is null.
    """
    facts = table.select(
        format_presence_column_name("time"), ASSUMED_ZONE_COLUMN, DATE_ONLY_COLUMN
    ).collect()
    is_filled = facts[format_presence_column_name("time")].fill_null(False)
    is_common = undated.sum() > 0.05 * len(undated)
    consequence = "They are scored, and count in no analysis over time."
    audit.flag_rows(
        "unreadable_time",
        undated & is_filled,
        f"Some times could not be read, or are placeholders such as 1 January 1970. {consequence}",
        affects_results=is_common,
    )
    audit.flag_rows(
        "no_time",
        undated & ~is_filled,
        f"Some posts have no time. {consequence}",
        affects_results=is_common,
    )
    zones = "; or ".join(sorted(facts[ASSUMED_ZONE_COLUMN].drop_nulls().unique()))
    suggested_zones = () if audit.options.time_zone else ("UTC", "America/New_York")
    audit.flag_rows(
        "time_zone",
        facts[ASSUMED_ZONE_COLUMN].is_not_null(),
        f"Times without a time zone are read as {zones}. If that is wrong, choose "
        "the zone on the Data page, or with --time-zone.",
        affects_results=audit.options.time_zone is None,
        fixes=[SuggestedFix(f"Read as {zone}", {"time_zone": zone}) for zone in suggested_zones],
    )
    audit.flag_rows(
        "date_only", facts[DATE_ONLY_COLUMN], "Some posts have a date and no time of day."
    )


def map_labels(table: pl.LazyFrame, audit: AuditBuilder) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """Return ``table`` with its labels as sentiment classes, and the values that need a mapping.

    If most labels are unknown and the options map none, the column is renamed and its values are
    returned. Otherwise unknown labels become null. Both cases are recorded in ``audit``.
    """
    classes = cell_parsing.build_label_mapping(audit.options.labels)
    label = pl.col("label")
    is_unknown = ~label.is_in(list(classes))
    unknown = table.select(is_unknown).collect().to_series()
    unknown_labels = (
        table.filter(is_unknown).select(label.unique().sort()).collect()["label"].to_list()
    )
    if unknown_labels and not audit.options.labels and unknown.sum() > unknown.count() / 2:
        message = (
            f"{describe_unmapped_labels(unknown_labels)} Say which is negative, neutral or "
            f"positive on the Data page, or with --labels {unknown_labels[0]}=negative,..."
        )
        audit.add_note("unmapped_labels", message, rows=int(unknown.sum()))
        table = table.with_columns(label.alias(format_shadowed_column_name("label")))
        return table.drop("label"), tuple(unknown_labels)
    audit.flag_rows(
        "unknown_labels",
        unknown,
        f"Some labels are no sentiment class ({format_list(unknown_labels)}), so they count as "
        "missing.",
        affects_results=True,
    )
    return table.with_columns(pl.col("label").replace_strict(classes, default=None)), ()


# A find-and-replace meant for the reason column ran over the tweets too, inside words as
# well: "cancelled" became "Cancelled Flightled", and "chocolate" became "chocoLate Flight".
_AIRLINE_REASON_REPLACEMENTS = {
    "Cancelled Flight": "cancel",
    "Late Flight": "late",
    "Flight Booking Problems": "booking",
}


def repair_airline_text(text: pl.Expr) -> pl.Expr:
    """Restore the words in ``text`` that complaint reasons replaced in the airline tweets."""
    return text.str.replace_many(_AIRLINE_REASON_REPLACEMENTS)
