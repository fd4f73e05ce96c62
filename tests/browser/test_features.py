def test_synonym_added_in_editor_changes_text_trace(dashboard):
    dashboard.open_path("feature_engineering?stage=1+Frequency")
    assert "The paper's DAN2 is right on" in dashboard.verdict
    page = dashboard.page
    grid = page.get_by_test_id("stForm").locator(".dvn-scroller")
    grid.scroll_into_view_if_needed()
    # The second column of the first row, which is the group "thanks".
    grid.dblclick(position={"x": grid.bounding_box()["width"] - 60, "y": 52}, delay=80)
    editor = page.locator("#portal textarea")
    editor.fill("thx, merci")
    editor.press("Enter")
    page.wait_for_timeout(400)  # The grid reports an edit after a debounce delay.
    dashboard.click_element("Apply and refit")
    page.get_by_text("Undo my edits").wait_for()

    dashboard.click_element(page.get_by_role("tab", name="Follow a tweet"))
    page.get_by_label("Type a tweet").fill("merci zzzq")
    with dashboard.wait_for_rerun():
        page.keyboard.press("Enter")
    assert "Too rare to be features: zzzq." in dashboard.text
