"""A lecturer gives the stock lesson on a projector: on the demo, then on their own files."""

import pytest
from playwright.sync_api import expect

import ewom_core as ewom
from ewom_core.analyses.stocks.regression_tables import build_regression_table
from ewom_ui.lessons.course import load_lessons
from tests.browser.test_main_job import write_files

STOCKS = load_lessons()["stocks"]
WORDS = {"positive": "is soaring, great", "negative": "is crashing, awful", "neutral": "is listed"}
TIMEOUT_MS = 60_000


@pytest.fixture
def projector(dashboard):
    dashboard.page.set_viewport_size({"width": 1280, "height": 720})
    return dashboard


def click_button(dashboard, label):
    dashboard.page.get_by_role("button", name=label).first.click()


def submit_answer(dashboard, number):
    """Answer the step's question rightly, and return the card once the page has run."""
    page, step = dashboard.page, STOCKS.steps[number - 1]
    page.get_by_role("heading", name=step.title).wait_for()
    expect(page.locator("[class*=st-key-verdict], .js-plotly-plot")).to_have_count(0)
    page.get_by_role("radiogroup").get_by_text(step.right, exact=True).click()
    click_button(dashboard, "Reveal")
    page.locator("[data-testid=stHtml] script").wait_for(state="attached")
    expect(page.locator(".st-key-lesson_answer")).to_be_in_viewport(ratio=1)
    return page.locator(".st-key-lesson_answer").inner_text().replace("\u2060", "")


def skip_steps(dashboard, first, last):
    for step in STOCKS.steps[first:last]:
        click_button(dashboard, "Next")
        dashboard.page.get_by_role("heading", name=step.title).wait_for()


def test_the_stock_lesson_on_the_demo_and_then_on_files(projector, market, tmp_path):
    page = projector.page
    projector.open_path()
    click_button(projector, STOCKS.title)
    for number in range(1, len(STOCKS.steps) + 1):
        card = submit_answer(projector, number)
        assert f"{STOCKS.steps[number - 1].right}." in card
        assert page.url.endswith(f"lesson=stocks&step={number}")
        if number == 5:
            assert ewom.stocks("demo:stocks").verdict.text in card
            expect(page.locator(".js-plotly-plot").first).to_be_in_viewport(ratio=1)
        click_button(projector, "Next")

    posts, prices = market(slope=0.0)
    posts = posts.assign(text="$" + posts["ticker"] + " " + posts["label"].map(WORDS))
    files = write_files(tmp_path, posts, prices)
    projector.click_element(page.get_by_text("Now try it on real data"))
    projector.upload_files(files)
    click_button(projector, "Run the lesson on your data")
    page.get_by_role("heading", name=STOCKS.steps[0].title).wait_for()
    skip_steps(projector, 1, 3)
    submit_answer(projector, 3)
    result = ewom.stocks(*files)
    assert projector.regression_table[1:] == build_regression_table(result).to_numpy().tolist()

    projector.select_option("Sentiment model", "fast")
    skip_steps(projector, 3, 5)
    card = submit_answer(projector, 5)
    assert result.verdict.effect == "none"
    assert ewom.stocks(*files, model="fast").verdict.text in card
    assert "Right" not in card
    expect(page.get_by_role("combobox", name="Sentiment model")).to_have_value("fast")


def test_shared_link_opens_its_step_in_a_new_session(projector):
    projector.page.goto(f"{projector.address}/?lesson=stocks&step=4")
    assert "It does both" in submit_answer(projector, 4)
    lead = projector.page.get_by_text("Talk both leads and follows returns")
    expect(lead).to_be_in_viewport(ratio=1)
    click_button(projector, "Link")
    popover = projector.page.get_by_test_id("stPopoverBody")
    link = popover.locator("code", has_text="lesson=").inner_text()

    projector.page.goto(link)
    heading = projector.page.get_by_role("heading", name=STOCKS.steps[3].title)
    expect(heading).to_be_visible(timeout=TIMEOUT_MS)


def test_lesson_restores_the_users_widget_values(projector):
    projector.open_path("pulse?model=labels&subjects=NMBQ&subjects=THBW")
    user_verdict = projector.verdict
    projector.navigate_to("Home")
    click_button(projector, STOCKS.title)
    projector.page.get_by_role("heading", name=STOCKS.steps[0].title).wait_for()
    skip_steps(projector, 1, 2)
    submit_answer(projector, 2)
    assert projector.verdict.startswith("Of 10 stocks")

    click_button(projector, "Leave")
    projector.page.get_by_role("heading", name="Score a sentence").wait_for()
    projector.navigate_to("Pulse")
    assert user_verdict.startswith("Of 2 stocks")
    assert projector.verdict == user_verdict
