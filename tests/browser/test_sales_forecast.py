def test_planted_effect_is_detected_and_classroom_switch_removes_it(dashboard):
    dashboard.open_path("sales_forecast")
    assert "Review sentiment improves the forecast" in dashboard.verdict
    metrics = dashboard.page.get_by_test_id("stMetricValue").all_inner_texts()
    estimate, planted = (float(value.strip("%")) for value in metrics[2:])
    assert abs(estimate - planted) < 1
    dashboard.click_element("Classroom: make reviews useless")
    assert "No evidence" in dashboard.verdict
