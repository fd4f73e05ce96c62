"""The sections in which reports and the terminal present the sales forecast."""

from ewom_core.display_names import with_display_values
from ewom_core.results import ChartExhibit, Result, Section, TableExhibit, build_terminal_section

_TABLE_TITLES = {
    "accuracy": "Held-out error",
    "coverage": "Held-out coverage of the prediction intervals",
    "factors": "Sentiment factors",
    "updating": "Keeping the factors up to date",
    "upcoming": "Next forecasts",
}
_MAX_UPCOMING_ROWS = 30


def build_forecast_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_forecast``. The sections on factors need their tables."""
    frames = {name: result.frames[name] for name in _TABLE_TITLES if name in result.frames}
    tables = {
        name: TableExhibit(_TABLE_TITLES[name], with_display_values(frame.head(_MAX_UPCOMING_ROWS)))
        for name, frame in frames.items()
    }
    upcoming_count = frames["upcoming"].height
    truncation_note = f"The latest {_MAX_UPCOMING_ROWS} of {upcoming_count:,} forecasts."
    sections = [
        Section(
            "Does review sentiment improve the sales forecast?",
            result.verdict,
            [ChartExhibit("Held-out MAPE by model", "accuracy"), tables["accuracy"]],
            headline=True,
        ),
        Section(
            "What will each product sell next?",
            exhibits=[
                ChartExhibit("The best-selling product and its forecasts", "best_seller"),
                tables["coverage"],
                tables["upcoming"],
            ],
            note=truncation_note if upcoming_count > _MAX_UPCOMING_ROWS else "",
        ),
    ]
    if "factors" in tables:
        exhibits = [tables["factors"], tables["updating"]]
        sections.append(Section("Which sentiment factors does S-PLSA find?", exhibits=exhibits))
    terminal_tables = {_TABLE_TITLES[name]: frame for name, frame in frames.items()}
    return [*sections, build_terminal_section(terminal_tables)]
