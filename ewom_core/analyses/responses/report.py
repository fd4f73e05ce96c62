"""The sections in which reports and the terminal present the effect of responding."""

from ewom_core.results import ChartExhibit, Result, Section, build_terminal_section

_FIT_COLUMNS = ("subject", "arrivals_per_day", "negative_share", "k1", "k3", "sigma", "alpha")


def build_effect_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_response_effect``."""
    charts = [
        ChartExhibit("The rating around the start of replies", "around_the_start"),
        ChartExhibit("What each method finds, with 95% intervals", "methods"),
    ]
    frames = result.frames
    terminal_tables = {
        "Estimates, in stars. Only the two matched estimates adjust for a dip": frames["effect"],
        "The rating model": frames["fit"].select(_FIT_COLUMNS),
    }
    if "forecast_summary" in frames:
        terminal_tables["Forecast RMSE, by reviews ahead"] = frames["forecast_summary"]
    return [
        Section("Did responding work?", result.verdict, charts, headline=True),
        build_terminal_section(terminal_tables),
    ]
