import pandas as pd


def test_map_renders_offline_and_url_sets_keyword_groups(dashboard):
    dashboard.open_path("monitor?model=fast&monitor_view=Places&keywords=Money:refund,charged")
    assert "Nibblo trails" in dashboard.verdict
    assert "Texas" in dashboard.text
    dashboard.page.locator(".st-key-chart-places path.js-fill").nth(12).wait_for(state="attached")
    dashboard.click_element(dashboard.page.get_by_role("tab", name="Topics"))
    assert "only “Money” has 30 posts" in dashboard.text
    with dashboard.page.expect_download() as download:
        dashboard.page.get_by_role("button", name="Excel").click()
    assert set(pd.read_excel(download.value.path(), "1 Topics")["Topic"]) == {"Money", "Other"}


def test_resolved_post_moves_to_resolved_tab(dashboard):
    dashboard.open_path("inbox?model=fast")
    first_card = dashboard.page.get_by_test_id("stMain").get_by_test_id("stText").first
    post = first_card.inner_text()
    dashboard.click_element(dashboard.page.get_by_role("button", name="Tick off").first)
    assert first_card.inner_text() != post
    dashboard.click_element(dashboard.page.get_by_role("tab", name="Ticked off"))
    assert post in dashboard.text
