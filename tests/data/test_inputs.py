import polars as pl
import pytest

from ewom_core import Filters, stocks
from ewom_core.data.dataset import ReadOptions
from ewom_core.data.reader import read_dataset
from ewom_core.workspace.inputs import DatasetSpec, load_matched_datasets, match_dataset_subjects

POSTS = pl.DataFrame(
    {"id": ["70000001"] * 2 + ["70000002"], "text": ["ACME is up"] * 2 + ["RT @a: $BOLT fell"]}
)


@pytest.mark.parametrize(
    ("choice", "code", "rows"),
    [({"restore": ("duplicates",)}, "duplicates", 3), ({"leave_out": ("reposts",)}, "reposts", 1)],
)
def test_fix_reverts_option_stored_in_dataset(choice, code, rows):
    spec, row_counts = DatasetSpec(read_dataset(POSTS, options=ReadOptions(**choice))), []
    for _ in range(4):
        audit = spec.load_dataset().audit
        row_counts.append(audit.rows_kept)
        fix = next(finding for finding in audit.findings if finding.code == code).fixes[0]
        spec = spec.with_options(**fix.changes)
    assert row_counts == [rows, 2, rows, 2]


def test_new_codes_are_merged_with_stored_codes():
    saved = read_dataset(POSTS, options=ReadOptions(leave_out=("reposts",)))
    assert (
        DatasetSpec(saved, ReadOptions(leave_out=("garbled",))).load_dataset().audit.rows_kept == 1
    )


@pytest.mark.parametrize("posts", [POSTS, POSTS.with_columns(company=pl.lit("Acme"))])
def test_single_read_assigns_same_subjects_as_two_reads(posts):
    prices = pl.DataFrame({"date": "2024-03-05", "ticker": ["ACME", "BOLT"], "close": 5.0})
    specs = {"posts": DatasetSpec(posts), "prices": DatasetSpec(prices)}
    twice = match_dataset_subjects(
        specs, {kind: spec.load_dataset(kind) for kind, spec in specs.items()}
    )
    once = load_matched_datasets(specs)
    assert once["posts"].fingerprint == twice["posts"].fingerprint
    assert once["posts"].rows.collect().equals(twice["posts"].rows.collect())


def test_selected_stock_may_have_no_posts_in_date_range(market):
    posts, prices = market()
    posts = posts[(posts["ticker"] != "BOLT") | (posts["time"] < "2022-02-01")]
    filters = Filters(subjects=("ACME", "BOLT"), start="2022-02-10")
    result = stocks(posts, prices, model="labels", filters=filters)
    assert result.tables["bullishness"]["subject"].tolist() == ["ACME"]
    assert result.settings["subjects"] == ["ACME", "BOLT"]
