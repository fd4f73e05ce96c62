import numpy as np
import polars as pl
import pytest

from ewom_core.analyses.brands.options import parse_keywords
from ewom_core.analyses.brands.themes import assign_keyword_groups, decompose_sentiment_gap
from ewom_core.errors import InvalidInputError


def test_keywords_match_whole_words_and_split_weight_among_groups(create_mentions):
    texts = ["Delayed again", "chocolate", "a LATE  bag", "charging $5 (a.b)", "late and charged"]
    mentions = create_mentions(text=texts, label="neutral")
    groups = parse_keywords(["Time: late, delay", "", "Money=charg*; (a.b)", "late bag"])
    rows = assign_keyword_groups(mentions, groups)
    assert sorted(rows.select("topic", "position", "weight").rows()) == [
        ("Money", 3, 1), ("Money", 4, 0.5), ("Other", 1, 1),
        ("Time", 0, 1), ("Time", 2, 0.5), ("Time", 4, 0.5), ("late bag", 2, 0.5),
    ]  # fmt: skip
    with pytest.raises(InvalidInputError, match="has no words"):
        assign_keyword_groups(mentions, parse_keywords(["Empty: *"]))


@pytest.mark.parametrize(
    ("word", "matching_text", "other_text"),
    [
        ("cancel", "Cancelled!", "cancellara"),
        ("ship", "still shipping", "friendship"),
        ("charge", "charging me", "charger"),
        ("delivery", "late deliveries", "deliver"),
        ("car", "two cars", "my card"),
        ("кот", "мой кот спит", "который день"),
        ("ber", "at BER.", "über"),
        ("退款", "我要退款了", "我要退了"),
    ],
)
def test_keywords_match_inflections_in_any_script(create_mentions, word, matching_text, other_text):
    mentions = create_mentions(text=[matching_text, other_text], label="neutral")
    rows = assign_keyword_groups(mentions, {"Group": (word,)})
    assert rows.sort("position")["topic"].to_list() == ["Group", "Other"]


@pytest.mark.parametrize("seed", range(5))
def test_topic_contributions_sum_to_gap(seed):
    rng = np.random.default_rng(seed)
    brand_rows, competitor_rows = (
        pl.DataFrame(
            {"topic": rng.choice(list(topics), 60), "tone": rng.integers(-1, 2, 60), "weight": 1.0}
        )
        for topics in ("abc", "bcde")
    )
    total = decompose_sentiment_gap(brand_rows, competitor_rows)["contribution"].sum()
    assert total == pytest.approx(brand_rows["tone"].mean() - competitor_rows["tone"].mean())


def test_equal_topic_shares_give_zero_mix_component():
    rows = pl.DataFrame({"topic": list("aabb"), "tone": [-1, -1, 1, 0], "weight": 1.0})
    drivers = decompose_sentiment_gap(rows, rows.with_columns(tone=pl.Series([1, 0, 1, 0])))
    assert drivers.select("topic", "from_tone", "from_mix").rows() == [("a", -0.75, 0), ("b", 0, 0)]


@pytest.mark.parametrize(
    ("late_count", "expected"),
    [(29, "No topics to rank: only “food”"), (30, "The worst topic is “late”, of the 2 with")],
)
def test_worst_topic_requires_two_eligible_topics(create_analysis, late_count, expected):
    columns = {
        "text": ["food"] * 40 + ["late"] * late_count,
        "label": ["positive"] * 40 + ["negative"] * late_count,
    }
    analysis = create_analysis(columns, keywords=parse_keywords(["food", "late"]))
    assert analysis.describe_topics().text.startswith(expected)
