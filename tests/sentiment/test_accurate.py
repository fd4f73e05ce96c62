"""The bundled ``accurate`` model, on sentences that are not among its training templates.

Single emoji are the exception, since they have only one form.
"""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from ewom_core.labels import LABELS
from ewom_core.sentiment.models.accurate import AccurateModel
from ewom_core.sentiment.models.base import WEIGHTS_DIRECTORY
from ewom_core.sentiment.models.entity_masking import REPLACEMENT_NAME, mask_entities

NEGATIONS = [
    ("general", "The staff were friendly.", "The staff weren't friendly."),
    ("general", "I would stay at this hotel again.", "I wouldn't stay at this hotel again."),
    ("general", "My new headphones sound great", "My new headphones don't sound great"),
    ("general", "We were satisfied with the repair", "We were not satisfied with the repair"),
    ("finance", "$ACME is worth owning at this price", "$ACME isn't worth owning at this price"),
    ("finance", "I'm optimistic about $ACME next year", "I'm not optimistic about $ACME next year"),
    ("finance", "Acme's sales met expectations and grew", "Acme's sales didn't meet expectations"),
]
SLANG = [
    ("Scooped up a few $ACME puts for Friday", "negative"),
    ("Scooped up a few $ACME calls for Friday", "positive"),
    ("Went short $ACME at the open", "negative"),
    ("Went long $ACME at the open", "positive"),
    ("Six months on and I remain a $ACME bagholder", "negative"),
    ("Strap in folks, $ACME is headed to the moon", "positive"),
    ("Acme schedules its quarterly conference call for May 4", "neutral"),
]
EMOJI = [
    ("general", "Got the parcel", "😍", "😡"),
    ("general", "Back at work tomorrow", "😊", "😭"),
    ("finance", "$ACME this morning", "🚀", "📉"),
]
ALL_TEXTS = [text for _, *pair in NEGATIONS for text in pair] + [text for text, _ in SLANG]


@pytest.fixture(scope="module")
def model():
    return AccurateModel()


def predict_probabilities(model, texts, domain="general"):
    return model.predict_probabilities(pl.Series(texts, dtype=pl.String), domain)


def predict_labels(model, texts, domain="general"):
    return [LABELS[index] for index in predict_probabilities(model, texts, domain).argmax(axis=1)]


@pytest.mark.parametrize(("domain", "affirmative", "negated"), NEGATIONS)
def test_negation_flips_label(model, domain, affirmative, negated):
    assert predict_labels(model, [affirmative, negated], domain) == ["positive", "negative"]


@pytest.mark.parametrize(("text", "expected"), SLANG)
def test_trader_slang_is_classified(model, text, expected):
    assert predict_labels(model, [text], "finance") == [expected]


@pytest.mark.parametrize(("domain", "text", "positive_emoji", "negative_emoji"), EMOJI)
def test_emoji_sets_label_alone_or_attached(model, domain, text, positive_emoji, negative_emoji):
    for template in (
        "{emoji}",
        "{text} {emoji}",
        "{text}{emoji}",
        "{emoji}{text}",
        "{text}{emoji}{emoji}",
    ):
        texts = [
            template.format(text=text, emoji=emoji) for emoji in (positive_emoji, negative_emoji)
        ]
        assert predict_labels(model, texts, domain) == ["positive", "negative"], template


@pytest.mark.parametrize(
    "transform",
    [
        str.upper,
        str.lower,
        lambda text: text.replace("'", "’"),
        lambda text: text.replace("$ACME", "$ZED"),
        lambda text: f"RT @kim: {text} https://example.com/a",
    ],
)
def test_scores_ignore_case_apostrophes_tickers_and_reposts(model, transform):
    transformed = [transform(text) for text in ALL_TEXTS]
    assert np.array_equal(
        predict_probabilities(model, transformed, "finance"),
        predict_probabilities(model, ALL_TEXTS, "finance"),
    )


