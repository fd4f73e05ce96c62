"""The TF-IDF and Embeddings pages."""

import sys

import pandas as pd
import pytest

import ewom_core
from ewom_core.sentiment.scoring import score_posts
from ewom_ui.jobs import JobCache

TABS = ["Neighbours", "Analogies", "Map", "Sentences", "Train Word2Vec", "Inside the BiLSTM"]
VIEWS = ["Top terms", "Two groups", "Topics", "Search", "The matrix"]


def get_job_cache(driver):
    return driver.state.components[JobCache]


def test_steps_update_when_documents_change(driver):
    driver.navigate_to("TF-IDF")
    assert "negative for “i”, “like” and “apples”" in driver.text
    assert any("0.02097" in formula.value for formula in driver.app.latex)
    driver.click_button("Four posts about stocks")
    assert "“down” weighs most" in driver.text
    driver.set_state(documents="")
    assert "There is no document" in driver.text


def test_explore_tab_scores_posts_only_when_a_view_requires_it(driver):
    driver.navigate_to("TF-IDF")
    driver.set_state(tf_idf="Explore", model="fast")
    assert "weigh most" in driver.text
    assert (score_posts, None) not in get_job_cache(driver).slots
    driver.set_state(tf_idf="Explore", term="guidance")
    assert "Their mean sentiment is" in driver.text
    assert (score_posts, None) in get_job_cache(driver).slots
    driver.set_state(tf_idf="Explore", term="", show="Topics")
    assert "Sentiment is lowest on" in driver.text
    jobs = set(get_job_cache(driver).jobs)
    driver.set_state(tf_idf="Explore")
    assert set(get_job_cache(driver).jobs) <= jobs


@pytest.mark.parametrize(
    ("widget_values", "query"),
    [
        ({"by": "month"}, {"by": "month"}),
        (
            {"show": "Two groups", "groups_of": "sentiment"},
            {"by": "sentiment", "compare": ["positive", "negative"]},
        ),
        ({"show": "Topics", "topics": 4}, {"topics": 4}),
        ({"show": "Topics", "with_sentiment": False}, {"topics": 10, "sentiment": False}),
        ({"show": "Search", "query": "weak earnings"}, {"search": "weak earnings"}),
    ],
)
def test_page_command_and_api_agree_on_non_default_options(driver, widget_values, query):
    driver.navigate_to("TF-IDF")
    options = {"model": "fast", "formula": "lecture", "form": "stem", "stop_words": "remove"}
    counting = {"ngrams": "1–2", "ignore": "inc, today", "term_posts": 3, "max_share": 40}
    driver.set_state(tf_idf="Explore", subjects=["PXDN"], **options, **counting, **widget_values)
    expected = ewom_core.terms(
        "demo:stocks",
        ngrams=(1, 2),
        ignore=["inc", "today"],
        cashtags="hide",
        min_posts=3,
        max_share=0.4,
        filters=ewom_core.Filters(subjects=("PXDN",)),
        **options,
        **query,
    )
    driver.assert_interfaces_agree(expected)


@pytest.mark.parametrize(
    ("texts", "expected_by_view"),
    [
        pytest.param(
            ["the", "it is"],
            [
                ("verdict", "No term to rank in 2 posts"),
                ("warning", "Grouping by sentiment gives 1 group"),
                ("warning", "0 distinct posts and 0 recurring words"),
                ("warning", "No post shares a term with “股票”"),
                ("verdict", "50.00% of the matrix is empty: 2 posts by 3 terms"),
            ],
            id="stop words",
        ),
        pytest.param(
            ["股票上涨了", "股票下跌了", "&lt;b&gt;$A$&lt;/b&gt;"],
            [
                ("verdict", "“了”, “票” and “股” weigh most"),
                ("warning", "Grouping by sentiment gives 1 group"),
                ("warning", "0 distinct posts and 0 recurring words"),
                # √2 × 1.288 / √(3 × 1.288² + 2 × 1.693²), from the two idf values.
                ("verdict", "The nearest post has a similarity of 0.56"),
                ("verdict", "55.56% of the matrix is empty: 3 posts by 9 terms"),
            ],
            id="Chinese and markup",
        ),
        pytest.param(["!", "?"], [("warning", "There is no word in 2 texts")] * 5, id="no words"),
    ],
)
def test_degenerate_texts_give_each_views_verdict_or_warning(driver, texts, expected_by_view):
    driver.upload_files(posts=pd.DataFrame({"text": texts}))
    driver.navigate_to("TF-IDF")
    for view, (kind, expected) in zip(VIEWS, expected_by_view, strict=True):
        driver.set_state(tf_idf="Explore", show=view, model="fast", query="股票")
        warnings = [warning.value.replace("\\", "") for warning in driver.app.warning]
        messages = {"verdict": driver.state.page.verdicts, "warning": warnings}
        (actual,) = messages.pop(kind)
        assert expected in actual
        assert list(messages.values()) == [[]]


def test_embedding_tabs_explain_unusable_posts(driver):
    driver.upload_files(posts=pd.DataFrame({"text": ["!", "?"]}))
    driver.navigate_to("Embeddings")
    driver.set_state(embeddings="Train Word2Vec")
    assert "no word to draw negative samples from" in driver.text
    driver.set_state(embeddings="The lecture's chain")
    assert "needs a time column" in driver.text


def test_only_training_requires_torch(driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    driver.navigate_to("Embeddings")
    assert "“bearish” is nearest to “bullish”" in driver.text
    for tab in TABS:
        driver.set_state(embeddings=tab)
        assert not driver.app.warning
        assert driver.app.get("plotly_chart")
    for tab, button in (("Train Word2Vec", "Train"), ("The lecture's chain", "Run the chain")):
        driver.set_state(embeddings=tab)
        driver.find_widget("button", button).click()
        driver.set_state(embeddings=tab)
        assert "needs the training libraries" in driver.text


def test_lecture_chain_runs_once_and_compares_both_models(driver, market):
    posts, prices = market(sessions=60, slope=0.02)
    # Letters, because texts that differ only in their digits count as duplicates.
    suffixes = posts.index.astype(str).str.translate(str.maketrans("0123456789", "abcdefghij"))
    words = posts["label"].map({"negative": "awful", "neutral": "flat", "positive": "great"})
    driver.upload_files(posts=posts.assign(text=words + " post" + suffixes), prices=prices)
    driver.navigate_to("Embeddings")
    driver.set_state(embeddings="The lecture's chain")
    driver.find_widget("button", "Run the chain").click()
    driver.set_state(embeddings="The lecture's chain")
    assert "The two models' daily averages correlate at" in driver.text
    jobs = set(get_job_cache(driver).jobs)
    driver.set_state(embeddings="The lecture's chain")
    assert set(get_job_cache(driver).jobs) <= jobs


@pytest.mark.parametrize("is_private", [True, False])
def test_glove_is_offered_only_on_private_server(driver, monkeypatch, is_private):
    monkeypatch.setattr("ewom_ui.access.is_private", lambda: is_private)
    driver.navigate_to("Embeddings")
    assert ("GloVe 50" in driver.find_widget("selectbox", "Word vectors").options) == is_private
