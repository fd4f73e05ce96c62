import numpy as np
import pandas as pd
import pytest

import ewom_core
from ewom_core.analyses.brands import complaints

THEMES = {
    "refund subscription charged billing": 150,
    "login password account locked": 60,
    "crash freeze screen battery": 30,
}


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    details = ["phone", "tablet", "laptop", "browser", "watch", "desktop", "android", "iphone"]
    texts = [
        " ".join(
            ["The app just", *rng.choice(theme.split(), 3, replace=False), rng.choice(details)]
        )
        for theme, count in THEMES.items()
        for _ in range(count)
    ]
    praise = [f"Meditation music helps my sleep {number}" for number in range(300)]
    labels = ["negative"] * len(texts) + ["positive"] * len(praise)
    times = pd.date_range("2025-01-01", periods=len(labels), freq="h")
    return pd.DataFrame({"text": texts + praise, "label": labels, "time": times})


def run_monitor(reviews, **options):
    result = ewom_core.monitor(reviews, model="labels", **options)
    return result.tables["complaints"], " ".join(result.tables["findings"]["finding"])


def test_learned_complaints_use_only_negative_posts(reviews):
    table, _ = run_monitor(reviews)
    assert table["posts"].sum() == 240
    words = set(", ".join(table["complaint"]).split(", "))
    assert all(words & set(theme.split()) for theme in THEMES)
    assert not words & {"app", "just", "music", "sleep"}
    assert table["complaint"][0].split(", ")[0] in next(iter(THEMES))


def test_keyword_groups_count_latest_negative_posts(reviews, monkeypatch):
    groups = {"Money": ["refund", "charged"], "Access": ["login", "locked"], "Music": ["music"]}
    table, _ = run_monitor(reviews, keywords=groups)
    assert dict(table[["complaint", "posts"]].values) == {"Money": 150, "Access": 60, "Other": 30}
    monkeypatch.setattr(complaints, "MAX_POST_COUNT", 100)
    _, findings = run_monitor(reviews, keywords=groups)
    expected = "is “Access”: 60% of the latest 100 negative posts. Then comes “Money” (10%)."
    assert expected in findings


def test_too_few_negative_posts_are_not_ranked(reviews):
    result = ewom_core.monitor(reviews[230:], model="labels")
    assert "complaints" not in result.tables
    assert any(note.startswith("Too few negative posts") for note in result.notes)
