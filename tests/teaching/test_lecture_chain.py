import numpy as np
import pytest

import ewom_core
from ewom_core.data.reader import read_dataset
from ewom_core.teaching import lecture_chain
from ewom_core.text.vectors import WordVectors

WORD_BY_LABEL = {"negative": "awful", "neutral": "plain", "positive": "splendid"}


def test_words_are_converted_to_bilstm_tokens():
    words = ["don't", "dont", "$aapl", "#gold", "s&p", "2020"]
    converted = lecture_chain.convert_to_bilstm_vocabulary(
        WordVectors(words, np.arange(6, dtype=np.float32)[:, None])
    )
    assert dict(zip(converted.words, converted.vectors[:, 0], strict=True)) == {
        "dont": 0, "$ticker": 2, "gold": 3, "0000": 5,
    }  # fmt: skip


def test_chain_recovers_planted_effect_on_held_out_posts(market):
    table, prices = market(sessions=90, slope=0.02)
    # Letters, because texts that differ only in their digits count as duplicates.
    suffixes = table.index.astype(str).str.translate(str.maketrans("0123456789", "abcdefghij"))
    table["text"] = table["label"].map(WORD_BY_LABEL) + " post" + suffixes
    posts, prices = read_dataset(table), read_dataset(prices)
    labeled_texts = lecture_chain.sample_post_labels(posts).head(150)
    unlabeled_posts, excluded_count = lecture_chain.exclude_labeled_posts(posts, labeled_texts)
    assert excluded_count == 150
    assert not unlabeled_posts.rows.collect()["text"].is_in(labeled_texts["text"].implode()).any()

    vectors = WordVectors(list(WORD_BY_LABEL.values()), 3 * np.eye(3, dtype=np.float32))
    model = lecture_chain.ChainTraining(labeled_texts, vectors).train_bilstm().model
    actual = lecture_chain.run_stock_regressions(model, unlabeled_posts, prices)
    expected = ewom_core.stocks(unlabeled_posts, prices, model="labels")
    result = lecture_chain.compare_model_regressions({"bilstm": actual, "labels": expected})
    slopes = result.frames["slopes"].filter(model="next_session")["estimate"]
    assert actual.verdict.effect == "positive"
    assert slopes[0] == pytest.approx(slopes[1])
    assert "correlate at 1.00" in result.verdict.text
