"""The lecture's regression of price levels, and the fixed-effects regressions of returns.

Each fit raises ``InsufficientDataError`` if it has too few rows or too little variation.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.analyses.stocks.bullishness import classify_stance, compute_bullish_score
from ewom_core.analyses.stocks.options import (
    CONTROL_VARIABLES,
    ControlVariable,
    StanceSplit,
    StandardErrorType,
)
from ewom_core.errors import InsufficientDataError
from ewom_core.stats.placebo import CircularShiftPlacebo, run_circular_shift_placebo
from ewom_core.stats.regression import (
    FloatArray,
    LeastSquaresFit,
    compute_driscoll_kraay_lags,
    fit_least_squares,
)

MIN_DATE_COUNT = 30
"""With fewer dates, clustered errors are too small to support a claim."""

_POST_DERIVED_TERMS = ("sentiment", "log_posts")


@dataclass(frozen=True, slots=True)
class StockRegression:
    """A fitted regression, and the rows that it used."""

    fit: LeastSquaresFit
    sample: pl.DataFrame

    @property
    def date_count(self) -> int:
        return self.sample["session"].n_unique()

    @property
    def sentiment_sd(self) -> float:
        return float(self.sample["sentiment"].to_numpy().std(ddof=1))


def fit_price_level_model(
    days: pl.DataFrame, controls: Collection[ControlVariable]
) -> StockRegression:
    """Fit Close = a + b·S + c·log Volume on ``days``, pooled, with ordinary standard errors.

    Of ``controls``, only volume applies.
    """
    volume = pl.col("volume")
    rows = days.with_columns(log_volume=pl.when(volume > 0).then(volume.log()))
    terms = [
        "sentiment",
        *_select_varying_controls(rows, ["log_volume"] if "volume" in controls else []),
    ]
    sample = _drop_incomplete_rows(rows, "close", terms)
    return StockRegression(
        fit_least_squares(sample["close"].to_numpy(), _build_design_matrix(sample, terms), terms),
        sample,
    )


def add_stance_column(days: pl.DataFrame, counts: pl.DataFrame, split: StanceSplit) -> pl.DataFrame:
    """Add each stock's ``stance`` to ``days``, from ``counts`` overall or by month (``split``)."""
    period = pl.col("day").dt.month_start() if split == "month" else pl.lit(0)
    score = compute_bullish_score(pl.col("positive").sum(), pl.col("negative").sum())
    stances = (
        counts.with_columns(period=period)
        .group_by("subject", "period")
        .agg(stance=classify_stance(score))
    )
    with_period = days.with_columns(day="session").with_columns(period=period)
    return with_period.join(stances, on=["subject", "period"], maintain_order="left").drop(
        "period", "day"
    )


def fit_same_session_model(
    panel: pl.DataFrame, controls: Collection[ControlVariable], errors: StandardErrorType
) -> StockRegression:
    """Regress each return in ``panel`` on that session's sentiment and ``controls``.

    This measures association, not prediction. ``errors`` is the covariance estimator.
    """
    rows, control_terms = _prepare_controls(panel, controls, past_return="previous_return")
    return _fit_fixed_effects(rows, "return", ["sentiment", *control_terms], errors)


def fit_next_session_model(
    panel: pl.DataFrame, controls: Collection[ControlVariable], errors: StandardErrorType
) -> StockRegression:
    """Fit r(t+1) = aᵢ + b·S + c·r(t) + d·log(1 + Volume) + g·log(1 + posts) on ``panel``.

    ``controls`` selects among the last three terms, and ``errors`` the covariance estimator.
    """
    rows, control_terms = _prepare_controls(panel, controls, past_return="return")
    return _fit_fixed_effects(rows, "next_return", ["sentiment", *control_terms], errors)


def fit_asymmetry_model(
    panel: pl.DataFrame, controls: Collection[ControlVariable], errors: StandardErrorType
) -> StockRegression:
    """Fit the next-session model with an extra slope for stocks that were recently bearish."""
    rows, control_terms = _prepare_controls(panel, controls, past_return="return")
    bearish = pl.col("bearish").cast(pl.Float64)
    rows = rows.with_columns(bearish, sentiment_x_bearish=pl.col("sentiment") * bearish)
    terms = ["sentiment", "sentiment_x_bearish", "bearish", *control_terms]
    sample = _drop_incomplete_rows(rows, "next_return", terms)
    # A slope that rests on a few dates gets clustered errors that are far too small.
    for name, flag in (("bearish", 1), ("bullish", 0)):
        date_count = sample.filter(pl.col("bearish") == flag)["session"].n_unique()
        if date_count < MIN_DATE_COUNT:
            raise InsufficientDataError(
                f"it needs {MIN_DATE_COUNT} dates with a {name} stock, "
                f"and the data has {date_count}"
            )
    return _fit_fixed_effects(sample, "next_return", terms, errors)


