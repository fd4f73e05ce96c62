import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import ewom_core as ewom
from ewom_core.analyses.stocks.regression_tables import build_regression_table, format_latex_table


def write_files(directory, posts, prices):
    """The two tables under the lecture's own headings."""
    posts = posts.rename(columns={"time": "Date", "text": "Tweet", "ticker": "Stock Name"})
    prices = prices.rename(columns={"close": "Adj Close", "ticker": "Stock Name"})
    posts.drop(columns="label").to_csv(directory / "tweets.csv.gz", index=False)
    prices.to_excel(directory / "prices.xlsx", index=False)
    return [directory / "tweets.csv.gz", directory / "prices.xlsx"]


@pytest.fixture
def market_with_texts(market):
    posts, prices = market(slope=0.008)
    words = {
        "positive": "is soaring, great results",
        "negative": "is crashing, awful results",
        "neutral": "reports on Tuesday",
    }
    return posts.assign(text="$" + posts["ticker"] + " " + posts["label"].map(words)), prices


def test_uploaded_files_give_the_regression_table_of_the_api(
    dashboard, market_with_texts, tmp_path
):
    files = write_files(tmp_path, *market_with_texts)
    dashboard.open_path()
    dashboard.page.locator(".js-plotly-plot").wait_for()
    dashboard.navigate_to("Data")
    dashboard.upload_files(files)
    dashboard.navigate_to("Regression")

    result = ewom.stocks(*files)
    assert result.verdict.effect == "positive"
    assert dashboard.verdict == result.verdict.text
    assert dashboard.regression_table[1:] == build_regression_table(result).to_numpy().tolist()
    assert "ewom stocks tweets.csv.gz --prices prices.xlsx" in dashboard.text
    assert dashboard.download_file("LaTeX").read_text() == format_latex_table(result)
    estimates = pd.read_csv(dashboard.download_file("CSV"))["estimate"]
    assert estimates.tolist() == pytest.approx(result.tables["coefficients"]["estimate"].tolist())

    dashboard.click_element("Trading volume")
    assert dashboard.verdict == ewom.stocks(*files, controls=["return", "posts"]).verdict.text


def test_a_shared_link_opens_the_demo_with_its_choices_which_follow_to_other_pages(dashboard):
    stocks = (
        ewom.stocks("demo:stocks", model="labels").tables["bullishness"]["subject"][:2].tolist()
    )
    dashboard.open_path(f"regression?model=labels&subjects={stocks[0]}&subjects={stocks[1]}")
    expected = ewom.stocks("demo:stocks", model="labels", filters=ewom.Filters(tuple(stocks)))
    assert dashboard.verdict == expected.verdict.text
    assert "Simulated data" in dashboard.text
    assert "planted in this simulation" in dashboard.text
    dashboard.navigate_to("Data")
    dashboard.navigate_to("Pulse")
    assert dashboard.verdict.startswith("Of 2 stocks")


def test_clicking_a_day_shows_its_posts(dashboard):
    dashboard.open_path("pulse?model=labels")
    chart = dashboard.page.locator(".js-plotly-plot").nth(2)
    chart.scroll_into_view_if_needed()
    bar = chart.locator(".barlayer").last.locator(".point path").nth(40).bounding_box()
    dashboard.page.mouse.move(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] - 2)
    chart.locator(".hovertext").first.wait_for()
    with dashboard.wait_for_rerun():
        dashboard.page.mouse.down()
        dashboard.page.mouse.up()

    posts, stock, day = re.search(
        r"(\d+) posts? on (\w+) for the session of (.+)", dashboard.text
    ).groups()
    panel = ewom.stocks("demo:stocks", model="labels").tables["panel"]
    row = panel[panel["subject"] == stock].iloc[40]
    assert (int(posts), pd.Timestamp(day)) == (row["posts"], row["session"])


def test_markup_in_a_file_stays_text(dashboard, market_with_texts, tmp_path):
    image = "![](http://127.0.0.1:9/A.PNG)"
    names = {"ACME": "<B>X</B>", "BOLT": "$A/$B", "CRUX": image.upper()}
    posts, prices = (table.replace({"ticker": names}) for table in market_with_texts)
    posts = posts.assign(text="=1+1 &lt;b&gt;" + posts["text"].str[6:], **{image: posts.index % 2})
    files = write_files(tmp_path, posts, prices)
    files[0] = files[0].rename(tmp_path / "$a$ **b** :red[c].csv.gz")
    dashboard.open_path("data")
    dashboard.page.locator("input[type=file]").set_input_files(files)
    dashboard.page.get_by_text("Open Pulse").wait_for()
    assert (
        pd.read_csv(dashboard.download_file("Tidy table"))["text"].str.startswith("'=1+1 <b>").all()
    )

    for title in ("Regression", "Pulse"):
        dashboard.navigate_to(title)
        assert files[0].name in dashboard.text
        assert dashboard.page.get_by_test_id("stMain").locator("img, .katex:visible").count() == 0
    assert any(name in dashboard.verdict for name in names.values())
    ranking = dashboard.page.locator(".js-plotly-plot").first
    assert sorted(ranking.locator(".ytick").all_text_contents()) == sorted(names.values())
    row = ranking.locator(".ytick").filter(has_text="<B>X</B>").bounding_box()["y"]
    points = ranking.locator(".scatterlayer .point").all()
    min(points, key=lambda point: abs(point.bounding_box()["y"] - row)).hover(force=True)
    expect(ranking.locator(".hovertext")).to_contain_text("<B>X</B>: ")
