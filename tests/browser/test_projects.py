"""A project, saved in one visit and opened in another."""

import pandas as pd


def test_a_reopened_project_gives_the_same_numbers_and_notices_new_data(
    dashboard, market, tmp_path
):
    posts, prices = market(slope=0.01)
    files = [tmp_path / "posts.csv", tmp_path / "prices.csv"]
    for table, file in zip((posts, prices), files, strict=True):
        table.to_csv(file, index=False)
    dashboard.open_path("data")
    dashboard.upload_files(files)
    dashboard.navigate_to("Pulse")
    dashboard.select_option("Sentiment model", "labels")
    dashboard.navigate_to("Regression")
    assert "model=labels" in dashboard.page.url
    dashboard.click_element("Stock and month")
    dashboard.click_element("Trading volume")
    verdict, cells = dashboard.verdict, dashboard.regression_table
    assert verdict.startswith("Bullish talk predicts higher")
    dashboard.click_element(dashboard.page.get_by_role("button", name="Project"))
    project = dashboard.download_file("Save project")
    assert b"is about $ACME" not in project.read_bytes()

    def reopen_project():
        dashboard.open_path("regression?signal=Mean+probability")
        dashboard.open_project(project)
        dashboard.page.get_by_text("Load posts.csv (posts) and prices.csv (prices)").wait_for()
        dashboard.page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(files)

    reopen_project()
    dashboard.page.get_by_text("Its verdict is the same as when it was saved").wait_for()
    assert (dashboard.verdict, dashboard.regression_table) == (verdict, cells)
    assert "has changed" not in dashboard.text

    pd.read_csv(files[0]).head(600).to_csv(files[0], index=False)
    reopen_project()
    dashboard.page.get_by_text("The result differs from the project's").wait_for()
    assert f"{len(posts):,} rows then and 600 now" in dashboard.text
