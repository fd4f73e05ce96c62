"""Collection of a history from a feed that returns only its latest posts."""

from collections.abc import Sequence

import polars as pl

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.feeds import (
    FeedName,
    build_coverage_finding,
    compute_date_coverage,
    fetch_feed,
)
from ewom_core.data.sources.saved_datasets import (
    get_saved_dataset_path,
    load_saved_dataset,
    lock_saved_datasets,
    save_dataset,
)
from ewom_core.data.sources.services import SERVICE_FINDING_CODES, add_findings
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.progress import Progress
from ewom_core.results import (
    Result,
    Section,
    Verdict,
    build_default_sections,
    build_terminal_section,
)

_POST_KEY_COLUMNS = ("id", "subject")


def collect(
    feed: FeedName,
    queries: Sequence[str],
    *,
    into: str,
    limit: int = 200,
    country: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Append the newest posts of ``feed`` to the saved dataset ``into``, creating it if needed.

    ``queries``, ``limit`` and ``country`` are as for ``fetch_feed``. A post that is already saved,
    by id and subject, is not updated, and the dataset's read options are preserved. Returns the
    table ``coverage``, with each subject's post counts and dates. Raises ``ServiceError`` if no
    post arrives, and ``InvalidInputError`` if ``into`` holds other data.
    """
    path = get_saved_dataset_path(into)
    fetched = fetch_feed(feed, queries, limit=limit, country=country, progress=progress)
    cells = fetched.source.drop(ROW_INDEX_COLUMN).collect()
    with lock_saved_datasets():
        existing = load_saved_dataset(into) if path.exists() else None
        saved_cells = _read_compatible_source(cells, existing, into) if existing else cells.clear()
        new_cells = cells.join(saved_cells, on=_POST_KEY_COLUMNS, how="anti", maintain_order="left")
        if existing and new_cells.is_empty():
            history = existing
        else:
            options = (existing or fetched).options
            history = read_dataset(
                pl.concat([saved_cells, new_cells]), kind="posts", options=options, name=into
            )
            history = add_findings(history, [build_coverage_finding(history)])
            save_dataset(history, into, replace=True)

    notes = [
        finding.message
        for finding in fetched.audit.findings
        if finding.code in SERVICE_FINDING_CODES - {"dates_covered"}
    ]
    overlapping_subjects = cells.join(saved_cells, on=_POST_KEY_COLUMNS, how="semi")["subject"]
    if subjects_with_gaps := sorted(
        set(saved_cells["subject"]) & set(new_cells["subject"]) - set(overlapping_subjects)
    ):
        notes.append(
            f"The new posts for {format_list(subjects_with_gaps)} do not reach back to those "
            "already saved, so some in between may be missing. Collect more often, or raise the "
            "limit."
        )
    coverage = compute_date_coverage(history)
    added_counts = (
        history.rows.filter(pl.col(ROW_INDEX_COLUMN) >= saved_cells.height)
        .group_by("subject")
        .len("added")
    )
    coverage = coverage.join(
        added_counts.collect(), on="subject", how="left", maintain_order="left"
    )
    first, last = coverage.select(pl.col("first").min(), pl.col("last").max()).row(0)
    verdict = (
        f'Added {format_count(int(coverage["added"].sum()), "post")} to "{into}", which now holds '
        f"{history.audit.rows_kept:,} from {first} to {last}."
    )
    return Result(
        title="Collected posts",
        verdict=Verdict(verdict),
        frames={"coverage": coverage.with_columns(pl.col("added").fill_null(0))},
        settings={
            "feed": feed,
            "queries": list(queries),
            "into": into,
            "limit": limit,
            "country": country,
            "fingerprint": history.fingerprint,
        },
        notes=tuple(notes),
        layout=_build_sections,
    )


def _build_sections(result: Result) -> list[Section]:
    tables = {"Dates covered": result.frames["coverage"]}
    return [*build_default_sections(result), build_terminal_section(tables)]


def _read_compatible_source(fetched: pl.DataFrame, saved: Dataset, name: str) -> pl.DataFrame:
    """Return the source cells of ``saved``, which must be real, with the schema of ``fetched``."""
    cells = saved.source.drop(ROW_INDEX_COLUMN).collect()
    if cells.schema != fetched.schema or saved.simulated:
        raise InvalidInputError(
            f"`into` must name a new dataset, or one from the same feed: {name!r} was not "
            "collected from this feed.",
            parameter="into",
        )
    return cells
