"""Conversion of cells to a typed column for each role, recording what was inferred."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from ewom_core.data import prose_columns
from ewom_core.data.cleaning import cell_parsing, ratings, text_cleaning
from ewom_core.data.cleaning.cell_parsing import cast_to_text
from ewom_core.data.cleaning.time_conversion import TIME_ROLES, TimeConverter
from ewom_core.data.column_aliases import (
    CRSP_ALIASES,
    NON_TICKER_ALIASES,
    NULL_LIKE_TICKERS,
    REVIEW_SITE_PATTERN,
    TEXT_FALLBACK_GROUPS,
    TICKER_ALIASES,
    normalize_column_name,
)
from ewom_core.data.dataset import (
    DATE_ONLY_COLUMN,
    INTERNAL_COLUMN_PREFIX,
    DatasetKind,
    ReadOptions,
)
from ewom_core.data.roles import (
    COUNT_ROLES,
    ROLES_BY_KIND,
    VOTE_ROLES,
)

AMOUNT_ROLES = ("close", "open", "high", "low", "volume", "sales")

UNADJUSTED_CLOSE_COLUMN = f"{INTERNAL_COLUMN_PREFIX}as_traded"
"""The close before adjustment, where the file has both."""
MIDPOINT_COLUMN = f"{INTERNAL_COLUMN_PREFIX}midpoint"
"""In prices from CRSP: true where the close is the midpoint of the bid and the ask."""

_PRICE_COLUMNS = ("close", "open", "high", "low", UNADJUSTED_CLOSE_COLUMN)
_REVIEW_SITE_COLUMN = f"{INTERNAL_COLUMN_PREFIX}review_site"


def format_presence_column_name(role: str) -> str:
    """Return the name of the internal column that is true where the cell of ``role`` was filled."""
    return f"{INTERNAL_COLUMN_PREFIX}filled_{role}"


def format_shadowed_column_name(role: str) -> str:
    """Return the new name of a column that is named ``role`` but not assigned to it."""
    return f"{role} (in file)"


@dataclass(slots=True)
class RoleConverter:
    """Converts tables with the same columns. ``convert_table`` sets the last four fields."""

    cells: pl.LazyFrame
    sample: Mapping[str, pl.Series]
    kind: DatasetKind
    roles: Mapping[str, str]
    options: ReadOptions
    name: str
    is_tidy: bool
    separator: str | None
    day_first: bool | None = None
    rating_scales: ratings.RatingScales | None = None
    guessed_decimal_comma: bool | None = None
    text_columns: list[str] = field(default_factory=list)

    @property
    def rating_scale(self) -> ratings.RatingScale | None:
        """The scale of all ratings, or None if they have none or several."""
        scales = self.rating_scales
        return scales.default if scales and not scales.is_mixed else None

    def convert_table(self) -> pl.LazyFrame:
        """Return ``cells`` with each role's column replaced by a typed one named after the role."""
        schema = self.cells.collect_schema()
        others = [column for column in schema if column not in self.roles.values()]
        time_converter = TimeConverter(
            self.cells, self.sample, self.roles, self.options, self.name, self.is_tidy
        )
        inputs = {
            role: self._build_input_expression(role, column, schema)
            for role, column in self.roles.items()
        }
        inputs |= {
            role: time_converter.complete_time_text(role, inputs[role])
            for role in TIME_ROLES
            if role in inputs
        }
        if self.kind == "prices":
            unadjusted_columns = [
                column for column in others if normalize_column_name(column) in ("close", "4close")
            ]
            if unadjusted_columns:
                inputs[UNADJUSTED_CLOSE_COLUMN] = self._build_input_expression(
                    "close", unadjusted_columns[0], schema
                )
        if "rating" in self.roles:
            sites = (
                column
                for column in self.sample
                if REVIEW_SITE_PATTERN.fullmatch(normalize_column_name(column))
            )
            inputs[_REVIEW_SITE_COLUMN] = next(map(cast_to_text, sites), pl.lit(None, pl.String))
        if "time" not in self.roles:
            others = [column for column in others if column != DATE_ONLY_COLUMN]
        passthrough = {
            format_shadowed_column_name(column)
            if column in ROLES_BY_KIND[self.kind]
            else column: pl.col(column)
            for column in others
        }
        table = self.cells.select(
            column.alias(name) for name, column in (passthrough | inputs).items()
        )
        table = table.with_columns(
            *(
                pl.col(role).is_not_null().alias(format_presence_column_name(role))
                for role in self.roles
            ),
            **{
                role: self._build_typed_expression(role, table)
                for role in self.roles
                if role not in (*AMOUNT_ROLES, *TIME_ROLES)
            },
            **self._build_amount_expressions(table),
        )
        table = table.drop(_REVIEW_SITE_COLUMN, strict=False)
        if self.kind == "prices" and CRSP_ALIASES & set(map(normalize_column_name, schema)):
            table = table.with_columns(
                (pl.col("close") < 0).alias(MIDPOINT_COLUMN),
                *(pl.col(name).abs() for name in _PRICE_COLUMNS if name in inputs),
            )
        table = time_converter.parse_time_columns(table, self.cells.select(**inputs))
        self.day_first = time_converter.day_first
        return table

    def _build_input_expression(self, role: str, column: str, schema: pl.Schema) -> pl.Expr:
        """Return ``column`` as text or amounts, filling blanks from the fallbacks of ``role``."""
        if role in AMOUNT_ROLES and schema[column].is_numeric():
            return pl.col(column).cast(pl.Float64).fill_nan(None)
        keeps_tickers = role == "subject" and self._has_null_like_tickers(column)
        text = cast_to_text(column, keep=NULL_LIKE_TICKERS if keeps_tickers else ())
        if self.is_tidy:
            return text
        if role == "text":
            return self._build_text_expression(column)
        if role in VOTE_ROLES and self.sample[column].str.contains("[ /\\[(]").any():
            return cell_parsing.extract_vote_count(text, is_total=role == "total_votes")
        if role == "rating":
            # Beside "stars", reviews taken from other sites carry a rating such as "4/5".
            others = [
                cast_to_text(name)
                for name in schema
                if normalize_column_name(name) == "rating" and name != column
            ]
            return pl.coalesce(text, *(other.str.extract("^([0-9.]+)/5$") for other in others))
        if key := {"reply_text": "body", "reply_time": "modified"}.get(role):
            text = cell_parsing.extract_literal_field(text, key)
        return self._clean_text(text, column) if role in ("title", "reply_text") else text

    def _build_text_expression(self, column: str) -> pl.Expr:
        """Return the text in ``column`` or its fallbacks, joined with the review's other parts."""
        name = normalize_column_name(column)
        group = next((aliases for aliases in TEXT_FALLBACK_GROUPS if name in aliases), (name,))
        fallbacks = [
            other
            for alias in group[group.index(name) + 1 :]
            for other in self.sample
            if normalize_column_name(other) == alias
        ]
        text = self._clean_text(pl.coalesce(map(cast_to_text, [column, *fallbacks])), column)
        is_requested = bool(self.options.columns.get("text"))
        parts = [column] if is_requested else prose_columns.find_text_parts(self.sample, self.roles)
        self.text_columns = parts
        is_part = prose_columns.is_text_part(self.sample[column])
        if len(parts) == 1 and not is_part:
            return text
        return prose_columns.join_text_parts(
            {part: self._clean_text(cast_to_text(part), part) for part in parts} | {column: text},
            body_column=None if is_part else column,
        )

    def _clean_text(self, text: pl.Expr, column: str) -> pl.Expr:
        """Return ``text`` cleaned, inferring from the sample of ``column`` if it is escaped."""
        # twarc, which has this column, always escapes line breaks.
        is_escaped = "conversation_id" in self.sample or text_cleaning.has_character_escapes(
            self.sample[column]
        )
        return text_cleaning.clean_text(text, is_escaped=is_escaped)

    def _has_null_like_tickers(self, column: str) -> bool:
        """Return whether NA and NAN in the subject ``column`` are tickers, and not missing."""
        name, cells = normalize_column_name(column), self.sample[column]
        is_ticker_column = name in TICKER_ALIASES or (
            name not in NON_TICKER_ALIASES and cells.str.contains("^[A-Z.-]{1,7}$").all()
        )
        if self.is_tidy or not is_ticker_column:
            return self.is_tidy
        # R writes NA for a missing value, and then does so in the other columns too.
        others = (pl.col(other).cast(pl.String) for other in self.sample if other != column)
        has_marker = pl.any_horizontal(False, *((other == "NA").any() for other in others))
        return not self.cells.head(2000).select(has_marker).collect().item()

    def _build_typed_expression(self, role: str, table: pl.LazyFrame) -> pl.Expr:
        """Return the expression that parses the string column ``role`` into its typed values.

        For ratings it also sets ``self.rating_scales``, inferred from ``table`` unless that is
        tidy.
        """
        text, column = pl.col(role), self.roles[role]
        match role:
            case "subject":
                return cell_parsing.normalize_id(text).str.replace_all(r"\s{2,}|[\s--[ ]]", " ")
            case "id" | "author":
                return cell_parsing.normalize_id(text)
            case "rating":
                site = pl.col(_REVIEW_SITE_COLUMN)
                self.rating_scales = (
                    ratings.RatingScales(ratings.FIVE_STAR_SCALE)
                    if self.is_tidy
                    else ratings.infer_rating_scales(
                        table, text, site, column=column, requested=self.options.rating_scale
                    )
                )
                return ratings.rescale_to_stars(text, site, self.rating_scales)
            case "label":
                return cell_parsing.normalize_label(text)
            case "is_repost" if normalize_column_name(column) in (
                "referencedtweets",
                "threadentrytype",
            ):
                return text.str.contains("(?i)retweeted|^share$|^retweet$")
            case "is_repost":
                return cell_parsing.is_true(text)
        return cell_parsing.parse_count(text) if role in COUNT_ROLES else text

    def _build_amount_expressions(self, table: pl.LazyFrame) -> dict[str, pl.Expr]:
        """Parse each amount with the decimal mark that its values prove, or else the table's."""
        schema = table.collect_schema()
        roles = [
            role
            for role in (*AMOUNT_ROLES, UNADJUSTED_CLOSE_COLUMN)
            if role in {*self.roles, UNADJUSTED_CLOSE_COLUMN} & set(schema)
        ]
        texts = [role for role in roles if schema[role] == pl.String]
        decimal_comma = self.options.decimal_comma
        detected_marks = (
            cell_parsing.detect_decimal_marks(table, texts) if decimal_comma is None else {}
        )
        detected_marks = {role: mark for role, mark in detected_marks.items() if mark is not None}
        if decimal_comma is None:
            decimal_comma = next(iter(detected_marks.values()), self.separator == ";")
            is_ambiguous = pl.any_horizontal(
                False, pl.col(texts).str.contains("[.,][0-9]{3}").any()
            )
            if (
                self.separator
                and not detected_marks
                and table.select(is_ambiguous).collect().item()
            ):
                self.guessed_decimal_comma = decimal_comma
        return {
            role: cell_parsing.parse_number(
                pl.col(role), decimal_comma=bool(detected_marks.get(role, decimal_comma))
            )
            for role in roles
        }
