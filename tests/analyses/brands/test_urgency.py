import numpy as np
import pytest

from ewom_core.analyses.brands.options import InboxOptions, UrgencyWeights
from ewom_core.analyses.brands.urgency import build_inbox_table, rank_inbox
from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.models.base import SentimentModel


class StubDetailModel(SentimentModel):
    """Scores a text with "awful" as very negative blame, and any other as positive."""

    name = version = "stub-details"

    def __init__(self):
        self.scored_text_count = 0

    def predict_probabilities(self, texts, domain):
        raise AssertionError("`predict_with_details` must also provide the probabilities.")

    def predict_with_details(self, texts, domain):
        self.scored_text_count += len(texts)
        negative_row = [1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1]
        positive_row = [0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0]
        rows = [negative_row if "awful" in text else positive_row for text in texts]
        return np.array(rows, np.float32)


def build_table(mentions, **weights):
    pending, _ = rank_inbox(mentions, InboxOptions(unanswered=False), UrgencyWeights(**weights), ())
    return build_inbox_table(mentions, pending)


def test_urgency_matches_hand_calculation_and_is_scored_once(create_mentions):
    model = StubDetailModel()
    columns = {
        "text": ["awful, and old", "lovely, new and famous", "awful, and new"],
        "time": ["2024-05-01T12:00Z", "2024-05-04T12:00Z", "2024-05-04T12:00Z"],
        "followers": [1000, 1_000_000, 0],
    }
    table = build_table(create_mentions(model, **columns))
    # (2 + 4 + 2 * reach + 2 * recency) / 10, where 1,000 followers and three days each give 0.5.
    assert dict(table.select("row", "urgency").rows()) == pytest.approx(
        {1: 0.8, 2: 0, 3: 0.8}, abs=1e-3
    )
    assert table.filter(row=1)["reasons"].item() == "Very negative, Blames, 1k followers"
    cached_mentions = create_mentions(model, **columns)
    assert model.scored_text_count == 3
    assert build_table(cached_mentions, reach=9)["row"][0] == 1
    assert build_table(cached_mentions, recency=9)["row"][0] == 3


def test_near_duplicates_group_under_most_urgent_post_of_same_brand(create_mentions):
    text = "my parcel was left out in the rain again"
    mentions = create_mentions(
        text=[text, f"RT @a: {text} 😡", text, "bad app", "bad app"],
        brand=["A", "A", "B", "A", "A"],
        followers=[5, 9000, 5, 5, 5],
        label="negative",
    )
    assert build_table(mentions).select("row", "copies").rows() == [(2, 1), (3, 0), (4, 0), (5, 0)]
    options = InboxOptions(brand="A", search="PARCEL")
    pending, resolved = rank_inbox(mentions, options, UrgencyWeights(), {1})
    assert (pending["ewom_row"].to_list(), resolved["ewom_row"].to_list()) == ([0], [1])


@pytest.mark.parametrize("weights", [{"reach": -1}, {"half-life": 0}, {"reach": np.nan}, {"x": 1}])
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(InvalidInputError):
        UrgencyWeights.from_mapping(weights)


def test_different_numbers_negations_or_sentiment_prevent_grouping(create_mentions):
    order = "my order {} never arrived and nobody answers the phone, I want a refund"
    advice = "I would {}recommend this {} hotel to my friends and all of my family"
    texts = [
        order.format(48211),
        order.format(90377),
        f"RT @a1: {order.format(48211)} http://t.co/7",
    ]
    texts += [advice.format(*words) for words in (("", "fine"), ("never ", "fine"), ("", "vile"))]
    labels = ["negative"] * 3 + ["positive", "positive", "negative"]
    copies = dict(
        build_table(create_mentions(text=texts, label=labels)).select("row", "copies").rows()
    )
    assert copies == {1: 1, 2: 0, 4: 0, 5: 0, 6: 0}


@pytest.mark.parametrize(
    "replies",
    [
        {"reply_text": ["Sorry, we will fix it", "No reply", "-", None]},
        {"replied": ["yes", "no", "no", None]},
    ],
)
def test_placeholder_replies_count_as_unanswered(create_mentions, replies):
    mentions = create_mentions(label=["negative"] * 4, **replies)
    pending, _ = rank_inbox(mentions, InboxOptions(group_duplicates=False), UrgencyWeights(), ())
    assert pending["position"].to_list() == [1, 2, 3]
