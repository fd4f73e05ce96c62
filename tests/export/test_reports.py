"""Several results in one file."""

from dataclasses import replace

import openpyxl
import pandas as pd
import polars as pl
import pytest
from plotly.offline import get_plotlyjs

import ewom_core
from ewom_core.data.reader import read_dataset
from ewom_core.display_names import get_display_name
from ewom_core.errors import InvalidInputError
from ewom_core.export.display import format_cell, to_excel_format
from ewom_core.results import Result, Verdict


@pytest.fixture(scope="module")
def results(market):
    posts, prices = market(slope=0.01)
    posts["id"] = range(len(posts))
    credited = replace(read_dataset(pd.concat([posts, posts[:5]])), credit="<Us>")
    return [
        ewom_core.stocks(credited, prices, model="labels"),
        ewom_core.monitor("demo:brands", model="fast"),
    ]


def test_the_page_holds_each_verdict_chart_finding_and_credit(results, tmp_path):
    ewom_core.write_report(results, tmp_path / "report.html", title="Q1 <draft>")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count(get_plotlyjs()) == 1
    page = page.replace(get_plotlyjs(), "")
    assert "<h1>Q1 &lt;draft&gt;</h1>" in page
    assert page.count('class="plotly-graph-div"') == sum(len(result.figures) for result in results)
    _, stocks, brands = page.split("<section")
    assert "Bullish talk predicts higher" in stocks
    brands, data = brands.split("<footer")
    assert "Credit: &lt;Us&gt;." in data
    assert "(5 rows left out)" in data
    assert "What are the top complaints?" in brands.split("<details")[0]
    assert ("Simulated data" in stocks, "Simulated data" in brands) == (False, True)


def test_the_workbook_sums_up_and_then_holds_every_table_whole(results, tmp_path):
    ewom_core.write_report(results, tmp_path / "report.xlsx")
    sheets = pd.read_excel(tmp_path / "report.xlsx", sheet_name=None)
    assert {result.verdict.text for result in results} <= set(sheets["Summary"].iloc[:, 0])
    for number, result in enumerate(results, start=1):
        for name, table in result.tables.items():
            assert len(sheets[f"{number} {get_display_name(name)}"]) == len(table)
    estimates = results[0].tables["coefficients"]["estimate"].tolist()
    assert sheets["1 Coefficients"]["Estimate"].tolist() == pytest.approx(estimates)


def test_the_workbook_keeps_a_formula_in_a_verdict_or_a_table_as_text(tmp_path):
    text = "=1+1" + " " * 80
    result = Result("A/B: it's", Verdict(text), {"rows": pl.DataFrame({"text": [text]})}, {})
    ewom_core.write_report([result], tmp_path / "report.xlsx", title="{=A1}")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert sum(cell.value == text for cell in cells) == 4


@pytest.mark.parametrize(
    ("printf", "text", "excel"),
    [
        ("%+.1f%%", "−1,234.6%", '+#,##0.0"%";-#,##0.0"%";#,##0.0"%"'),
        ("%,.0f", "−1,235", "#,##0"),
    ],
)
def test_a_number_has_one_format_on_the_page_and_in_the_workbook(printf, text, excel):
    assert (format_cell(-1234.56, printf), to_excel_format(printf)) == (text, excel)


def test_another_format_is_refused(results, tmp_path):
    with pytest.raises(InvalidInputError, match=r"End it in \.html, \.xlsx"):
        ewom_core.write_report(results, tmp_path / "report.pdf")
