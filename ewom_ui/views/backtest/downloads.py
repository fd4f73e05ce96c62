"""The page's downloads, and the command that reproduces them."""

from functools import partial

from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.pipeline import BacktestAnalysis
from ewom_core.data.dataset import Dataset
from ewom_core.errors import InvalidInputError
from ewom_ui import datasets
from ewom_ui.components import export
from ewom_ui.components.messages import render_notes
from ewom_ui.components.options import get_options
from ewom_ui.state import get_state


def render_downloads(analysis: BacktestAnalysis) -> None:
    """Render the downloads. CSV holds the performance; the others hold every tab and the pins."""
    # A tab's widget takes its value from the URL only once it is rendered, so read them again.
    # In a closed tab, the stock and the events may belong to other data.
    options = get_options(BacktestOptions)
    _, *non_default_tickers = analysis.grid.subjects_by_post_count
    is_selected = options.scenario_stock in non_default_tickers
    analysis = analysis.with_options(
        correction=options.correction,
        scenario_stock=options.scenario_stock if is_selected else None,
        shock=options.shock,
    )
    try:
        analysis.validate_events()
    except InvalidInputError:
        render_notes(["The downloads use spikes, since the Events tab has an invalid event."])
        analysis = analysis.with_options(events=())
    build_result = partial(analysis.build_result, tuple(get_state().edits.pins))
    export.render_downloads(build_result, "what-if", _build_command(analysis))


def _build_command(analysis: BacktestAnalysis) -> str | None:
    """Return the command that reproduces ``analysis``, or None for pasted or fetched posts."""
    arguments = []
    if market := analysis.market:
        arguments += ["--market", market.name if isinstance(market, Dataset) else market]
    if analysis.sector_items and not datasets.is_demo_active():
        for file in get_state().tables["items"].files[:1]:
            arguments += ["--items", file]
    return datasets.build_command("backtest", analysis.options, "prices", extra_arguments=arguments)
