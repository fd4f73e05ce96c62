"""The six regressions of prices on sentiment, assembled into one result."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import polars as pl

from ewom_core.analyses.stocks import plots, regressions, verdict
from ewom_core.analyses.stocks.bullishness import compute_bullishness_table
from ewom_core.analyses.stocks.options import (
    CONTROL_VARIABLES,
    ControlVariable,
    SentimentSignal,
    StanceSplit,
    StandardErrorType,
)
from ewom_core.analyses.stocks.panel import StockPanel, build_panel
from ewom_core.analyses.stocks.regressions import StockRegression
from ewom_core.analyses.stocks.report import build_regression_sections
from ewom_core.analyses.stocks.session_counts import SessionCounts
from ewom_core.data.dataset import Dataset
from ewom_core.display_names import get_display_name
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.results import Figures, Result
from ewom_core.stages import stage
from ewom_core.stats.placebo import CircularShiftPlacebo


@stage("Fitting the regressions and the placebo")
def fit_stock_study(
    counts: SessionCounts,
    prices: Dataset,
    *,
    signal: SentimentSignal = "label",
    controls: Sequence[ControlVariable] = CONTROL_VARIABLES,
    errors: StandardErrorType = "clustered",
    split: StanceSplit = "stock",
    min_posts: int = 1,
) -> Result:
    """Fit the price-level and return regressions of ``prices`` on ``counts``, with the placebo.

    The keywords are those of ``StocksOptions``. The verdict is about the next-session model. Any
    other model that cannot be fitted has no coefficients, and the ``models`` table gives the
    reason. Raises ``InsufficientDataError`` if the next-session model cannot be fitted.
    """
    panel = build_panel(counts, prices, signal=signal, min_posts=min_posts)
    days = regressions.add_stance_column(panel.days, counts.counts, split)
    fitters: dict[str, Callable[[], StockRegression]] = {
        "lecture": partial(regressions.fit_price_level_model, days, controls),
        "lecture_bullish": partial(
            _fit_price_level_model_for_stance, days, "bullish", controls, split
        ),
        "lecture_bearish": partial(
            _fit_price_level_model_for_stance, days, "bearish", controls, split
        ),
        "same_session": partial(regressions.fit_same_session_model, panel.rows, controls, errors),
        "next_session": partial(regressions.fit_next_session_model, panel.rows, controls, errors),
        "asymmetry": partial(regressions.fit_asymmetry_model, panel.rows, controls, errors),
    }
    models, failures = {}, {}
    for name, fit_model in fitters.items():
        try:
            models[name] = fit_model()
        except InsufficientDataError as error:
            failures[name] = str(error)
    if "next_session" in failures:
        shared_count = panel.rows.drop_nulls(["sentiment", "next_return"])["session"].n_unique()
        raise InsufficientDataError(
            f"The next-session regression cannot be fitted: {failures['next_session']}. Posts "
            f"and prices share {format_count(shared_count, 'trading session')}; a verdict needs "
            f"{regressions.MIN_DATE_COUNT} or more, with sentiment that changes between them."
        )

    main = models["next_session"]
    placebo = regressions.run_next_session_placebo(panel.rows, main, errors)
    tables = {
        "coefficients": _build_coefficient_table(models),
        "models": _build_model_table(
            list(fitters),
            models,
            failures,
            verdict.describe_models(models, dates_only=counts.dates_only),
        ),
        "bullishness": compute_bullishness_table(counts.counts),
        "checks": _build_check_table(main, placebo),
        "panel": panel.rows,
    }
    return Result(
        title="Sentiment and stock prices",
        verdict=verdict.build_next_session_verdict(main, placebo, dates_only=counts.dates_only),
        frames=tables,
        settings={**counts.settings, "prices_fingerprint": prices.fingerprint},
        figures=Figures(
            coefficients=partial(plots.plot_sentiment_coefficients, models),
            placebo=partial(plots.plot_placebo_distribution, placebo),
            **{
                f"{name}_residuals": partial(plots.plot_residual_diagnostics, models[name])
                for name in ("lecture", "next_session")
                if name in models
            },
        ),
        notes=(*counts.notes, *panel.notes, *_build_notes(main, panel, controls, failures)),
        layout=build_regression_sections,
    )


def _fit_price_level_model_for_stance(
    days: pl.DataFrame, stance: str, controls: Sequence[ControlVariable], split: StanceSplit
) -> StockRegression:
    """Fit the price-level model with ``controls`` to the rows of ``days`` that have ``stance``.

    Raises ``InsufficientDataError`` if there are none. ``split`` only selects its message.
    """
    group = days.filter(pl.col("stance") == stance)
    if group.is_empty() and split == "stock":
        raise InsufficientDataError(
            f"no stock is {stance} over the whole sample; split by stock and month instead"
        )
    if group.is_empty():
        raise InsufficientDataError(f"no stock is {stance} in any month")
    return regressions.fit_price_level_model(group, controls)


def _build_coefficient_table(models: Mapping[str, StockRegression]) -> pl.DataFrame:
    """Return the coefficient statistics of ``models``, one row per model and term."""
    return pl.concat(
        model.fit.to_coefficient_table()
        .with_columns(model=pl.lit(name), n=model.fit.observation_count)
        .select("model", "term", "estimate", "std_error", "p_value", "n", "t_value", "low", "high")
        for name, model in models.items()
    )


def _build_model_table(
    names: list[str],
    models: Mapping[str, StockRegression],
    failures: Mapping[str, str],
    descriptions: Mapping[str, str],
) -> pl.DataFrame:
    """Return a row per model in ``names``: fit statistics, description and failure reason.

    ``models``, ``failures`` and ``descriptions`` are keyed by name. Missing entries give nulls.
    """
    rows = []
    for name in names:
        row: dict[str, object] = {"model": name}
        if model := models.get(name):
            row |= {
                "n": model.fit.observation_count,
                "stocks": model.sample["subject"].n_unique(),
                "dates": model.date_count,
                "r_squared": model.fit.r_squared,
                "errors": model.fit.covariance_type,
            }
        rows.append(row | {"reading": descriptions.get(name), "problem": failures.get(name)})
    return pl.DataFrame(rows).select(
        "model", pl.exclude("model", "reading", "problem"), "reading", "problem"
    )


def _build_check_table(main: StockRegression, placebo: CircularShiftPlacebo) -> pl.DataFrame:
    """Return (check, value) rows: the effect, p-value and sample of ``main``, and ``placebo``."""
    effect, low, high = verdict.convert_to_basis_points(main)
    checks = {
        "basis_points_per_sd": effect,
        "basis_points_low": low,
        "basis_points_high": high,
        "sentiment_sd": main.sentiment_sd,
        "clustered_p_value": main.fit.get_term_statistics("sentiment")["p_value"],
        "placebo_p_value": placebo.p_value,
        "placebo_rotations": len(placebo.shifted_statistics),
        "dates": main.date_count,
        "stocks": main.sample["subject"].n_unique(),
        "posts": int(main.sample["posts"].sum()),
    }
    return pl.DataFrame(
        {"check": list(checks), "value": [float(value) for value in checks.values()]}
    )


def _build_notes(
    main: StockRegression,
    panel: StockPanel,
    controls: Sequence[ControlVariable],
    failures: Mapping[str, str],
) -> list[str]:
    """Return notes on ``failures``, few dates, unused ``controls`` and excluded ``panel`` rows."""
    notes = [
        f"“{get_display_name(name)}” was not fitted: {reason}." for name, reason in failures.items()
    ]
    if regressions.MIN_DATE_COUNT <= main.date_count < verdict.RECOMMENDED_DATE_COUNT:
        notes.append(
            f"With only {main.date_count} dates the intervals are somewhat too narrow; "
            f"{verdict.RECOMMENDED_DATE_COUNT} or more are advisable."
        )
    for control, term in (("volume", "log_volume"), ("posts", "log_posts")):
        if control in controls and term not in main.fit.terms:
            notes.append(
                f"{get_display_name(term)} is not controlled for: it is missing or never changes."
            )
    if sparse_count := panel.rows.filter(pl.col("posts") > 0, pl.col("sentiment").is_null()).height:
        notes.append(f"Left out: {format_count(sparse_count, 'stock-session')} with too few posts.")
    with_posts = panel.rows.drop_nulls(["sentiment", "close"])
    if dropped_count := with_posts.height - main.fit.observation_count:
        notes.append(
            f"The next-session model leaves out {format_count(dropped_count, 'stock-session')} of "
            f"{with_posts.height:,}, for want of a return or a control."
        )
    return notes
