"""Processing posts in batches on disk gives the same results as processing them in memory."""

from polars.testing import assert_frame_equal

from ewom_core import monitor
from ewom_core.analyses.brands import corpus, negative_binomial, net_sentiment, urgency
from ewom_core.data.readers import temporary_storage
from ewom_core.demo.datasets import load_demo


def test_small_batches_change_only_inbox_length(tmp_path, monkeypatch):
    path = tmp_path / "posts.csv"
    load_demo("brands")["posts"].source.drop("ewom_row").tail(3000).sink_csv(path)
    expected = monitor(path, model="fast")
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(corpus, "_TEXT_BATCH_SIZE", 700)
    monkeypatch.setattr(net_sentiment, "_PARTITION_ROW_COUNT", 1700)
    monkeypatch.setattr(negative_binomial, "_BATCH_SIZE", 700)
    monkeypatch.setattr(urgency, "MAX_INBOX_ROW_COUNT", 400)
    actual = monitor(path, model="fast")
    assert actual.verdict == expected.verdict
    assert expected.frames["spikes"].height
    assert expected.frames["inbox"].head(400)["copies"].sum()
    for name, frame in expected.frames.items():
        assert_frame_equal(actual.frames[name], frame.head(400) if name == "inbox" else frame)
    (extra_note,) = set(actual.notes) - set(expected.notes)
    assert "lists the 400 most urgent" in extra_note
