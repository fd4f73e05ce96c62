def test_recommendations_have_reasons_and_weights_reorder_products(dashboard):
    dashboard.open_path("recommender?customer=guest_004")
    assert "guest_004 would most like" in dashboard.verdict
    assert "Good on Service, which matters to them" in dashboard.text
    dashboard.click_element(dashboard.page.get_by_role("tab", name="Rank by your weights"))
    equal_weights_verdict = dashboard.verdict
    dashboard.page.get_by_role("slider", name="Food").focus()
    with dashboard.wait_for_rerun():
        dashboard.page.keyboard.press("End")
    assert "by your weights" in dashboard.verdict
    assert dashboard.verdict.split(" ranks")[0] != equal_weights_verdict.split(" ranks")[0]
