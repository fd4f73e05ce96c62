"""The Response effect and Response simulator pages."""

from datetime import date

import pytest

import ewom_core
from ewom_ui.jobs import JobCache
from tests.simulations.response_effect import simulate_triggered_onsets

EFFECT_VIEWS = [
    *({"effect_view": tab} for tab in ("What reviews say", "How this works")),
    *(
        {"effect_view": "Other methods", "inside_method": detail}
        for detail in ("Placebo", "Matching", "Event time", "Around each reply")
    ),
    *(
        {"effect_view": "One firm", "inside_firm": detail}
        for detail in ("Reviews", "Rating model", "Arrivals", "Forecasts")
    ),
]
SIMULATOR_VIEWS = ("Compare policies", "A bad week", "Review by review", "How this works")


def simulate_one_firm(row_count=None):
    return simulate_triggered_onsets(0, 0, 0).filter(subject="Firm 0")[:row_count].to_pandas()


@pytest.mark.parametrize("row_count", ["demo", None, 3])
def test_every_effect_view_renders(driver, row_count):
    if row_count != "demo":
        driver.upload_files(reviews=simulate_one_firm(row_count))
    driver.navigate_to("Response effect")
    assert ("Ratings rose" if row_count == "demo" else "cannot show") in driver.text
    for state in EFFECT_VIEWS:
        driver.set_state(**state)
        (tab,) = [tab for tab in driver.app.tabs if tab.children]
        assert tab.label == state["effect_view"]
        assert row_count != "demo" or not (driver.app.warning or driver.app.info)


def test_onset_override_updates_estimate_and_command(driver):
    driver.navigate_to("Response effect")
    driver.set_state(effect_view="One firm", firm="Alder House")
    driver.find_widget("date_input", "Began replying on").set_value(date(2024, 3, 1))
    driver.set_state(effect_view="One firm")
    assert "31 firms began replying" in driver.text
    assert "--began 'Alder House=2024-03-01'" in driver.app.code[0].value


def test_effect_page_command_and_api_agree_on_non_default_options(driver):
    driver.navigate_to("Response effect")
    options = {"negative": 2, "window": 30, "later": 60}
    driver.set_state(**options, useless_replies=True)
    driver.assert_interfaces_agree(
        ewom_core.response_effect("demo:responses-no-effect", **options, forecasts=False)
    )


@pytest.mark.parametrize(
    ("source", "reviews", "scenario_options"),
    [
        ("A firm in the data", "demo:responses", {"firm": "Alder Court", "window": 25}),
        ("The paper's tour", None, {}),
        ("My own numbers", None, {"rho": 0.025}),
    ],
)
def test_simulator_page_command_and_api_agree_on_non_default_options(
    driver, source, reviews, scenario_options
):
    options = {"policy": "service_level", "paths": 50, "within": 30, "shock_days": 10}
    options |= scenario_options
    driver.navigate_to("Response simulator")
    driver.set_state(start=source, reply_cost=2.0, **options)
    driver.find_widget("slider", "Stars gained per reply").set_value(3.0)
    driver.find_widget("slider", "Target rating (stars)").set_value(4.5)
    for tab in SIMULATOR_VIEWS:
        driver.set_state(simulator_view=tab)
        assert not driver.app.warning
    expected = ewom_core.simulate(reviews, cost=2, gain=3, target=4.5, **options)
    assert "adds 3.00 stars" in expected.verdict.text
    assert expected.verdict.text in driver.text
    driver.assert_interfaces_agree(expected)


@pytest.mark.parametrize(
    ("page", "state"),
    [("Response effect", {"effect_view": "Other methods"}), ("Response simulator", {})],
)
def test_unchanged_rerun_starts_no_job(driver, page, state):
    driver.navigate_to(page)
    driver.set_state(**state)
    jobs = set(driver.state.components[JobCache].jobs)
    driver.set_state(**state)
    assert set(driver.state.components[JobCache].jobs) <= jobs


def test_view_selector_does_not_overwrite_text_input_of_other_page(driver):
    driver.navigate_to("Embeddings")
    driver.set_state(embeddings="Inside the BiLSTM")
    driver.find_widget("text_input", "A post about a stock").set_value("Selling it all")
    driver.run()
    driver.navigate_to("Response effect")
    driver.set_state(effect_view="Other methods")
    driver.navigate_to("Embeddings")
    driver.set_state(embeddings="Inside the BiLSTM")
    assert driver.find_widget("text_input", "A post about a stock").value == "Selling it all"