def test_scores_ignore_skin_tone_modifiers(model):
    assert np.array_equal(
        predict_probabilities(model, ["👍🏽thanks"]), predict_probabilities(model, ["👍 thanks"])
    )


@pytest.mark.parametrize("domain", ["finance", "general"])
def test_label_is_invariant_to_company_name(model, domain):
    names = ["Apple", "Tesla", "Boeing", "Ryanair", "Subaru", "Kellogg", "NVDA", "GME", "XOM"]
    templates = [
        "{} will hold its annual meeting in June",
        "{} just had its best quarter ever",
        "{} is being sued again after another awful year",
        "Really impressed by what {} showed us",
        "I have lost all faith in {}",
        "{} names a new head of marketing",
        "{} cuts its forecast as demand dries up",
        "Huge growth at {} this year, love to see it",
        "Does anyone know when {} reports?",
        "What a mess {} has become",
    ]
    labels_by_template = [
        predict_labels(model, [template.format(name) for name in names], domain)
        for template in templates
    ]
    is_unchanged = [a == b for row in labels_by_template for a, b in itertools.combinations(row, 2)]
    assert np.mean(is_unchanged) >= 0.97


def test_mask_entities_replaces_only_names():
    text = "McDonald's and coca cola beat NVDA; price Target up, says the CEO. A visa, a Visa card"
    assert mask_entities(text).replace(REPLACEMENT_NAME, "X") == (
        "X and X beat X; price Target up, says the CEO. A visa, a X card"
    )


def test_scores_are_independent_of_batch_and_thread(model):
    texts = [*ALL_TEXTS, "", "🚀", "so slow " * 200] * 2
    expected = np.vstack([predict_probabilities(model, [text]) for text in texts])
    orders = [np.random.default_rng(seed).permutation(len(texts)) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        permuted_outputs = pool.map(
            lambda order: predict_probabilities(model, [texts[row] for row in order]), orders
        )
    for order, actual in zip(orders, permuted_outputs, strict=True):
        assert np.array_equal(actual, expected[order])
    assert expected.sum(axis=1) == pytest.approx(1, abs=1e-6)


def test_long_text_is_not_truncated(model):
    prefix = "We arrived on a Tuesday and took the lift to the third floor. " * 12
    praise = "The room was spotless and everyone was wonderful to us. " * 30
    complaint = "The room was filthy and everyone was rude to us. " * 30
    assert predict_labels(model, [prefix + praise, prefix + complaint]) == ["positive", "negative"]


def test_intensity_classes_are_ordered(model):
    texts = [
        "Absolutely disgusting, the worst thing I have ever bought. I hate it!",
        "The battery is a bit weak.",
        "The shop opens at nine.",
        "The battery is pretty decent.",
        "Absolutely amazing, the best thing I have ever bought. I love it!!",
    ]
    assert model.predict_intensity(pl.Series(texts)).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_expected_severity_increases_with_reproach(model):
    texts = [
        "@shop thanks for the quick delivery!",
        "@shop my discount code is not working, can you help?",
        "@shop you lied to me and took my money. Disgraceful service, this is your fault.",
    ]
    severity = model.predict_severity(pl.Series(texts))
    assert severity.argmax(axis=1)[0] == 0
    assert severity[1:, 0].max() < 0.5
    assert np.diff(severity @ np.arange(5)).min() > 0.5


def test_empty_input_gives_empty_matrix(model):
    assert predict_probabilities(model, []).shape == (0, 3)


def test_unseen_texts_have_no_training_overlap(model):
    assert model.estimate_training_overlap(pl.Series(ALL_TEXTS)) == 0


def test_weights_fit_size_limit_and_load_without_torch():
    assert (
        sum(path.stat().st_size for path in (WEIGHTS_DIRECTORY / "accurate").iterdir())
        <= 35_000_000
    )
    script = (
        "import sys; from ewom_core.sentiment.models.accurate import AccurateModel;"
        "AccurateModel(); sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
