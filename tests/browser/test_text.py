def open_tab(dashboard, name):
    dashboard.click_element(dashboard.page.get_by_role("tab", name=name))


def submit_text(dashboard, label, text):
    box = dashboard.page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    with dashboard.wait_for_rerun():
        box.press("Enter")


def click_term(dashboard, index):
    """Hover before clicking, because Plotly registers a click only on the hovered point."""
    point = dashboard.page.locator(".st-key-terms .point").nth(index)
    point.hover(force=True)
    dashboard.page.locator(".st-key-terms .hovertext").first.wait_for()
    with dashboard.wait_for_rerun():
        point.click(force=True)


def close_term_dialog(dashboard):
    dashboard.click_element(
        dashboard.page.get_by_role("dialog").get_by_role("button", name="Close")
    )


def test_cell_click_shows_its_calculation(dashboard):
    dashboard.open_path("tf_idf?tf_idf_step=Weights")
    grid = dashboard.page.locator(".st-key-grid-sklearn canvas").first
    grid.scroll_into_view_if_needed()
    with dashboard.wait_for_rerun():
        grid.click(position={"x": grid.bounding_box()["width"] - 20, "y": 88}, force=True)
    calculation = dashboard.page.locator(".st-key-arithmetic").inner_text()
    assert "for “reading”" in calculation
    assert "0.4242" in calculation


def test_term_click_opens_concordance(dashboard):
    dashboard.open_path("tf_idf?tf_idf=Explore&model=fast")
    term = dashboard.verdict.split("”")[0].strip("“")
    for _ in range(2):
        click_term(dashboard, 0)
        dialog = dashboard.page.get_by_role("dialog")
        assert f"“{term}” is in" in dialog.inner_text()
        assert "Their mean sentiment" in dialog.inner_text()
        assert {text.lower() for text in dialog.locator(".context span").all_inner_texts()} == {
            term
        }
        close_term_dialog(dashboard)


def test_vectors_can_be_trained_and_uploaded(dashboard, tmp_path):
    dashboard.open_path("embeddings")
    open_tab(dashboard, "Train Word2Vec")
    dashboard.click_element("Train")
    dashboard.click_element("See its neighbours")
    assert "learned from Demo posts (simulated)" in dashboard.text

    (file := tmp_path / "tiny.txt").write_text("king 1 1 0\nman 0 1 0\nwoman 0 0 1\nqueen 1 0 1\n")
    open_tab(dashboard, "Analogies")
    dashboard.select_option("Word vectors", "Your file")
    dashboard.page.locator("input[type=file]").set_input_files(file)
    dashboard.page.get_by_text("4 words in 3 dimensions").wait_for()
    dashboard.click_element("king − man + woman")
    assert dashboard.verdict.startswith("king − man + woman ≈ queen")
    submit_text(dashboard, "Start from", "emperor")
    assert "“emperor” is not among the 4 words" in dashboard.text
