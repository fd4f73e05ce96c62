"""Audit checks of prices, sales and items."""

import math

import polars as pl

from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.cell_parsing import cast_to_text, is_true
from ewom_core.data.cleaning.conversion import UNADJUSTED_CLOSE_COLUMN, format_presence_column_name
from ewom_core.data.dataset import ROW_INDEX_COLUMN, SPLIT_FLAG_COLUMN, DatasetKind
from ewom_core.formatting import format_list

MAX_MARKET_CLOSURE_DAYS = 12

_SPLIT_RATIOS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100)
_CLOSE = pl.col("close")
_UNADJUSTED_CLOSE = pl.coalesce(UNADJUSTED_CLOSE_COLUMN, _CLOSE)


def check_series(table: pl.LazyFrame, kind: DatasetKind, audit: AuditBuilder) -> pl.LazyFrame:
    """Record the findings of ``table`` in ``audit``, and return it. Prices gain the split flag."""
    rows = table.collect()
    audit.drop_rows("no_subject", rows["subject"].is_null(), "Some rows have no subject.")
    if kind == "items":
        audit.drop_rows(
            "duplicates", _flag_duplicate_rows(rows, audit, "subject"), "Some subjects come twice."
        )
        return table
    for role, noun in (("date", "date"), ("close", "price"), ("sales", "figure")):
        if role in rows.columns and format_presence_column_name(role) in rows.columns:
            missing = rows[role].is_null()
            unreadable = missing & rows[format_presence_column_name(role)]
            message = f"Some {noun}s could not be read."
            audit.drop_rows(f"unreadable_{noun}", unreadable, message, affects_results=True)
            audit.drop_rows(f"no_{noun}", missing, f"Some rows have no {noun}.")
    if kind == "sales":
        _check_sales(rows, audit)
        return table
    missing_columns = {"open", "high", "low", "volume", UNADJUSTED_CLOSE_COLUMN} - set(rows.columns)
    prices = rows.with_columns(pl.lit(None, pl.Float64).alias(name) for name in missing_columns)
    _check_prices(prices, audit)
    _check_date_frequency(prices, audit)
    return rows.with_columns(_detect_splits(prices, audit)).lazy()


def _evaluate_in_date_order(
    rows: pl.DataFrame, audit: AuditBuilder, predicate: pl.Expr, *, subset: pl.Series | bool = True
) -> pl.Series:
    """Evaluate ``predicate`` on the remaining ``rows`` in ``subset``, by subject and date."""
    ordered = rows.lazy().filter(audit.keep_mask & subset).sort("subject", "date", ROW_INDEX_COLUMN)
    matches = ordered.select(ROW_INDEX_COLUMN, hit=predicate).collect().filter("hit")
    return rows[ROW_INDEX_COLUMN].is_in(matches[ROW_INDEX_COLUMN].implode())


def _shift_within_subject(value: pl.Expr, days: int = 1) -> pl.Expr:
    return pl.when(pl.col("subject") == pl.col("subject").shift(days)).then(value.shift(days))


def _compute_gap_days() -> pl.Expr:
    return (pl.col("date") - _shift_within_subject(pl.col("date"))).dt.total_days()


def _flag_duplicate_rows(rows: pl.DataFrame, audit: AuditBuilder, *columns: str) -> pl.Series:
    """Flag ``rows`` that repeat ``columns`` of an earlier row with the same keep status."""
    key = pl.struct(*columns, audit.keep_mask.alias(ROW_INDEX_COLUMN))
    return rows.select(~key.is_first_distinct()).to_series()


