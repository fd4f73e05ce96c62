"""The result of one part of the analysis, and the display form of its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ewom_core.analyses.backtest.specification import (
    EXCLUSION_LABELS,
    OUTCOME_LABELS,
    SIGNAL_LABELS,
    STRATEGY_LABELS,
    WEIGHT_LABELS,
)
from ewom_core.results import Figures, TableExhibit, Verdict

_VALUE_LABELS = {
    "signal": SIGNAL_LABELS,
    "weight": WEIGHT_LABELS,
    "drop": EXCLUSION_LABELS,
    "outcome": OUTCOME_LABELS,
    "strategy": STRATEGY_LABELS,
    "forecast": STRATEGY_LABELS,
    "kind": {"spike_up": "Spike up", "spike_down": "Spike down", "own_date": "Your date"},
    "direction": {"talk_leads": "Talk comes first", "talk_follows": "Talk comes after"},
    "theme": {"sentiment": "Sentiment", **SIGNAL_LABELS},
}
# The heading, scale factor and printf format of each numeric column.
_NUMBER_STYLES = {
    "total_return": ("Return", 100, "%+.1f%%"),
    "total_before_costs": ("Before costs", 100, "%+.1f%%"),
    "sharpe": ("Sharpe ratio", 1, "%+.2f"),
    "sharpe_low": ("Sharpe, low", 1, "%+.2f"),
    "sharpe_high": ("Sharpe, high", 1, "%+.2f"),
    "max_drawdown": ("Maximum drawdown", 100, "%.1f%%"),
    "turnover": ("Daily turnover", 100, "%.0f%%"),
    "break_even_cost": ("Break-even (bp)", 10_000, "%.1f"),
    "r_squared": ("R² over the past mean", 100, "%+.2f%%"),
    "r_squared_over_controls": ("R² over the model without it", 100, "%+.2f%%"),
    "hit_rate": ("Hit rate", 100, "%.1f%%"),
    "before": ("5 before", 100, "%+.1f%%"),
    "on_the_day": ("On the day", 100, "%+.1f%%"),
    "after": ("5 after", 100, "%+.1f%%"),
    "z_score": ("z_score", 1, "%+.1f"),
    "f_value": ("F", 1, "%.2f"),
    "p_value": ("p_value", 1, "%.3f"),
    "p_adjusted": ("p_adjusted", 1, "%.3f"),
}
_HEADINGS = {
    "theme": "Kind of signal",
    "subject": "Stock",
    "drop": "Leaves out",
    "half_life": "Half-life",
    "min_posts": "Minimum posts",
    "counted": "In the joint test",
    "significant_up": "Find a rise",
    "significant_down": "Find a fall",
}


@dataclass(frozen=True, slots=True)
class BacktestSection:
    """The verdict, tables, figures and notes of one part of the analysis."""

    verdict: Verdict
    tables: Mapping[str, pl.DataFrame] = field(repr=False)
    figures: Figures = field(default_factory=Figures, repr=False)
    notes: tuple[str, ...] = ()


def build_undetermined_section(
    claim: str, evidence: str, schemas: Mapping[str, Mapping[str, type]]
) -> BacktestSection:
    """Return a section whose effect is "undetermined", with an empty table per ``schemas`` item."""
    tables = {name: pl.DataFrame(schema=dict(schema)) for name, schema in schemas.items()}
    return BacktestSection(Verdict(claim, evidence, effect="undetermined"), tables)


def append_evidence(verdict: Verdict, text: str) -> Verdict:
    """Return ``verdict``, which must have evidence, with the sentences ``text`` after it."""
    return replace(verdict, evidence=f"{verdict.evidence} {text}")


def build_display_table(
    rows: pl.DataFrame, title: str, effect_unit: tuple[int, str] | None = None
) -> TableExhibit:
    """Give a section's table its display headings, labels and units, and drop all-null columns.

    ``effect_unit`` is ``Specification.effect_unit``, for a table that holds effect estimates.
    """
    styles = dict(_NUMBER_STYLES)
    if effect_unit:
        scale, unit = effect_unit
        effect_headings = {
            "estimate": f"Effect ({unit})",
            "median_estimate": f"Median effect ({unit})",
            "low": "95% low",
            "high": "95% high",
        }
        styles |= {name: (heading, scale, "%+.1f") for name, heading in effect_headings.items()}

    def format_column(name: str) -> pl.Expr:
        column = pl.col(name)
        if name in styles:
            heading, factor, _ = styles[name]
            return (column * factor).alias(heading)
        if name in _VALUE_LABELS:
            column = column.replace(_VALUE_LABELS[name])
        return column.alias(_HEADINGS.get(name, name))

    formatted = rows.select(format_column(column.name) for column in rows if column.count())
    formats = {heading: number_format for heading, _, number_format in styles.values()}
    return TableExhibit(title, formatted, formats)
