"""The backtest's results on the lecture's data and on StockNet, as a Markdown table.

Run: python -m benchmarks.what_if_findings DATA_DIRECTORY [--model NAME]
"""

import argparse
from pathlib import Path
from typing import Any

import polars as pl

import ewom_core as ewom
from ewom_core.analyses.backtest.specification import EVENT_KIND_LABELS, TARGET_LABELS
from ewom_core.formatting import format_p_value, format_signed
from ewom_core.results import Result
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL


def run_backtests(directory: Path, model: str) -> dict[str, dict[str, Result]]:
    """Return the results of ``model`` on the datasets in ``directory``, by dataset and target."""
    lecture, stocknet = directory / "lecture", directory / "stocknet"
    inputs = {
        "Lecture": (lecture / "stock_tweets_partial.csv.gz", lecture / "stock_yfinance_data.csv"),
        "StockNet": (stocknet / "tweets.csv.gz", stocknet / "prices.csv.gz"),
    }
    return {
        name: {
            target: ewom.backtest(
                posts,
                prices,
                model=model,
                outcome=target,  # type: ignore[arg-type]
                market=directory / "benchmarks/SPY.csv",
                items=stocknet / "StockTable.tsv" if name == "StockNet" else None,
            )
            for target in TARGET_LABELS
        }
        for name, (posts, prices) in inputs.items()
    }


def summarize_results(results: dict[str, Result]) -> dict[str, str]:
    """Return one dataset's column of the Markdown table that ``main`` prints, by row label.

    ``results`` maps each target to its backtest and must have the key "return", which supplies
    every row except the specification curves' joint tests.
    """
    frames = results["return"].frames
    effect = frames["variant"].row(0, named=True)
    strategy = frames["performance"].filter(strategy="signal").row(0, named=True)
    sharpe = {
        "estimate": strategy["sharpe"],
        "low": strategy["sharpe_low"],
        "high": strategy["sharpe_high"],
    }
    accuracy = frames["forecast_accuracy"]
    r_squared = accuracy.filter(forecast="signal")["r_squared_over_controls"].item()
    coefficient = frames["information_coefficient"].row(0, named=True)
    return {
        "Stock-sessions; dates": f"{effect['n']:,}; {effect['dates']}",
        "Verdict on returns": str(results["return"].verdict.effect),
        **{
            f"Curve: {family} and {target}": _format_joint_test(result, family)
            for target, result in results.items()
            for family in ("sentiment", "attention")
        },
        "Next return, basis points per standard deviation": _format_interval(effect, 10_000, 1),
        "Significant stocks, adjusted": _format_significant_count(frames["stocks"]),
        "Significant sectors, adjusted": _format_significant_count(frames["sectors"]),
        "Granger: talk leads; talk follows": "; ".join(
            map(format_p_value, frames["granger"]["p_value"])
        ),
        "Out-of-sample R² over the controls": f"{format_signed(100 * r_squared, 2)}%",
        "Hit rate with; without the signal": "; ".join(f"{r:.1%}" for r in accuracy["hit_rate"]),
        "Information coefficient": _format_interval(coefficient, 1, 3),
        "Return: strategy; without the signal; buy-and-hold": "; ".join(
            f"{format_signed(100 * total)}%" for total in frames["performance"]["total_return"]
        ),
        "Sharpe ratio": _format_interval(sharpe, 1, 2),
        "Break-even cost, basis points": format_signed(10_000 * strategy["break_even_cost"]),
        **{
            f"Five sessions after {EVENT_KIND_LABELS[row['kind']]}, %": (
                f"{_format_interval(row, 100, 2)}, {row['n']} events"
            )
            for row in frames["event_summary"].filter(window="after").to_dicts()
        },
    }


def _format_joint_test(result: Result, signal_family: str) -> str:
    """Format the significant specification counts and joint p-value of ``signal_family``."""
    test = result.frames["joint_tests"].filter(theme=signal_family).row(0, named=True)
    return (
        f"{test['significant_up']} up, {test['significant_down']} down of "
        f"{test['specifications']}; {format_p_value(test['p_value'])}"
    )


def _format_interval(row: dict[str, Any], scale: int, digits: int) -> str:
    values = (format_signed(scale * row[name], digits) for name in ("estimate", "low", "high"))
    return "{} ({} to {})".format(*values)


def _format_significant_count(effects: pl.DataFrame) -> str:
    count = (effects["p_adjusted"] < SIGNIFICANCE_LEVEL).sum()
    return f"{count} of {effects.height}" if effects.height else ""


def main() -> None:
    """Print the table, with a column per dataset."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--model", default="fast")
    arguments = parser.parse_args()
    results = run_backtests(arguments.directory / "stocks", arguments.model)
    columns = {name: summarize_results(by_target) for name, by_target in results.items()}
    print(f"| With `{arguments.model}` | {' | '.join(columns)} |\n|---|---|---|")
    for label in columns["StockNet"]:
        print(f"| {label} | {' | '.join(cells.get(label, '') for cells in columns.values())} |")


if __name__ == "__main__":
    main()
