import re

import pytest

from ewom_ui import menu
from ewom_ui.lessons.course import load_lessons

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def get_page_text(driver):
    """Return the text below the lesson's card, with table rows separated by bars."""
    app = driver.app
    tables = (
        " | ".join(" ".join(map(str, row)) for row in [list(table.value), *table.value.to_numpy()])
        for table in app.dataframe
    )
    metrics = (f"{metric.label} {metric.value}" for metric in app.metric)
    text = driver.text
    for card in app.markdown[:2]:
        text = text.replace(card.value.replace("\\", "").replace("**", ""), "", 1)
    return " ".join([text, *(heading.value for heading in app.subheader), *metrics, *tables])


def submit_guess(driver, guess):
    driver.app.radio[0].set_value(guess)
    driver.run()
    driver.click_button("Reveal")


def open_link(driver, **link):
    driver.app.query_params.update(link)
    driver.run()


@pytest.mark.parametrize("lesson", load_lessons().values(), ids=load_lessons())
def test_each_step_presets_its_widgets_and_its_page_supports_the_answer(driver, lesson):
    driver.click_button(f"**{lesson.title}**")
    for step in lesson.steps:
        app = driver.app
        assert app.title[0].value == menu.MENU[step.page].question
        assert app.header[0].value == step.title
        assert [*driver.state.page.verdicts, *app.tabs, *app.get("plotly_chart")] == []
        assert driver.find_widget("button", "Reveal").disabled

        submit_guess(driver, step.right)
        page = get_page_text(driver)
        assert "[Right]" in driver.text
        assert not app.warning
        for key, value in step.choices.items():
            assert app.session_state[key] == value
            tabs = [tab.label for tab in app.tabs if tab.children]
            assert value in tabs or app.get_by_key(key).value == value
        assert step.page_says or (step.source and step.about == "general")
        assert [words for words in step.page_says if words not in page] == []
        if step.page_says:
            assert [n for n in NUMBER.findall(f"{step.right} {step.why}") if n not in page] == []
        if step.repeat_verdict:
            assert f"The page's verdict.] {step.page_says[0]}" in driver.text
        headings = [*(h.value for h in app.subheader), *(tab.label for tab in app.tabs)]
        assert step.look_at in headings if step.look_at else driver.state.page.verdicts
        driver.click_button("Next")
    assert lesson.remember[0] in driver.text


def test_link_opens_its_step_and_wrong_answer_is_corrected(driver):
    open_link(driver, lesson="stocks", step="3")
    step = load_lessons()["stocks"].steps[2]
    assert driver.app.header[0].value == step.title
    submit_guess(driver, step.options[1])
    assert f"[Not quite] On the simulated demo, as preset: {step.right}." in driver.text
    driver.click_button("Back")
    assert driver.app.header[0].value == load_lessons()["stocks"].steps[1].title


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({"lesson": "bonds"}, "“bonds”, and there is none of that name"),
        ({"lesson": "stocks", "step": "99"}, "which has steps 1 to 7"),
        ({"lesson": "stocks", "step": "two"}, "step “two”"),
    ],
)
def test_invalid_link_shows_an_error_above_the_page(driver, link, message):
    open_link(driver, **link)
    assert message in driver.text
    assert driver.app.get("plotly_chart")


def test_step_is_restored_after_widget_change_or_navigation(driver):
    open_link(driver, lesson="vectors", step="3")
    submit_guess(driver, "bearish")
    driver.set_state(word="refund")
    assert "nearest to “refund”" in driver.text
    driver.click_button("Reset controls")
    assert "nearest to “bullish”" in driver.text

    driver.app.query_params.clear()
    driver.navigate_to("TF-IDF")
    assert "is paused" in driver.text
    assert "The two formulas disagree" in driver.text
    driver.click_button("Return to the lesson")
    assert "nearest to “bullish”" in driver.text


def test_leaving_restores_user_data_and_typed_text(driver, market):
    posts, prices = market()
    driver.upload_files(posts=posts, prices=prices)
    driver.navigate_to("Home")
    driver.set_state(sentence="My own words")
    driver.click_button(f"**{load_lessons()['stocks'].title}**")
    submit_guess(driver, "Neutral")
    assert driver.app.session_state["sentence"] != "My own words"
    driver.click_button("Next")
    submit_guess(driver, "Evenly")
    assert "Simulated data" in driver.text

    driver.click_button("Leave")
    assert driver.app.text_input(key="sentence").value == "My own words"
    driver.navigate_to("Pulse")
    assert "Your data" in driver.text
    assert "paused" not in driver.text


def test_demo_answer_is_not_claimed_for_user_data(driver, market):
    posts, prices = market(slope=0.0)
    driver.upload_files(posts=posts, prices=prices)
    driver.navigate_to("Home")
    button_keys = {
        button.key for button in driver.app.button if button.label == "Run it on your data"
    }
    assert button_keys == {"own-stocks", "own-features"}

    open_link(driver, lesson="stocks", step="5")
    driver.click_button("Use your data")
    driver.set_state(model="labels")
    submit_guess(driver, "Yes, a higher return")
    assert "The page's verdict.] No evidence that sentiment predicts" in driver.text
    assert "Your data's own answer is below" in driver.text
    assert "[Right]" not in driver.text
