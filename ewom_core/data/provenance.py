"""What a result states about the datasets and options that produced it."""

from dataclasses import replace

from ewom_core.data.dataset import Dataset
from ewom_core.options import Options
from ewom_core.results import AuditNote, Provenance, Result


def attach_provenance(result: Result, options: Options, *datasets: Dataset) -> Result:
    """Return ``result`` with the settings of ``options`` and the audits of ``datasets``.

    The result's own settings take precedence, because they hold the values that an automatic
    option resolved to. Every pipeline ends with this call.
    """
    return replace(
        result,
        settings={**options.settings, **result.settings},
        notes=(*build_audit_notes(*datasets), *result.notes),
        data=tuple(map(build_provenance, datasets)),
    )


def build_provenance(dataset: Dataset) -> Provenance:
    """Describe the row counts, fingerprint, credit and findings of ``dataset``."""
    audit = dataset.audit
    description = (
        f"{dataset.name}: {audit.rows_read:,} rows of {dataset.kind} read and "
        f"{audit.rows_kept:,} kept. Fingerprint {dataset.fingerprint}."
    )
    if dataset.credit:
        description += f" Credit: {dataset.credit}."
    findings = tuple(finding.message for finding in audit.findings)
    return Provenance(description, findings, dataset.simulated)


def build_audit_notes(*datasets: Dataset) -> list[AuditNote]:
    """Return a note for each finding that affects results or drops rows, ending in its code."""
    is_simulated = any(dataset.simulated for dataset in datasets)
    return [AuditNote("The data is simulated.")] * is_simulated + [
        AuditNote(f"{dataset.name}: {finding.message} ({finding.code})")
        for dataset in datasets
        for finding in dataset.audit.findings
        if finding.affects_results or finding.left_out
    ]
