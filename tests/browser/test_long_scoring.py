import polars as pl

from ewom_core.demo.datasets import load_demo


def test_a_long_scoring_says_how_long_and_can_be_stopped_or_swapped(dashboard, tmp_path):
    page = dashboard.page
    dashboard.open_path("data")
    # Numbered, so that every text is distinct and none is in the shipped score cache.
    posts = load_demo("brands")["posts"].rows.select("time", "subject", "text").collect()
    posts = posts.sample(30_000, with_replacement=True, seed=0).with_columns(
        text=pl.format("{} Order {}, refund please.", "text", pl.int_range(pl.len()))
    )
    posts.write_csv(tmp_path / "posts.csv")
    dashboard.upload_files([tmp_path / "posts.csv"])
    page.get_by_role("link", name="Open Monitor").click()
    page.get_by_text("Scoring 30,000 posts with accurate: about").wait_for()

    stop = page.locator("[class*=st-key-Stop-] button")
    dashboard.click_element(stop)
    assert "Scoring 30,000 posts with accurate is stopped" in dashboard.text
    page.get_by_role("button", name="Go on").click()
    stop.wait_for()

    dashboard.click_element("Use the fast model instead")
    assert "Net sentiment" in dashboard.text
    assert page.get_by_role("combobox", name="Sentiment model").input_value() == "fast"

    dashboard.navigate_to("TF-IDF")
    dashboard.select_option("Sentiment model", "accurate")
    term = page.get_by_role("textbox", name="A term to read in context")
    term.fill("refund")
    term.press("Enter")
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Use the fast model instead").click()
    dialog.get_by_text("Their mean sentiment").wait_for()
    assert page.locator(".st-key-model input").input_value() == "fast"
