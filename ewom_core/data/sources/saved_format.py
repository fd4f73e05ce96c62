"""The file format of a saved dataset: one zip of Parquet tables and a JSON manifest.

The tidy table and its audit are stored beside the source table, so that a dataset opens as it
was saved even if a later reader would interpret the source differently. The field names of the
structs below are the manifest's keys: changing one needs a new ``FORMAT_VERSION``.
"""

import io
import json
import os
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ewom_core.data.dataset import Audit, Dataset, DatasetKind, Finding, ReadOptions, SuggestedFix
from ewom_core.errors import InvalidInputError

FORMAT_VERSION = 1
CORRUPT_ARCHIVE_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    msgspec.ValidationError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
)

_MANIFEST_FILE_NAME = "manifest.json"


class _StoredDataset(msgspec.Struct):
    name: str
    kind: DatasetKind
    roles: dict[str, str]
    fingerprint: str
    simulated: bool
    unmapped_labels: tuple[str, ...]
    credit: str = ""


class _StoredReadOptions(msgspec.Struct):
    """Its keys are the public keywords of ``ReadOptions``."""

    columns: dict[str, str | None]
    labels: dict[str, str]
    time_zone: str | None
    day_first: bool | None
    decimal_comma: bool | None
    sheet: str | None
    rating_scale: tuple[int | float, int | float] | None  # A fingerprint tells 5 from 5.0.
    names: dict[str, tuple[str, ...] | str]
    rename: dict[str, str]
    restore: tuple[str, ...]
    leave_out: tuple[str, ...]


class _StoredFix(msgspec.Struct):
    label: str
    changes: dict[str, Any]


class _StoredFinding(msgspec.Struct):
    code: str
    rows: int
    message: str
    left_out: bool
    affects_results: bool
    remedies: list[_StoredFix]


class _StoredAudit(msgspec.Struct):
    rows_read: int
    rows_kept: int
    findings: list[_StoredFinding]


class DatasetManifest(msgspec.Struct):
    """Everything about a saved dataset except its tables. ``name`` is the name it is saved as."""

    version: int
    name: str
    saved_at: datetime
    dataset: _StoredDataset
    options: _StoredReadOptions
    audit: _StoredAudit


def write_archive(dataset: Dataset, name: str, path: Path) -> None:
    """Write ``dataset`` to ``path`` as ``name``, leaving intermediate files in its directory."""
    tables = {"rows": dataset.rows, "source": dataset.source}
    for index, finding in enumerate(dataset.audit.findings):
        if finding.examples is not None:
            tables[f"examples-{index}"] = finding.examples.lazy()
    manifest = msgspec.to_builtins(_build_manifest(dataset, name), enc_hook=dict)
    with path.open("wb") as stream:
        with zipfile.ZipFile(stream, "w") as archive:
            # msgspec's encoder rejects lone surrogates, which a name may contain.
            archive.writestr(_MANIFEST_FILE_NAME, json.dumps(manifest, indent=1))
            for member, table in tables.items():
                table_path = path.with_name(f"{member}.parquet")
                table.sink_parquet(table_path)
                archive.write(table_path, table_path.name)
        # This file may be about to replace the only copy of a collected history.
        stream.flush()
        os.fsync(stream.fileno())


def read_manifest(archive: zipfile.ZipFile) -> DatasetManifest:
    """Return the validated manifest of ``archive``.

    Raises ``InvalidInputError`` for a later version, and ``CORRUPT_ARCHIVE_ERRORS`` for damage.
    """
    document = json.loads(archive.read(_MANIFEST_FILE_NAME))
    if document["version"] > FORMAT_VERSION:
        raise InvalidInputError(
            f'"{document["name"]}" was saved by a newer eWOM Lab. Upgrade this one to open it.'
        )
    return msgspec.convert(document, DatasetManifest)


def read_archive(archive: zipfile.ZipFile) -> Dataset:
    """Read the dataset in ``archive`` into memory, so that it outlives changes to the file."""
    manifest = read_manifest(archive)
    stored, audit = manifest.dataset, manifest.audit
    findings = (_read_finding(archive, *entry) for entry in enumerate(audit.findings))
    return Dataset(
        name=stored.name,
        kind=stored.kind,
        rows=pl.scan_parquet(io.BytesIO(archive.read("rows.parquet"))),
        source=pl.scan_parquet(io.BytesIO(archive.read("source.parquet"))),
        roles=stored.roles,
        options=ReadOptions(**msgspec.structs.asdict(manifest.options)),
        audit=Audit(audit.rows_read, audit.rows_kept, tuple(findings)),
        fingerprint=stored.fingerprint,
        simulated=stored.simulated,
        unmapped_labels=stored.unmapped_labels,
        credit=stored.credit,
    )


def _build_manifest(dataset: Dataset, name: str) -> DatasetManifest:
    """Return the metadata, options and audit of ``dataset``, as saved now under ``name``."""
    options = {key: getattr(dataset.options, key) for key in _StoredReadOptions.__struct_fields__}
    findings = [
        _StoredFinding(
            code=finding.code,
            rows=finding.rows,
            message=finding.message,
            left_out=finding.left_out,
            affects_results=finding.affects_results,
            remedies=[_StoredFix(fix.label, dict(fix.changes)) for fix in finding.fixes],
        )
        for finding in dataset.audit.findings
    ]
    return DatasetManifest(
        version=FORMAT_VERSION,
        name=name,
        saved_at=datetime.now(UTC).replace(microsecond=0),
        dataset=_StoredDataset(
            name=dataset.name,
            kind=dataset.kind,
            roles=dict(dataset.roles),
            fingerprint=dataset.fingerprint,
            simulated=dataset.simulated,
            unmapped_labels=dataset.unmapped_labels,
            credit=dataset.credit,
        ),
        options=_StoredReadOptions(**options),
        audit=_StoredAudit(dataset.audit.rows_read, dataset.audit.rows_kept, findings),
    )


def _read_finding(archive: zipfile.ZipFile, index: int, stored: _StoredFinding) -> Finding:
    """Return ``stored`` as a finding, with any ``examples-{index}.parquet`` in ``archive``."""
    member = f"examples-{index}.parquet"
    examples = pl.read_parquet(archive.read(member)) if member in archive.namelist() else None
    fixes = tuple(
        SuggestedFix(fix.label, _convert_lists_to_tuples(fix.changes)) for fix in stored.remedies
    )
    return Finding(
        stored.code,
        stored.rows,
        stored.message,
        stored.left_out,
        stored.affects_results,
        examples,
        fixes,
    )


def _convert_lists_to_tuples(value: Any) -> Any:
    """Restore the tuples of ``ReadOptions`` values, which JSON stores as lists."""
    if isinstance(value, dict):
        return {key: _convert_lists_to_tuples(item) for key, item in value.items()}
    return tuple(map(_convert_lists_to_tuples, value)) if isinstance(value, list) else value