def run_next_session_placebo(
    panel: pl.DataFrame, model: StockRegression, errors: StandardErrorType
) -> CircularShiftPlacebo:
    """Refit the next-session ``model`` with all posts in ``panel`` shifted by each offset."""
    rows = _add_log_columns(panel).with_columns(
        stock=_encode_as_integers("subject"), date=_encode_as_integers("session")
    )
    shifted_terms = [term for term in model.fit.terms if term in _POST_DERIVED_TERMS]
    fixed_terms = [term for term in model.fit.terms if term not in _POST_DERIVED_TERMS]
    signal_rows, market_rows = (
        rows.drop_nulls(shifted_terms),
        rows.drop_nulls(["next_return", *fixed_terms]),
    )
    signals, prices = (
        _build_design_matrix(signal_rows, shifted_terms),
        _build_design_matrix(market_rows, ["next_return", *fixed_terms]),
    )
    stock, date = signal_rows["stock"].to_numpy(), signal_rows["date"].to_numpy()

    period_count = rows["session"].n_unique()
    market_row = np.full((rows["subject"].n_unique(), period_count), -1)
    market_row[market_rows["stock"].to_numpy(), market_rows["date"].to_numpy()] = np.arange(
        market_rows.height
    )
    lags = _choose_lag_count(errors, model.date_count)

    def compute_shifted_t_value(offset: int) -> float:
        shifted = (date + offset) % period_count
        match = market_row[stock, shifted]
        indices = np.flatnonzero(match >= 0)
        matched = prices.take(match[indices], axis=1)
        regressors = np.vstack([signals.take(indices, axis=1), matched[1:]])
        fit = fit_least_squares(
            matched[0],
            regressors,
            shifted_terms + fixed_terms,
            groups=stock[indices],
            periods=shifted[indices],
            lags=lags,
        )
        return fit.compute_t_value("sentiment")

    return run_circular_shift_placebo(compute_shifted_t_value, period_count)


def _add_log_columns(panel: pl.DataFrame) -> pl.DataFrame:
    return panel.with_columns(
        log_volume=pl.col("volume").log1p().fill_nan(None), log_posts=pl.col("posts").log1p()
    )


def _prepare_controls(
    panel: pl.DataFrame, controls: Collection[ControlVariable], *, past_return: str
) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of ``panel`` with a sentiment, and the column names of varying ``controls``.

    The rows gain log columns and an integer ``date``. ``past_return`` names the column of the
    return control.
    """
    rows = (
        _add_log_columns(panel)
        .with_columns(date=_encode_as_integers("session"))
        .drop_nulls("sentiment")
    )
    columns = {"return": past_return, "volume": "log_volume", "posts": "log_posts"}
    return rows, _select_varying_controls(
        rows, [columns[name] for name in CONTROL_VARIABLES if name in controls]
    )


def _fit_fixed_effects(
    rows: pl.DataFrame, outcome: str, terms: list[str], errors: StandardErrorType
) -> StockRegression:
    """Regress ``outcome`` on ``terms`` with stock fixed effects, over the complete ``rows``.

    ``errors`` selects the lag count of the standard errors.
    """
    sample = _drop_incomplete_rows(rows, outcome, terms)
    fit = fit_least_squares(
        sample[outcome].to_numpy(),
        _build_design_matrix(sample, terms),
        terms,
        groups=sample.select(_encode_as_integers("subject")).to_series().to_numpy(),
        periods=sample["date"].to_numpy(),
        lags=_choose_lag_count(errors, sample["session"].n_unique()),
    )
    return StockRegression(fit, sample)


def _select_varying_controls(rows: pl.DataFrame, controls: list[str]) -> list[str]:
    """Return the ``controls`` that vary within at least one stock."""
    values = rows.group_by("subject").agg(pl.col(controls).drop_nulls().n_unique())
    return [name for name in controls if (values[name] > 1).any()]


def _drop_incomplete_rows(rows: pl.DataFrame, outcome: str, terms: list[str]) -> pl.DataFrame:
    return rows.drop_nulls([outcome, *terms])


def _choose_lag_count(errors: StandardErrorType, date_count: int) -> int:
    return compute_driscoll_kraay_lags(date_count) if errors == "driscoll-kraay" else 0


def _encode_as_integers(column: str) -> pl.Expr:
    return pl.col(column).rank("dense").cast(pl.Int64) - 1


def _build_design_matrix(rows: pl.DataFrame, columns: Sequence[str]) -> FloatArray:
    return np.array([rows[name].to_numpy() for name in columns], dtype=np.float64)
