from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from textblob.taggers import PatternTagger

from ewom_core.analyses.helpfulness.author_effects import fit_author_effects
from ewom_core.analyses.helpfulness.features import ColumnScaler, fit_column_scaler
from ewom_core.analyses.helpfulness.helpmeter import (
    HELPMETER_STYLE_FEATURES,
    HelpMeter,
    RbfLayer,
    fit_helpmeter,
)
from ewom_core.analyses.helpfulness.style_features import (
    PART_OF_SPEECH_TAGS,
    extract_style_features,
)
from ewom_core.demo.helpfulness import compare_planted_effects
from ewom_core.text.words import tokenize_words

START = datetime(2024, 1, 1, tzinfo=UTC)


def create_rbf_layer(columns, center, width, weight):
    unscaled = ColumnScaler(columns, np.zeros(len(columns)), np.ones(len(columns)))
    return RbfLayer(unscaled, np.array([center]), np.array([width]), np.array([weight]))


def test_prediction_matches_hand_calculation():
    expertise = create_rbf_layer(("a", "b", "c"), [1, 1, 1], 1, 0.3)
    style = create_rbf_layer(("s", "t"), [0, 0], 0.5, 0.2)
    model = HelpMeter(0.1, expertise, style, first_day_boost=0.4, decay_rate=0.05)
    review = pl.DataFrame({"a": 1, "b": 0, "c": 1, "s": 0.2, "t": 0.4, "days": 10})
    # 0.1 + 0.3·exp(−1/2) + 0.2·exp(−0.2/0.5) + 0.4·exp(−0.5)
    assert model.predict(review) == pytest.approx([0.658635471006], abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_planted_decay_and_rbf_terms_are_recovered(seed):
    rng, n = np.random.default_rng(seed), 2000
    genres = rng.integers(0, 2, (n, 3))
    style = rng.normal(size=(n, 4))
    days = rng.uniform(0, 120, n)
    share = 0.15 + 0.35 * np.exp(-0.05 * days)
    share += 0.25 * np.exp(-((genres - [1, 0, 1]) ** 2).sum(axis=1) / 2)
    share += 0.25 * np.exp(-((style - 0.5) ** 2).sum(axis=1) / (2 * 1.5**2))
    rows = pl.DataFrame(
        {f"genre: {index}": column for index, column in enumerate(genres.T)}
        | dict(zip(HELPMETER_STYLE_FEATURES, style.T, strict=True))
        | {"days": days, "target": rng.binomial(30, share) / 30}
    ).with_columns(author=pl.lit(None, pl.String), time=START)
    model, test = fit_helpmeter(rows[:1400]), rows[1400:]
    assert model.decay_rate == pytest.approx(0.05, abs=0.015)
    assert model.first_day_boost == pytest.approx(0.35, abs=0.05)
    # Thirty votes leave noise that even the true shares cannot explain.
    errors = [
        np.mean((p - test["target"].to_numpy()) ** 2) for p in (model.predict(test), share[1400:])
    ]
    assert 1 - errors[0] / test["target"].var() > 0.5
    assert errors[0] < 1.15 * errors[1]


def test_demo_planted_effects_are_recovered(demo_study):
    table = compare_planted_effects(demo_study)
    assert table["found"].to_list() == pytest.approx(table["planted"].to_list(), rel=0.15)
    ablation = (
        demo_study.run_ablation()
        .filter(model="helpmeter")
        .rows_by_key("without", named=True, unique=True)
    )
    assert ablation["timeliness"]["low"] > 0
    assert ablation["style"]["low"] > 0
    assert ablation["expertise"]["mse_change"] > 0


def test_author_effects_use_only_strictly_earlier_reviews():
    times = [START + timedelta(day) for day in (0, 1, 2, 2, 3, 0)]
    rows = pl.DataFrame({"author": [*"aaaaa", "b"], "time": times})
    ones = np.ones((6, 1))
    effects = fit_author_effects(
        rows, ones, np.array([0.1, 0.2, 0.3, 0.4, 0.5, -0.9]), min_reviews=2
    )
    # The sum of the earlier residuals, over their number plus the penalty of 5.
    assert effects.predict_offsets(rows, ones) == pytest.approx([0, 0, 0.3 / 7, 0.3 / 7, 1 / 9, 0])


def test_scaler_uses_sample_deviation_imputes_mean_and_drops_constants():
    rows = pl.DataFrame({"varying": [1, 3, 5, None], "constant": 7})
    scaler = fit_column_scaler(rows, rows.columns)
    assert scaler.columns == ("varying",)
    assert scaler.transform(rows).ravel() == pytest.approx([-1, 0, 1, 0])


def test_tagging_each_word_once_agrees_with_textblob():
    text = "I really think the slower ending could be better than the darkest scenes which we saw"
    tags = [tag for _, tag in PatternTagger().tag(text)]
    texts = pl.Series([text, None, "!!!"])
    features = extract_style_features(texts, tokenize_words(texts))
    for name, feature_tags in PART_OF_SPEECH_TAGS.items():
        assert features[name].to_list() == [
            sum(tag in feature_tags for tag in tags) / len(tags),
            0,
            0,
        ]
    assert features["modals"][0] == features["superlatives"][0] == 1 / 16
