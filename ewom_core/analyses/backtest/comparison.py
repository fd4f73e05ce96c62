"""The comparison of pinned specifications."""

import math
from collections.abc import Sequence
from functools import partial

import polars as pl

from ewom_core.analyses.backtest import trading_plots
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.sections import BacktestSection
from ewom_core.analyses.backtest.specification import (
    EXCLUSION_LABELS,
    OUTCOME_LABELS,
    SIDE_LABELS,
    SIGNAL_LABELS,
    WEIGHT_LABELS,
    PinnedSpecification,
)
from ewom_core.analyses.backtest.trials import adjust_bonferroni
from ewom_core.formatting import format_count, format_list, format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

# The keys of a pin's cells, in row order. Project files store them, so they must not change:
# to rename a row, add it to _ROW_LABELS.
_SETTING_KEYS = (
    "Posts", "Stocks", "Dates", "Model", "Signal", "Weighted", "Half-life", "Leaves out",
    "Fewest posts", "To predict", "Market", "Ahead", "Trading", "Warm-up",
)  # fmt: skip
_RESULT_KEYS = (
    "Effect", "95% interval", "Return after costs", "Sharpe ratio", "Worst fall", "Break-even cost",
)  # fmt: skip
_ROW_LABELS = {
    "Fewest posts": "Minimum posts",
    "Warm-up": "Initial training window",
    "Worst fall": "Maximum drawdown",
}
_MAX_LEGEND_SETTING_COUNT = 2


def build_pin(
    grid: MarketGrid,
    options: BacktestOptions,
    robustness: BacktestSection,
    trading: BacktestSection,
) -> PinnedSpecification:
    """Record ``options``, the effect in ``robustness`` and the strategy in ``trading`` as a pin."""
    first, last = grid.axes.dates[grid.window][[0, -1]]
    cells = {
        "Posts": grid.session_counts.posts.name,
        "Stocks": format_list(grid.axes.subjects, max_items=2),
        "Dates": f"{first} to {last}",
        "Model": str(grid.settings["model"]),
        "Signal": SIGNAL_LABELS[options.signal],
        "Weighted": WEIGHT_LABELS[options.weight],
        "Half-life": format_count(options.half_life, "session") if options.half_life else "None",
        "Leaves out": EXCLUSION_LABELS[options.drop],
        "Fewest posts": str(options.min_posts),
        "To predict": OUTCOME_LABELS[options.outcome],
        "Market": str(grid.settings["market"] or "Loaded stocks"),
        "Ahead": format_count(options.horizon, "session"),
        "Trading": f"{SIDE_LABELS[options.side]}, {options.cost_bps:g} bp",
        "Warm-up": format_count(options.warm_up, "session"),
    }
    p_value, (scale, unit) = None, options.specification.effect_unit
    # Each table has one matching row, or none if there was too little data.
    for row in robustness.tables["variant"].to_dicts():
        estimate, low, high = (format_signed(scale * row[k]) for k in ("estimate", "low", "high"))
        cells |= {"Effect": f"{estimate} {unit}", "95% interval": f"{low} to {high}"}
        p_value = row["p_value"]
    for row in trading.tables["performance"].filter(strategy="signal").drop_nulls().to_dicts():
        cells |= {
            "Return after costs": f"{format_signed(100 * row['total_return'])}%",
            "Sharpe ratio": format_signed(row["sharpe"], 2),
            "Worst fall": f"{row['max_drawdown']:.1%}",
            "Break-even cost": f"{format_signed(1e4 * row['break_even_cost'])} bp",
        }
    daily = trading.tables["daily"].filter(strategy="signal")
    return PinnedSpecification(cells, p_value, dict(daily.select("session", "return").iter_rows()))


def compare_pins(pins: Sequence[PinnedSpecification], *, trial_count: int = 1) -> BacktestSection:
    """Tabulate ``pins``, a column each, as ``pinned_variants``, and plot their strategies.

    With several pins, a setting on which all agree is omitted, except the signal. The p-values are
    Bonferroni-adjusted for ``trial_count`` specifications, or for the number of pins if larger.
    """
    trial_count = max(trial_count, len(pins))
    varying_keys = [key for key in _SETTING_KEYS if len({pin.cells.get(key) for pin in pins}) > 1]
    keys = [key for key in _SETTING_KEYS if len(pins) == 1 or key in ("Signal", *varying_keys)]
    keys += [key for key in _RESULT_KEYS if any(key in pin.cells for pin in pins)]
    labels = [_ROW_LABELS.get(key, key) for key in keys]
    columns, returns_by_label = {" ": [*labels, "Adjusted p-value (Bonferroni)"]}, {}
    significant_count = 0
    for number, pin in enumerate(pins, start=1):
        title, p_value_text = f"Pin {number}", ""
        if pin.p_value is not None:
            p_value = adjust_bonferroni(pin.p_value, trial_count)
            p_value_text = f"{p_value:.3f}"
            significant_count += p_value < SIGNIFICANCE_LEVEL
        columns[title] = [*(pin.cells.get(key, "") for key in keys), p_value_text]
        settings = [pin.cells.get(key, "") for key in varying_keys[:_MAX_LEGEND_SETTING_COUNT]]
        returns_by_label[f"{title}: {', '.join(settings)}" if settings else title] = pin.returns

    text = (
        f"Bonferroni-adjusted for {format_count(trial_count, 'variant')}, the effect is "
        f"significant in {significant_count} of {format_count(len(pins), 'pin')}."
    )
    final_equities = [
        math.prod(1 + value for value in pin.returns.values()) for pin in pins if pin.returns
    ]
    if final_equities:
        profitable_count = sum(equity > 1 for equity in final_equities)
        text += f" After costs, trading made money in {profitable_count} of {len(final_equities)}."
    return BacktestSection(
        Verdict(text),
        {"pinned_variants": pl.DataFrame(columns)},
        Figures(pinned_strategies=partial(trading_plots.plot_pinned_strategies, returns_by_label)),
    )
