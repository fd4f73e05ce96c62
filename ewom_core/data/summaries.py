"""The results of the commands ``inspect`` and ``datasets``."""

from dataclasses import asdict

import polars as pl

from ewom_core.data.catalog import CATALOG
from ewom_core.data.dataset import Dataset
from ewom_core.data.sources.saved_datasets import list_saved_datasets
from ewom_core.formatting import format_count, format_list
from ewom_core.results import (
    Result,
    Section,
    Verdict,
    build_default_sections,
    build_terminal_section,
)

_ROLES_SCHEMA = pl.Schema({"role": str, "column": str})
_FINDINGS_SCHEMA = pl.Schema({"code": str, "rows": int, "message": str, "left_out": bool})
_SAVED_SCHEMA = pl.Schema(
    {
        "name": pl.String(),
        "kind": pl.String(),
        "rows": pl.Int64(),
        "saved_at": pl.Datetime("us", "UTC"),
    }
)
_CATALOG_SCHEMA = pl.Schema(
    dict.fromkeys(["name", "about", "licence", "credit", "known_faults"], str)
)


def inspect_dataset(dataset: Dataset) -> Result:
    """Return the tables ``roles`` and ``findings`` of ``dataset``, with its row counts."""
    audit = dataset.audit
    findings = [
        (finding.code, finding.rows, finding.message, finding.left_out)
        for finding in audit.findings
    ]
    options = asdict(dataset.options)
    return Result(
        title="Data audit",
        verdict=_build_audit_verdict(dataset),
        frames={
            "roles": pl.DataFrame(list(dataset.roles.items()), _ROLES_SCHEMA, orient="row"),
            "findings": pl.DataFrame(findings, _FINDINGS_SCHEMA, orient="row"),
        },
        settings={
            "data": dataset.name,
            "kind": dataset.kind,
            "rows_read": audit.rows_read,
            "rows_kept": audit.rows_kept,
            "fingerprint": dataset.fingerprint,
            **{name: value for name, value in options.items() if value not in (None, (), {})},
        },
        layout=_build_audit_sections,
    )


def list_datasets() -> Result:
    """Return the tables ``saved`` and ``catalog``, whose names are valid in place of a file."""
    summaries = list_saved_datasets()
    saved = [
        (f"saved:{summary.name}", summary.kind, summary.row_count, summary.saved_at)
        for summary in summaries
    ]
    catalog = [
        (
            f"catalog:{name}",
            f"{entry.description} {entry.size}.",
            entry.licence,
            entry.credit,
            " ".join(entry.known_faults),
        )
        for name, entry in CATALOG.items()
    ]
    return Result(
        title="Datasets",
        verdict=Verdict(
            f"{format_count(len(saved), 'saved dataset')}, and {len(catalog)} in the catalog."
        ),
        frames={
            "saved": pl.DataFrame(saved, _SAVED_SCHEMA, orient="row"),
            "catalog": pl.DataFrame(catalog, _CATALOG_SCHEMA, orient="row"),
        },
        settings={},
        notes=tuple(summary.error_message for summary in summaries if summary.error_message),
        layout=_build_listing_sections,
    )


def _build_audit_verdict(dataset: Dataset) -> Verdict:
    """Return a verdict with the counts of rows of ``dataset`` read, kept and dropped by cause."""
    audit = dataset.audit
    claim = f"Read {format_count(audit.rows_read, 'row')} of {dataset.kind} from {dataset.name}"
    causes = [
        f"{finding.rows:,} {finding.code.replace('_', ' ')}"
        for finding in audit.findings
        if finding.left_out
    ]
    if not causes:
        return Verdict(f"{claim}, and kept them all.")
    dropped_count = audit.rows_read - audit.rows_kept
    return Verdict(
        claim,
        f"{audit.rows_kept:,} kept and {dropped_count:,} left out ({format_list(causes, 12)}).",
    )


def _build_audit_sections(result: Result) -> list[Section]:
    tables = {"Columns": result.frames["roles"], "Findings": result.frames["findings"]}
    return [*build_default_sections(result), build_terminal_section(tables)]


def _build_listing_sections(result: Result) -> list[Section]:
    tables = {"Saved": result.frames["saved"], "Catalog": result.frames["catalog"]}
    return [*build_default_sections(result), build_terminal_section(tables)]
