"""An analyst tests the bearish signal, pins three specifications, and exports a report."""

import pandas as pd

import ewom_core


def get_verdicts(dashboard):
    return dashboard.page.locator("[class*=st-key-verdict]").all_inner_texts()


def add_pin_for_horizon(dashboard, sessions):
    dashboard.page.get_by_label("Sessions ahead", exact=True).fill(str(sessions))
    with dashboard.wait_for_rerun():
        dashboard.page.keyboard.press("Enter")
    dashboard.click_element("Pin this variant")


def test_bearish_signal_from_upload_to_report_across_two_sessions(dashboard, market, tmp_path):
    files = [tmp_path / "tweets.csv", tmp_path / "prices.csv"]
    for table, file in zip(market(slope=0.02, sessions=200), files, strict=True):
        table.to_csv(file, index=False)
    page = dashboard.page
    dashboard.open_path("data")
    dashboard.upload_files(files)
    dashboard.navigate_to("Regression")
    dashboard.select_option("Sentiment model", "labels")
    with dashboard.wait_for_rerun():
        fields = page.locator(".st-key-dates").get_by_role("spinbutton").all()
        for field, digits in zip(fields, ("2022", "02", "01", "2022", "09", "30"), strict=True):
            field.press_sequentially(digits)
        page.get_by_role("heading", level=1).click()
    page.wait_for_url("**dates=2022-02-01&dates=2022-09-30*")
    page.get_by_role("button", name="Test bearish talk alone").click()
    page.get_by_role("tab", name="How this works").wait_for()
    assert dashboard.verdict.startswith("Bearish talk predicts lower returns")
    dashboard.click_element("Pin this variant")
    add_pin_for_horizon(dashboard, 2)
    add_pin_for_horizon(dashboard, 10)
    dashboard.click_element(page.get_by_role("tab", name="Compare"))
    expected_verdicts = get_verdicts(dashboard)
    assert "Bonferroni-adjusted for 3 variants" in expected_verdicts[-1]

    dashboard.navigate_to("Regression")
    dashboard.click_element("Trading volume")
    regression = dashboard.verdict
    filters = ewom_core.Filters(start="2022-02-01", end="2022-09-30")
    expected = ewom_core.stocks(
        *files, model="labels", filters=filters, controls=["return", "posts"]
    )
    assert regression == expected.verdict.text
    dashboard.click_element(page.get_by_role("button", name="Project"))
    project = dashboard.download_file("Save project")

    dashboard.open_path()
    dashboard.open_project(project)
    page.get_by_text("The project is waiting for its data").wait_for()
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(files)
    page.get_by_text("Its verdict is the same as when it was saved").wait_for()
    dashboard.add_to_report()
    dashboard.navigate_to("What if")
    assert get_verdicts(dashboard) == expected_verdicts
    dashboard.add_to_report()

    report, workbook = dashboard.download_report(tmp_path)
    summary = report.locator("nav").inner_text()
    assert regression in summary
    assert "Does bearish talk predict returns?\nBearish talk predicts lower returns" in summary
    horizons = report.get_by_role("row", name="Ahead").first.locator("td").all_inner_texts()
    assert horizons == ["Ahead", "1 session", "2 sessions", "10 sessions"]
    assert report.get_by_text("Pin 3: 10 sessions").is_visible()
    assert "Start: 2022-02-01" in report.inner_text("body")
    assert "_" not in report.inner_text("body")
    pins = pd.read_excel(workbook, "2 Pinned variants", index_col=0)
    assert pins.loc["Effect", "Pin 1"].startswith("−")
