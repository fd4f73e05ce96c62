"""The regressions side by side, in the layout of a journal's table."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl

from ewom_core.display_names import get_display_name
from ewom_core.results import Result

LECTURE_MODELS = ("lecture", "lecture_bullish", "lecture_bearish")
FIXED_EFFECTS_MODELS = ("same_session", "next_session", "asymmetry")
SIGNIFICANCE_FOOTNOTE = "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."

_TERM_ORDER = (
    "sentiment",
    "sentiment_x_bearish",
    "bearish",
    "return",
    "previous_return",
    "log_volume",
    "log_posts",
    "constant",
)
_OUTCOME_LABELS = {
    "same_session": "Return",
    "next_session": "Next return",
    "asymmetry": "Next return",
}
_STANDARD_ERROR_LABELS = {"ordinary": "Ordinary", "clustered by date": "By date"}
_LATEX_REPLACEMENTS = {
    "×": r"$\times$",
    "²": "$^2$",
    "−": "$-$",
    "–": "--",
    "<": "$<$",
    "***": "$^{***}$",
    "**": "$^{**}$",
    "*": "$^{*}$",
}


def build_regression_table(
    result: Result, models: Sequence[str] = LECTURE_MODELS + FIXED_EFFECTS_MODELS
) -> pl.DataFrame:
    """Return the ``models`` of ``result`` as text, with a column each and two rows per term.

    The first column labels the rows.
    """
    coefficients = result.frames["coefficients"].filter(pl.col("model").is_in(models))
    cells = {(row["model"], row["term"]): row for row in coefficients.iter_rows(named=True)}
    summaries = {row["model"]: row for row in result.frames["models"].iter_rows(named=True)}
    fitted = set(coefficients["model"])

    rows = [["Outcome", *(_OUTCOME_LABELS.get(model, "Close") for model in models)]]
    for term in (term for term in _TERM_ORDER if term in set(coefficients["term"])):
        matches = [cells.get((model, term)) for model in models]
        estimates, std_errors = zip(*map(_format_term, matches), strict=True)
        rows += [[get_display_name(term), *estimates], ["", *std_errors]]
    footer = {
        "Stock effects": lambda summary: (
            "Yes" if summary["model"] in FIXED_EFFECTS_MODELS else "No"
        ),
        "Errors": lambda summary: _STANDARD_ERROR_LABELS.get(summary["errors"], summary["errors"]),
        "N": lambda summary: f"{summary['n']:,.0f}",
        "R²": lambda summary: f"{summary['r_squared']:.4f}",
    }
    for title, format_value in footer.items():
        rows.append(
            [
                title,
                *(format_value(summaries[model]) if model in fitted else "–" for model in models),
            ]
        )
    return pl.DataFrame(rows, [" ", *map(get_display_name, models)], orient="row")


def format_latex_table(result: Result) -> str:
    """Return all six models of ``result`` as a LaTeX table that needs no package."""
    table = build_regression_table(result)
    lines = [_escape_latex(" & ".join(row)) + r" \\" for row in [table.columns, *table.rows()]]
    note = f"{SIGNIFICANCE_FOOTNOTE} With stock effects, R² is within stocks."
    return "\n".join(
        [
            r"\begin{table}[ht]",
            r"\centering\footnotesize",
            rf"\caption{{{result.title}}}",
            rf"\begin{{tabular}}{{l{'c' * (table.shape[1] - 1)}}}",
            r"\hline",
            *lines[:2],
            r"\hline",
            *lines[2:-4],
            r"\hline",
            *lines[-4:],
            r"\hline",
            r"\end{tabular}",
            rf"\par\smallskip {_escape_latex(note)}",
            r"\end{table}",
            "",
        ]
    )


def _format_term(row: Mapping[str, float] | None) -> tuple[str, str]:
    """Return the starred estimate and the bracketed standard error, or empty cells for None."""
    if row is None:
        return "", ""
    stars = _format_significance_stars(row["p_value"])
    std_error = _format_coefficient(row["std_error"])
    return _format_coefficient(row["estimate"]) + stars, f"({std_error})"


def _format_coefficient(value: float) -> str:
    """Format ``value`` to three significant digits, without an exponent."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 2
    return f"{value:,.{min(max(digits, 0), 8)}f}".replace("-", "−")


def _format_significance_stars(p_value: float) -> str:
    return "*" * sum(p_value < level for level in (0.05, 0.01, 0.001))


def _escape_latex(text: str) -> str:
    return re.sub(r"\*{1,3}|[×²−–<]", lambda matches: _LATEX_REPLACEMENTS[matches[0]], text)
