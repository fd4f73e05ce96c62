"""The Sales forecast page."""

import polars as pl
import pytest

import ewom_core
from ewom_core.demo.sales import simulate_film_sales
from ewom_core.errors import InvalidInputError
from ewom_ui.jobs import JobCache

FACTOR_TABS = ("Sentiment factors", "K, p and q", "Updating")
TABS = ("Models", "What if", *FACTOR_TABS, "Download", "How this works")


def test_page_command_and_api_agree_on_non_default_options(driver, monkeypatch):
    monkeypatch.setattr("time.thread_time", lambda: 0.0)  # Two tables report CPU time.
    driver.navigate_to("Sales forecast")
    driver.set_state(sales_k=3, sales_country="GB", sales_first=40, sales_eta=0.8, sales_stars=-0.5)
    driver.set_state(sales_tone="Its text", model="fast")
    for tab in TABS:
        driver.set_state(sales_view=tab)
        assert [element.label for element in driver.app.tabs if element.children] == [tab]
        assert not driver.app.warning
    options = {"factors": 3, "country": "GB", "first": 40, "forgetting": 0.8, "what_if": -0.5}
    result = ewom_core.forecast("demo:sales", model="fast", **options)
    assert result.frames["factors"].height == 3
    assert result.verdict.text in driver.text
    driver.assert_interfaces_agree(result)


def test_page_requests_sales_then_forecasts_single_product(driver):
    reviews, sales = simulate_film_sales(0.08, film_count=1)
    driver.upload_files(reviews=reviews.drop("text").to_pandas())
    driver.navigate_to("Sales forecast")
    assert "also needs sales" in driver.text
    driver.upload_files(takings=sales.to_pandas())
    driver.navigate_to("Sales forecast")
    assert "Too little data" in driver.text
    for tab in TABS:
        driver.set_state(sales_view=tab)
        assert ("This data has too few" in driver.text) == (tab in FACTOR_TABS)


def test_page_and_api_validate_products_after_filtering(driver):
    reviews, sales = simulate_film_sales(0.08, film_count=2)
    unsold_product = sales["subject"][0]
    sales = sales.filter(pl.col("subject") != unsold_product)
    with pytest.raises(InvalidInputError, match="No product is in both tables") as error:
        ewom_core.forecast(reviews, sales, filters=ewom_core.Filters(subjects=(unsold_product,)))
    driver.upload_files(reviews=reviews.to_pandas(), takings=sales.to_pandas())
    driver.navigate_to("Sales forecast")
    assert not driver.app.warning
    driver.set_state(subjects=[unsold_product])
    assert str(error.value) in driver.text


def test_rerun_starts_no_job_and_forgetting_refits_no_model(driver):
    def list_jobs():
        return set(driver.state.components[JobCache].jobs)

    driver.navigate_to("Sales forecast")
    jobs = list_jobs()
    driver.run()
    driver.set_state(sales_eta=0.5, sales_view="What if")
    assert list_jobs() == jobs
