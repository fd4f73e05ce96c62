"""The Models page."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ewom_core
from ewom_core.sentiment.models.serialization import serialize_model
from ewom_ui import jobs

EVALUATION_TAB, TRAINING_TAB = "Compare on labels", "Train your own"
CUE_WORDS = {"negative": "awful", "neutral": "desk", "positive": "great"}
FILLER_WORDS = ["the", "we", "it", "on", "for", "this", "day", "and", "was", "they"]


@pytest.fixture
def page(driver, tmp_path, monkeypatch):
    """The Models page, with 240 labeled posts loaded from ``reviews.csv``."""
    rng = np.random.default_rng(0)
    labels = list(CUE_WORDS) * 80
    texts = [" ".join([CUE_WORDS[label], *rng.choice(FILLER_WORDS, 6)]) for label in labels]
    posts = pd.DataFrame({"text": texts, "label": labels, "brand": ["Acme", "Bolt"] * 120})
    monkeypatch.chdir(tmp_path)
    posts.to_csv("reviews.csv", index=False)
    driver.upload_files(reviews=posts)
    driver.navigate_to("Models")
    return driver


def click_train(page, name, **widget_values):
    page.set_state(view=TRAINING_TAB, **widget_values)
    page.find_widget("text_input", "Name").set_value(name)
    # AppTest does not keep the open tab between runs.
    page.app.session_state["view"] = TRAINING_TAB
    page.click_button("Train")


def test_evaluation_page_command_and_api_agree(page):
    models = ["vader", "fast"]
    page.set_state(view=EVALUATION_TAB, compared=models, domain="finance", subjects=["Acme"])
    filters = ewom_core.Filters(subjects=("Acme",))
    page.assert_interfaces_agree(
        ewom_core.evaluate("reviews.csv", model=models, domain="finance", filters=filters)
    )


@pytest.mark.parametrize("options", [{"method": "bilstm", "pooling": "mean"}, {"method": "svm"}])
def test_training_page_command_and_api_agree(page, options):
    click_train(page, "custom.ewom", **options, domain="finance", subjects=["Acme"])
    filters = ewom_core.Filters(subjects=("Acme",))
    output = ewom_core.train(
        "reviews.csv", **options, domain="finance", filters=filters, save="custom.ewom"
    )
    page.assert_interfaces_agree(output.result)
    page_model = page.state.custom_models["custom.ewom"]
    assert serialize_model(page_model) == Path("custom.ewom").read_bytes()


def test_unchanged_rerun_starts_no_job(page, monkeypatch):
    click_train(page, "custom")
    page.set_state(view=EVALUATION_TAB, compared=["vader", "custom"])
    monkeypatch.setattr(jobs.Job, "__init__", lambda *_, **__: pytest.fail("A job started."))
    page.set_state(view=EVALUATION_TAB, compared=["vader", "custom"])
    assert "custom trained on some of these texts" in page.text
    assert page.state.page.build_result().command is None
    page.set_state(view=TRAINING_TAB)
    assert "“custom”, trained on reviews.csv" in page.text


def test_failed_training_is_reported_once(page):
    page.upload_files(reviews=pd.read_csv("reviews.csv").head(12))
    page.navigate_to("Models")
    click_train(page, "custom")
    assert "Training needs at least 50" in page.text
    page.set_state(view=TRAINING_TAB)
    assert "Training needs at least 50" not in page.text
    assert not page.state.custom_models
