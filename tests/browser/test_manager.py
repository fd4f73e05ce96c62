"""A review manager finds the top complaints, what to answer, and what 0.2 stars would take."""

import re

import numpy as np
import pandas as pd
import pytest

SHARE_BY_COMPLAINT = {
    "refund subscription charged billing invoice renewal": 0.6,
    "login password account locked reset email": 0.25,
    "crash freeze screen update battery loading": 0.15,
}
REVIEW_COUNT, REVIEWS_PER_DAY = 600, 5


@pytest.fixture
def review_export(tmp_path):
    """A Google Play scraper's columns. Two reviews in five are negative, and none is answered."""
    rng = np.random.default_rng(0)
    is_negative = rng.random(REVIEW_COUNT) < 0.4
    themes = rng.choice(list(SHARE_BY_COMPLAINT), REVIEW_COUNT, p=list(SHARE_BY_COMPLAINT.values()))
    texts = [
        f"Terrible, awful: {' '.join(rng.choice(theme.split(), 4, replace=False))}, case {number}"
        if is_complaint
        else f"Great, I love it, day {number}"
        for number, (is_complaint, theme) in enumerate(zip(is_negative, themes, strict=True))
    ]
    days = np.sort(rng.uniform(0, REVIEW_COUNT / REVIEWS_PER_DAY, REVIEW_COUNT))
    table = pd.DataFrame(
        {
            "reviewId": [f"r{number}" for number in range(REVIEW_COUNT)],
            "content": texts,
            "score": np.where(
                is_negative, rng.integers(1, 3, REVIEW_COUNT), rng.integers(4, 6, REVIEW_COUNT)
            ),
            "at": (pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D")).round("s"),
            "replyContent": None,
        }
    )
    table[::-1].to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv", table[is_negative]


def test_report_includes_complaints_inbox_and_reply_gain(dashboard, review_export, tmp_path):
    path, negative_reviews = review_export
    page = dashboard.page
    dashboard.open_path("monitor?model=fast&keywords=Money:+refund,+charged,+billing")
    dashboard.navigate_to("Data")
    dashboard.upload_files([path])
    dashboard.navigate_to("Monitor")
    share = negative_reviews["content"].str.contains("refund|charged|billing").mean()
    finding = (
        f"The top complaint is “Money”: {share:.0%} of {len(negative_reviews)} negative posts."
    )
    assert finding in dashboard.text
    dashboard.add_to_report()

    dashboard.navigate_to("Inbox")
    assert dashboard.verdict.startswith(f"{len(negative_reviews)} negative posts")
    first_post = re.search(r"Terrible, awful: .*", dashboard.text)[0]
    assert first_post in negative_reviews["content"].tail(10).tolist()
    dashboard.add_to_report()

    with dashboard.wait_for_rerun():
        page.go_back()
    assert finding in dashboard.text

    dashboard.navigate_to("Response simulator")
    assert "0.3 stars is out of reach" in dashboard.text
    with dashboard.wait_for_rerun():
        page.get_by_role("slider", name="Stars gained per reply").press("End")
    # A gain of 0.2 stars, at 4 a reply, takes a reply to one review in twenty.
    weekly_replies = float(
        re.search(r"0\.2 stars takes ([\d.]+) replies a week", dashboard.text)[1]
    )
    assert weekly_replies == pytest.approx(7 * REVIEWS_PER_DAY * 0.2 / 4, abs=0.06)
    dashboard.add_to_report()

    report, workbook = dashboard.download_report(tmp_path)
    summary = report.locator("nav").inner_text()
    answers = " ".join(pd.read_excel(workbook, "Summary").iloc[:, 0].dropna())
    for answer in (
        finding,
        f"The first: “{first_post}”",
        f"0.2 stars takes {weekly_replies} replies a week",
    ):
        assert answer in summary
        assert answer in answers
    assert "_" not in report.inner_text("body")