def _check_sales(rows: pl.DataFrame, audit: AuditBuilder) -> None:
    """Record negative sales, duplicates and repeated dates of ``rows`` in ``audit``.

    Duplicates are dropped by default, unless ``rows`` appears to list individual orders.
    """
    audit.flag_rows(
        "negative_sales", rows["sales"] < 0, "Some sales are below zero.", "keep_by_default"
    )
    is_copy = _flag_duplicate_rows(rows, audit, *rows.drop(ROW_INDEX_COLUMN).columns)
    repeats_date = _flag_duplicate_rows(rows, audit, "subject", "date")
    # In a list of orders, two equal rows may both be real. In a table of daily totals they are not.
    amounts = rows["sales"].filter(~is_copy)
    # Many copies among small or recurring amounts are equal orders.
    has_common_amounts = (amounts <= 10).all() or 2 * amounts.n_unique() <= len(amounts)
    is_order_list = (repeats_date & ~is_copy).any() or (
        has_common_amounts and is_copy.sum() > 0.1 * rows.height
    )
    message = "Some rows repeat an earlier row."
    audit.flag_rows(
        "duplicates", is_copy, message, "keep_by_default" if is_order_list else "drop_by_default"
    )
    audit.flag_rows("several_a_day", repeats_date, "Some subjects have several rows for one date.")


def _check_prices(prices: pl.DataFrame, audit: AuditBuilder) -> None:
    """Record impossible, duplicate, conflicting and forward-filled ``prices`` in ``audit``."""
    crsp_hint = (
        " CRSP writes a bid-ask midpoint as a negative price. If these are such, name the "
        "column PRC."
    )
    audit.flag_rows(
        "impossible_prices",
        _evaluate_in_date_order(prices, audit, _is_impossible_price()),
        "Some prices are impossible: zero or less, far outside the day's high and low, or ten "
        f"times off for a single day.{crsp_hint if (prices['close'] < 0).any() else ''}",
        "drop_by_default",
        affects_results=True,
    )
    is_copy = _flag_duplicate_rows(prices, audit, "subject", "date", "close")
    audit.drop_rows("duplicates", is_copy, "Some rows repeat an earlier row.")
    conflicts = _flag_duplicate_rows(prices, audit, "subject", "date") & audit.keep_mask
    audit.drop_rows(
        "conflicting_prices",
        conflicts,
        "Some days have different prices for one subject, and the first is used.",
        affects_results=True,
    )
    if conflicts.sum() > 0.25 * int(audit.keep_mask.sum()) + 2:
        audit.add_note(
            "not_daily",
            "Many days have several prices for one subject, as intraday prices do, and the "
            "analyses need one a day. If the file holds several stocks, choose its subject "
            "column. Otherwise download daily prices.",
            affects_results=True,
        )
    has_no_volume = pl.col("volume").fill_null(0) == 0
    is_non_trading_day = pl.col("volume").is_null() | (pl.col("date").dt.weekday() > 5)
    repeats_previous = [
        pl.col(name).eq_missing(_shift_within_subject(pl.col(name))) for name in ("close", "open")
    ]
    is_filled = pl.all_horizontal(
        has_no_volume, is_non_trading_day, *repeats_previous, (~has_no_volume).any().over("subject")
    )
    audit.flag_rows(
        "filled_days",
        _evaluate_in_date_order(prices, audit, is_filled),
        "Some days have no volume and only repeat the day before, so the market was closed.",
        "drop_by_default",
    )


def _is_impossible_price() -> pl.Expr:
    """Flag a close <= 0, a high below the low, or a one-day outlier, in rows sorted by date.

    An outlier is a close over a factor of 1.25 outside the day's range, or about 8 times or more
    above or below both adjacent closes.
    """
    high, low = (pl.when(pl.col(name) > 0).then(name) for name in ("high", "low"))
    outside = (high * 1.25 < _UNADJUSTED_CLOSE) | (low / 1.25 > _UNADJUSTED_CLOSE)
    # A close that is adjusted, beside a range that is not, lies outside it day after day.
    is_isolated = (
        outside
        & ~_shift_within_subject(outside).fill_null(False)
        & ~_shift_within_subject(outside, -1).fill_null(False)
    )
    # Pence for pounds, or a slipped decimal point: a jump that reverts the next day.
    change_from_previous, change_from_next = (
        (_CLOSE / _shift_within_subject(_CLOSE, days)).log10() for days in (1, -1)
    )
    is_unit_error = (
        change_from_previous.is_finite()
        & (change_from_previous.abs() > 0.9)
        & ((change_from_previous - change_from_next).abs() < 0.1)
    )
    return (_CLOSE <= 0) | (high < low * 0.99) | is_isolated | is_unit_error


