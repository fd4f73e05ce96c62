import re


def test_demo_shows_campaign_and_scores_draft(dashboard):
    dashboard.open_path("helpfulness?helpful_view=Credibility")
    assert "Helpfulness can be predicted" in dashboard.verdict
    metrics = dashboard.page.get_by_test_id("stMetricValue").all_inner_texts()
    assert metrics == ["20 of 58", "3.17 stars", "2.21 stars"]

    def read_draft_score():
        return float(re.search(r"The draft scores ([\d.]+)%", dashboard.text)[1])

    dashboard.click_element("Score a draft")
    example_score = read_draft_score()
    dashboard.page.get_by_role("textbox", name="Your draft").fill("The cast is superb.")
    with dashboard.wait_for_rerun():
        dashboard.page.keyboard.press("Control+Enter")
    assert read_draft_score() < example_score - 5
