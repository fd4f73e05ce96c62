"""The sections in which reports and the terminal present the results about stocks."""

from collections.abc import Sequence

import polars as pl

from ewom_core.analyses.stocks.regression_tables import (
    FIXED_EFFECTS_MODELS,
    LECTURE_MODELS,
    SIGNIFICANCE_FOOTNOTE,
    build_regression_table,
)
from ewom_core.display_names import with_display_values
from ewom_core.results import ChartExhibit, Result, Section, TableExhibit, build_terminal_section

_RETURNS_TITLE = "Fixed-effects return regressions"
_LEVELS_TITLE = "The lecture's price-level regressions"


def build_ranking_sections(result: Result) -> list[Section]:
    """Lay out the result of ``rank_stocks_by_bullishness``."""
    charts = [
        ChartExhibit("Bullish score by stock, with 95% intervals", "ranking"),
        ChartExhibit("Bullish score, week by week", "weeks"),
    ]
    question = "Which stocks is the crowd bullish or bearish on?"
    return [Section(question, result.verdict, charts, headline=True)]


def build_regression_sections(result: Result) -> list[Section]:
    """Lay out the result of ``fit_stock_study``."""
    charts = [
        ChartExhibit("Effect on returns, with 95% intervals", "coefficients", half_width=True),
        ChartExhibit("The same test with the posts on the wrong dates", "placebo", half_width=True),
    ]
    returns = _build_exhibits(result, FIXED_EFFECTS_MODELS)
    levels = _build_exhibits(result, LECTURE_MODELS)
    bullishness = result.frames["bullishness"].with_columns(pl.selectors.float().round(2))
    return [
        Section("Does sentiment predict returns?", result.verdict, charts, headline=True),
        Section(_RETURNS_TITLE, exhibits=returns, note=SIGNIFICANCE_FOOTNOTE),
        Section(_LEVELS_TITLE, exhibits=levels, collapsed=True),
        build_terminal_section(
            {
                _LEVELS_TITLE: levels[0].rows,
                _RETURNS_TITLE: returns[0].rows,
                "Bullish scores": bullishness,
            },
            SIGNIFICANCE_FOOTNOTE,
        ),
    ]


def _build_exhibits(result: Result, models: Sequence[str]) -> list[TableExhibit]:
    """Return the regression table of ``models`` in ``result``, and a table of their findings."""
    findings = (
        result.frames["models"]
        .filter(pl.col("model").is_in(models))
        .drop_nulls("reading")
        .select("model", finding="reading")
    )
    return [
        TableExhibit("", build_regression_table(result, models)),
        TableExhibit("What each model finds", with_display_values(findings)),
    ]
