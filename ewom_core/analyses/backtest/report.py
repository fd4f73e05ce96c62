"""The combined result of the analysis, and its sections in reports and the terminal."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from ewom_core.analyses.backtest.sections import (
    BacktestSection,
    append_evidence,
    build_display_table,
)
from ewom_core.analyses.backtest.specification import (
    OUTCOME_LABELS,
    SIGNAL_FAMILY_LABELS,
    SIGNAL_LABELS,
    STRATEGY_LABELS,
    TARGET_LABELS,
    Specification,
)
from ewom_core.results import (
    ChartExhibit,
    Exhibit,
    Figures,
    Result,
    Section,
    TableExhibit,
    Verdict,
    build_terminal_section,
)

# The question that each section answers, as the table ``findings`` states it.
_QUESTIONS = {
    "trading": "Would trading pay?",
    "robustness": "Does it survive other choices?",
    "forecasts": "Does it improve forecasts?",
    "quantiles": "Does it rank returns?",
    "subgroups": "In which stocks?",
    "lead_lag": "Does talk lead or follow?",
    "events": "What follows events?",
    "scenario": "What if it changes?",
    "comparison": "How do the pinned scenarios compare?",
}
_SECONDARY_CHARTS = {
    "forecasts": [ChartExhibit("Forecast error saved by the signal", "forecast_gains")],
    "quantiles": [ChartExhibit("The next return, by fifth of the signal", "quantiles")],
    "subgroups": [ChartExhibit("The effect in each sector, with 95% intervals", "sectors")],
    "lead_lag": [ChartExhibit("How talk correlates with earlier and later sessions", "lead_lag")],
    "events": [ChartExhibit("Abnormal returns around the events", "events")],
    "scenario": [],
}


def combine_sections(
    sections: Mapping[str, BacktestSection],
    specification: Specification,
    settings: Mapping[str, Any],
    notes: Sequence[str],
) -> Result:
    """Merge ``sections``, by their keys in ``_QUESTIONS``, into one result.

    The verdict joins those of "robustness", "trading" and the optional "comparison", and takes its
    effect from the first. The table ``findings`` has every verdict. ``notes`` come first.
    """
    verdicts = {name: section.verdict for name, section in sections.items()}
    frames = {name: rows for section in sections.values() for name, rows in section.tables.items()}
    frames["findings"] = pl.DataFrame(
        [(_QUESTIONS[name], verdict.effect, verdict.text) for name, verdict in verdicts.items()],
        schema=dict.fromkeys(("question", "effect", "answer"), str),
        orient="row",
    )
    verdict = append_evidence(verdicts["robustness"], verdicts["trading"].text)
    if "comparison" in sections:
        verdict = append_evidence(verdict, verdicts["comparison"].text)
        frames = {name: frames[name] for name in ("performance", "pinned_variants")} | frames
    return Result(
        title="What if: specification curve and backtest",
        verdict=verdict,
        frames=frames,
        settings=settings,
        figures=Figures(*(section.figures for section in sections.values())),
        notes=(*notes, *(note for section in sections.values() for note in section.notes)),
        layout=partial(_build_report_sections, verdicts, specification),
    )


def _build_report_sections(
    verdicts: Mapping[str, Verdict], specification: Specification, result: Result
) -> list[Section]:
    """Lay out the curve, any pinned variants, trading, secondary charts and terminal tables."""
    sections = [_build_curve_section(verdicts["robustness"], specification)]
    if verdict := verdicts.get("comparison"):
        pin_exhibits: list[Exhibit] = [
            TableExhibit("", result.frames["pinned_variants"]),
            ChartExhibit("What trading on each would have earned", "pinned_strategies"),
        ]
        note = "An effect is that of a signal one standard deviation higher."
        sections.append(
            Section(_QUESTIONS["comparison"], verdict, pin_exhibits, note, headline=True)
        )
    trading_exhibits: list[Exhibit] = [
        ChartExhibit("The strategy beside buy-and-hold, and each one's drawdown", "equity"),
        build_display_table(result.frames["performance"], "Each strategy's performance"),
    ]
    performance = result.frames["performance"].with_columns(
        pl.col("strategy").replace(STRATEGY_LABELS), pl.selectors.float().round(4)
    )
    is_secondary = pl.col("question").is_in([_QUESTIONS[name] for name in _SECONDARY_CHARTS])
    terminal_tables = {
        "Strategies, after costs": performance,
        "The curve's joint tests": result.frames["joint_tests"],
        "Further findings": result.frames["findings"].filter(is_secondary).drop("effect"),
    }
    return [
        *sections,
        Section(_QUESTIONS["trading"], verdicts["trading"], trading_exhibits, headline=True),
        *(
            Section(_QUESTIONS[name], verdicts[name], charts)
            for name, charts in _SECONDARY_CHARTS.items()
        ),
        build_terminal_section(terminal_tables),
    ]


def _build_curve_section(verdict: Verdict, specification: Specification) -> Section:
    """Return the headline section: ``verdict``, the curve and a caption for ``specification``."""
    predictor = SIGNAL_FAMILY_LABELS[specification.signal_family]
    return Section(
        f"Does {predictor} predict {TARGET_LABELS[specification.target]}?",
        verdict,
        [ChartExhibit("Specification curve", "specification_curve")],
        f"The chosen variant uses the {SIGNAL_LABELS[specification.signal].lower()} to predict the "
        f"{OUTCOME_LABELS[specification.outcome].lower()} over {specification.horizon_label}. "
        "Each dot is another way to ask, and the marks below it show its choices. A basis point "
        "is 0.01%.",
        headline=True,
    )
