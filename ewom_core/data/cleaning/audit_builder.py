"""Accumulation of an audit's findings, and of the rows that they drop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Audit, Finding, ReadOptions, SuggestedFix
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count, format_list

RowAction = Literal["keep", "keep_by_default", "drop_by_default", "drop"]
"""What happens to flagged rows. ``leave_out`` and ``restore`` override the two defaults."""

_EXAMPLE_ROW_COUNT = 5
_CONFIGURABLE_FINDING_CODES = (
    *("duplicates", "misfiled", "maybe_misfiled", "shared_posts", "reposts", "cashtag_spam"),
    *("garbled", "not_english", "impossible_prices", "filled_days", "splits", "price_jumps"),
    *("negative_sales", "mid_word_cashtags"),
)


def validate_finding_codes(options: ReadOptions) -> None:
    """Raise ``InvalidInputError`` if ``options`` restores or leaves out an unknown code."""
    for code in (*options.restore, *options.leave_out):
        if code not in _CONFIGURABLE_FINDING_CODES:
            codes = format_list(_CONFIGURABLE_FINDING_CODES, len(_CONFIGURABLE_FINDING_CODES))
            raise InvalidInputError(
                f"There is no finding “{code}” to restore or leave out. The codes are {codes}.",
                parameter="restore" if code in options.restore else "leave_out",
            )


@dataclass(slots=True)
class AuditBuilder:
    """Collects findings. Each counts only remaining rows, so no row is dropped twice."""

    examples: pl.LazyFrame
    """The source cells from which findings take their example rows."""
    options: ReadOptions
    keep_mask: pl.Series
    """True for each source row that no finding has dropped."""
    findings: list[Finding] = field(default_factory=list)

    def add_note(
        self,
        code: str,
        message: str,
        *,
        rows: int = 0,
        affects_results: bool = False,
        fixes: Sequence[SuggestedFix] = (),
    ) -> None:
        """Record a finding about the entire table, with no example rows."""
        self.findings.append(
            Finding(code, rows, message, False, affects_results, None, tuple(fixes))
        )

    def flag_rows(
        self,
        code: str,
        mask: pl.Series,
        message: str,
        action: RowAction = "keep",
        *,
        affects_results: bool = False,
        fixes: Sequence[SuggestedFix] = (),
    ) -> None:
        """Record a finding for the remaining rows in ``mask``, if any, and apply ``action``.

        The row count and the outcome are appended to ``message``. An action that the user can
        override adds the fix that does so to ``fixes``.
        """
        affected = mask.fill_null(False) & self.keep_mask
        if not affected.any():
            return
        is_dropped = action == "drop"
        if action == "drop_by_default":
            is_dropped = code not in self.options.restore
            fixes = [
                *fixes,
                self.build_toggle_fix("restore", code, "Keep them", "Leave them out"),
            ]
        elif action == "keep_by_default":
            is_dropped = code in self.options.leave_out
            fixes = [
                *fixes,
                self.build_toggle_fix("leave_out", code, "Leave them out", "Keep them"),
            ]
        rows = int(affected.sum())
        outcome = "" if action == "keep" else " left out" if is_dropped else ", kept"
        message += f" ({format_count(rows, 'row')}{outcome})"
        if is_dropped:
            self.keep_mask = self.keep_mask & ~affected
        example_rows = [
            self.examples.slice(row, 1) for row in affected.arg_true().head(_EXAMPLE_ROW_COUNT)
        ]
        examples = pl.concat(example_rows).collect()
        self.findings.append(
            Finding(code, rows, message, is_dropped, affects_results, examples, tuple(fixes))
        )

    def drop_rows(
        self, code: str, mask: pl.Series, message: str, *, affects_results: bool = False
    ) -> None:
        """Record a finding for the rows in ``mask``, and drop them unconditionally."""
        self.flag_rows(code, mask, message, "drop", affects_results=affects_results)

    def build_toggle_fix(
        self, option: str, code: str, add_label: str, remove_label: str
    ) -> SuggestedFix:
        """Return the fix that toggles ``code`` in the ``ReadOptions`` field named ``option``."""
        codes = getattr(self.options, option)
        changes: Mapping[str, Any] = {option: tuple(sorted(set(codes) ^ {code}))}
        return SuggestedFix(remove_label if code in codes else add_label, changes)

    def filter_kept_rows(self, table: pl.LazyFrame) -> pl.LazyFrame:
        """Return the rows of ``table`` that no finding has dropped."""
        dropped_indices = (~self.keep_mask).arg_true()
        return (
            table.filter(~pl.col(ROW_INDEX_COLUMN).is_in(dropped_indices.implode()))
            if len(dropped_indices)
            else table
        )

    def build_audit(self) -> Audit:
        """Return the row counts and the findings so far."""
        return Audit(len(self.keep_mask), int(self.keep_mask.sum()), tuple(self.findings))