def _check_date_frequency(prices: pl.DataFrame, audit: AuditBuilder) -> None:
    """Flag in ``audit`` the ``prices`` that are weekly or sparser, and long gaps in daily ones."""
    gap = pl.col("gap")
    ordered = (
        prices.filter(audit.keep_mask).sort("subject", "date").with_columns(gap=_compute_gap_days())
    )
    spacings = ordered.group_by("subject", maintain_order=True).agg(
        gap.median(), sparse=(gap.quantile(0.25) >= 6) & (gap.count() >= 2)
    )
    sparse = spacings.filter("sparse")
    not_daily = prices["subject"].is_in(sparse["subject"].implode())
    if sparse.height:
        days = sparse["gap"][0]
        period = "weekly" if days <= 8 else "monthly" if 27 <= days <= 34 else "far apart"
        audit.flag_rows(
            "not_daily",
            not_daily,
            f"The prices of {format_list(sparse['subject'].to_list())} are {period}, and the "
            "analyses need one for every trading day. Download them again as daily prices.",
            affects_results=True,
        )
    has_gap = (
        _evaluate_in_date_order(prices, audit, _compute_gap_days() > MAX_MARKET_CLOSURE_DAYS)
        & ~not_daily
    )
    names = format_list(prices.filter(has_gap)["subject"].unique().sort().to_list())
    message = f"The prices of {names} stop for over {MAX_MARKET_CLOSURE_DAYS} days and then go on."
    audit.flag_rows("price_gaps", has_gap, message, affects_results=True)


def _detect_splits(prices: pl.DataFrame, audit: AuditBuilder) -> pl.Series:
    """Flag days with spurious returns: suspected splits, and other jumps if the options say so."""
    log_return = (_CLOSE / _shift_within_subject(_CLOSE)).log()
    is_jump = (log_return.abs() > 0.55) & (_compute_gap_days() <= 5)
    jumps = splits = _evaluate_in_date_order(prices, audit, is_jump)
    if SPLIT_FLAG_COLUMN in prices.columns:
        splits = (
            prices.select(is_true(cast_to_text(SPLIT_FLAG_COLUMN))).to_series().fill_null(False)
        )
    else:
        is_large = (log_return.abs() > 0.18) & (_compute_gap_days() <= 5)
        large_moves = _evaluate_in_date_order(prices, audit, is_large)
        if large_moves.any():
            subset = prices["subject"].is_in(prices["subject"].filter(large_moves).implode())
            is_split = (is_jump & _is_probable_split(log_return)) | (
                is_large & _is_probable_fractional_split(log_return)
            )
            splits = _evaluate_in_date_order(prices, audit, is_split, subset=subset)
    is_masked = {
        "splits": "splits" not in audit.options.restore,
        "price_jumps": "price_jumps" in audit.options.leave_out,
    }
    real_label, split_label = "Count it as a real move", "Treat it as a split"
    for code, mask, description, fix in (
        (
            "splits",
            splits,
            "as in a share split that was not adjusted for",
            audit.build_toggle_fix("restore", "splits", real_label, split_label),
        ),
        (
            "price_jumps",
            jumps & ~splits,
            "by about half or double, or more",
            audit.build_toggle_fix("leave_out", "price_jumps", split_label, real_label),
        ),
    ):
        days = [
            f"{subject} on {day}"
            for subject, day in prices.filter(mask).select("subject", "date").rows()
        ]
        consequence = (
            "is treated as missing" if is_masked[code] else "counts as a real gain or loss"
        )
        message = (
            f"The price moves in one day {description}: {format_list(days)}. "
            f"That day's return {consequence}."
        )
        audit.flag_rows(code, mask, message, affects_results=True, fixes=[fix])
    is_flagged = (splits & is_masked["splits"]) | (jumps & ~splits & is_masked["price_jumps"])
    return is_flagged.alias(SPLIT_FLAG_COLUMN)


