"""The Feature engineering page."""

import numpy as np
import pandas as pd
import pytest

import ewom_core
from ewom_core.sentiment.features.edits import LexiconEdits

EXPECTED_TEXT_BY_TAB = {
    "1 Frequency": "a group stays if 3 of the 96 training texts",
    "2 Affinity": "Join the words",
    "3 Negation": "0 negated, 0 intensified",
    "4 Scoring": "Let the labels score",
    "5 Aspects": "terms were placed",
    "DAN2": "Layers kept",
    "Comparison": "Every model, on the same held-out texts",
    "Save": "Your edits",
    "How this works": "take no part in any stage",
}


@pytest.fixture
def page(driver, tmp_path, monkeypatch):
    """The page on 120 uploaded texts, which the working directory also holds."""
    rng = np.random.default_rng(0)
    cues = {"negative": "glorp", "neutral": "desk", "positive": "window"}
    filler = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]
    labels = list(cues) * 40
    texts = [", ".join([cues[label], *rng.choice(filler, 4)]) for label in labels]
    tweets = pd.DataFrame({"text": texts, "label": labels})
    monkeypatch.chdir(tmp_path)
    tweets.to_csv("tweets.csv", index=False)
    driver.upload_files(tweets=tweets)
    driver.navigate_to("Feature engineering")
    return driver


def test_every_tab_renders_with_verdict_on_small_vocabulary(page):
    for stage, expected in EXPECTED_TEXT_BY_TAB.items():
        page.set_state(stage=stage)
        assert expected in page.text
        assert "of 24 held-out texts" in page.text
    page.set_state(stage="5 Aspects", variant="profiles", folds=True)
    assert "cluster the features" in page.text
    assert "of 120 held-out texts in five folds" in page.text


def test_page_command_and_api_agree_on_non_default_options(page, tmp_path):
    page.state.edits.lexicon_edits = LexiconEdits(groups={"desk": "very negative"}).to_json()
    (tmp_path / "feature-edits.json").write_text(page.state.edits.lexicon_edits, encoding="utf-8")
    page.set_state(stage="Save", feature_classifier="svm", variant="profiles", folds=True)
    output = ewom_core.train(
        "tweets.csv",
        method="svm",
        variant="profiles",
        folds=5,
        edits="feature-edits.json",
    )
    assert "The SVM with label profiles is right on" in page.text
    page.assert_interfaces_agree(output.result)


def test_edit_refits_and_registered_model_appears_on_models_page(page):
    page.set_state(tweet="window zebra zebra zebra")
    assert page.app.metric[0].value == "positive"
    page.set_state(stage="4 Scoring")
    page.find_widget("text_input", "Or name a word, even a rare one").set_value("Zebra")
    page.find_widget("selectbox", "Its group").set_value("extremely negative")
    page.app.session_state["stage"] = "4 Scoring"
    page.click_button("Apply and refit")
    page.set_state(stage="Follow a tweet")
    assert page.app.dataframe[0].value["weight"].tolist() == [16, -20.1, -20.1, -20.1]

    page.set_state(stage="Save")
    assert "--edits feature-edits.json" in page.app.code[0].value
    page.app.session_state["stage"] = "Save"
    page.click_button("Use it on every page")
    page.navigate_to("Models")
    assert "my dan2" in page.text


def test_posts_without_labels_show_warning(driver):
    driver.upload_files(tweets=pd.DataFrame({"text": ["a good day", "a bad day"]}))
    driver.navigate_to("Feature engineering")
    assert "label" in driver.app.warning[0].value


def test_models_page_trains_dan2(page):
    page.navigate_to("Models")
    page.set_state(view="Train your own")
    page.set_state(view="Train your own", method="dan2")
    page.app.session_state["view"] = "Train your own"
    page.click_button("Train")
    assert "The paper's DAN2 is right on" in page.text
    assert page.state.custom_models["my dan2 1"].method == "dan2"
