"""The What if page."""

import pytest

import ewom_core
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import yahoo
from ewom_core.errors import ServiceError
from ewom_core.export.html import to_html
from ewom_ui import jobs

TABS = (
    "Specification curve", "Backtest", "Forecasts", "Stocks and sectors", "Lead or lag", "Events",
    "Scenario", "Compare", "How this works",
)  # fmt: skip


def open_page(driver, posts, prices):
    driver.upload_files(posts=posts, prices=prices)
    driver.app.session_state["model"] = "labels"
    driver.navigate_to("What if")


@pytest.fixture
def index_prices(driver, market):
    """Open the page without CRUX's posts, and return CRUX's prices under the ticker INDX."""
    posts, prices = market(sessions=40)
    open_page(driver, posts[posts["ticker"] != "CRUX"], prices)
    return prices[prices["ticker"] == "CRUX"].assign(ticker="INDX")


def test_page_command_and_api_agree_on_non_default_options(driver):
    options = {
        "model": "labels",
        "also_model": ["fast"],
        "outcome": "adjusted",
        "horizon": 3,
        "half_life": 2,
        "min_posts": 2,
        "side": "long-only",
        "warm_up": 60,
        "correction": "holm",
        "shock": 2.0,
        "events": "DRFM 2023-09-05\nPXDN 2023-10-02",
        "market": "THBW",
    }
    driver.app.session_state["model"] = "labels"
    driver.navigate_to("What if")
    driver.set_state(**options, measure="bullish", cost=2.0, stock="DRFM", market_source="loaded")
    options |= {"signal": "bullish", "cost_bps": 2, "scenario_stock": "DRFM"}
    result = ewom_core.backtest("demo:stocks", **options, tried=2, tried_curves=2)
    driver.assert_interfaces_agree(result)


def test_tabs_render_and_start_no_job_on_rerun(driver, market, monkeypatch):
    open_page(driver, *market(sessions=200, slope=0.01))
    driver.click_button("Pin this variant")
    driver.set_state(tab="Stocks and sectors")
    monkeypatch.setattr(jobs, "Job", None)
    for tab in TABS:
        driver.set_state(tab=tab)
        assert not driver.app.warning
    report = to_html(driver.state.page.build_result())
    assert "How do the pinned scenarios compare?" in report
    assert "Initial training window" in report


def test_tabs_handle_one_week_of_one_stock(driver, market):
    open_page(driver, *(table[table["ticker"] == "ACME"] for table in market(sessions=5)))
    assert "Too little data to say whether bullish talk predicts returns" in driver.text
    assert "may hold hindsight" in driver.text
    driver.click_button("Pin this variant")
    for tab in TABS:
        driver.set_state(tab=tab)
        assert not driver.app.warning


@pytest.mark.usefixtures("index_prices")
def test_widgets_accept_upper_bounds_of_api(driver):
    driver.set_state(min_posts=1_000_000, warm_up=100_000)
    assert "--min-posts 1000000 --warm-up 100000" in driver.app.code[-1].value


@pytest.mark.usefixtures("index_prices")
def test_downloads_ignore_closed_tab_values_from_other_data(driver):
    driver.set_state(stock="DRFM", events="DRFM 2023-09-05")
    assert "The downloads use spikes" in driver.text
    settings = driver.state.page.build_result().settings
    assert (settings["scenario_stock"], settings["event"]) == (None, [])


def test_market_is_loaded_ticker_or_uploaded_file(driver, index_prices):
    assert "subtract the mean of the other loaded stocks" in driver.text
    driver.set_state(market_source="loaded", market="CRUX")
    assert "subtract CRUX" in driver.text
    driver.set_state(market_source="file")
    driver.app.file_uploader[0].upload("index.csv", index_prices.to_csv(index=False).encode())
    driver.run()
    assert "subtract INDX" in driver.text
    assert "3 variants tried" in driver.text
    assert "--market index.csv" in driver.app.code[-1].value


def test_yahoo_is_fetched_on_request_and_failure_is_not_retried(driver, index_prices, monkeypatch):
    requests = []

    def fetch_fake_prices(tickers, start, end):
        requests.append(tickers)
        if len(requests) == 1:
            raise ServiceError("Yahoo Finance is limiting requests.")
        return read_dataset(index_prices)

    monkeypatch.setattr(yahoo, "fetch_yahoo_prices", fetch_fake_prices)
    driver.set_state(market_source="yahoo")
    assert requests == []
    driver.click_button("Get it from Yahoo")
    assert "limiting requests" in driver.text
    driver.run()
    driver.click_button("Get it from Yahoo")
    driver.run()
    assert "subtract INDX" in driver.text
    assert requests == [["SPY"], ["SPY"]]