def _compute_traded_value_ratio() -> pl.Expr:
    """Return the money traded over its median of the last 5 days. News raises it, a split not."""
    traded_value = _CLOSE * pl.col("volume")
    typical_value = pl.concat_list(
        _shift_within_subject(traded_value, days) for days in range(1, 6)
    ).list.median()
    return pl.when(typical_value > 0).then(traded_value / typical_value)


def _is_probable_fractional_split(log_return: pl.Expr) -> pl.Expr:
    """Return whether the price moved as in a split such as 3-for-2 or 5-for-4.

    News moves prices this far too, so the move must be ten times the stock's usual one, with no
    surge in trading. Only earlier days are used, so that a backtest cannot look ahead.
    """
    usual_move = (
        log_return.abs().shift().rolling_median(60, min_samples=5).over("subject").fill_null(0.02)
    )
    tolerance = (4 * usual_move).clip(0.02, 0.06)

    def is_near_ratios(*ratios: float) -> pl.Expr:
        return pl.any_horizontal(
            (log_return + math.log(ratio)).abs() < tolerance for ratio in ratios
        )

    value_ratio = _compute_traded_value_ratio()
    is_split = (is_near_ratios(3 / 2) & (value_ratio < 2.2).fill_null(True)) | (
        is_near_ratios(4 / 3, 5 / 4, 5 / 3, 5 / 2, 2 / 3) & (value_ratio < 1.5).fill_null(False)
    )
    has_narrow_range = (pl.col("high") / pl.col("low") < 1.15).fill_null(True)
    is_adjusted = pl.col(UNADJUSTED_CLOSE_COLUMN).is_not_null()
    return is_split & has_narrow_range & ~is_adjusted & (log_return.abs() > 10 * usual_move)


def _is_probable_split(log_return: pl.Expr) -> pl.Expr:
    """Return whether the price moved overnight by a round ratio, while trading stayed normal."""
    overnight = (
        pl.when(pl.col("open") > 0).then("open") / _shift_within_subject(_UNADJUSTED_CLOSE)
    ).log()
    # Where only the adjusted close jumps, the open says nothing about it.
    closes_agree = (
        (_UNADJUSTED_CLOSE / _shift_within_subject(_UNADJUSTED_CLOSE)).log() - log_return
    ).abs() < 0.1
    move = pl.when(closes_agree).then(overnight).fill_null(log_return).abs()
    is_round_ratio = (
        pl.min_horizontal((move - pl.lit(ratio).log()).abs() for ratio in _SPLIT_RATIOS) < 0.06
    )
    has_narrow_range = (pl.col("high") / pl.col("low") < 1.3).fill_null(True)
    value_ratio = _compute_traded_value_ratio()
    # Takeover bids double a price far more often than reverse splits do.
    doubled = log_return.is_between(0, 0.9)
    is_quiet = (
        pl.when(doubled).then((value_ratio < 1.5).fill_null(False)).otherwise(value_ratio < 2.2)
    )
    # Amid high volatility, a round ratio is coincidence.
    nearby_volatility = pl.max_horizontal(
        _shift_within_subject(log_return, days).abs() for days in (-2, -1, 1, 2)
    )
    return (
        is_round_ratio
        & has_narrow_range
        & is_quiet.fill_null(True)
        & (nearby_volatility.fill_null(0) < 0.2)
    )
