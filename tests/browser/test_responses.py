def test_classroom_toggle_removes_effect(dashboard):
    dashboard.open_path("response_effect")
    assert "Ratings rose with responding" in dashboard.verdict
    dashboard.click_element("Classroom: make replies useless")
    assert "No evidence" in dashboard.verdict
    naive = dashboard.page.get_by_test_id("stMetricValue").first.inner_text()
    assert float(naive.split()[0]) > 0.3  # The before-and-after estimate is still biased.


def test_paper_tour_verdict_updates_with_target(dashboard):
    dashboard.open_path("response_simulator")
    dashboard.click_element("The paper's tour")
    assert "To average 4.70 stars, answer 88%" in dashboard.verdict
    dashboard.page.get_by_role("slider", name="Target rating").focus()
    with dashboard.wait_for_rerun():
        dashboard.page.keyboard.press("End")
    assert "Replies alone are not enough to average 4.99" in dashboard.verdict
