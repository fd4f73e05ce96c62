"""The circular-shift placebo, a permutation test that preserves autocorrelation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ewom_core.errors import InsufficientDataError
from ewom_core.stats.regression import FloatArray, IntArray, compute_bartlett_sums
from ewom_core.stats.significance import compute_t_p_value

MAX_SHIFT_COUNT = 299


@dataclass(frozen=True, slots=True)
class CircularShiftPlacebo:
    """A statistic on the real dates, and its values with the signal shifted in time."""

    observed: float
    shifted_statistics: FloatArray = field(repr=False)

    @property
    def exceedance_count(self) -> int:
        return int(np.sum(np.abs(self.shifted_statistics) >= abs(self.observed)))

    @property
    def p_value(self) -> float:
        """(1 + #{|t*| ≥ |t|}) / (1 + B)."""
        return (1 + self.exceedance_count) / (1 + len(self.shifted_statistics))

    @property
    def conservative_p_value(self) -> float:
        """The larger of ``p_value`` and one that allows for neighbouring rotations being alike.

        With slow-moving series, hundreds of rotations may be worth only a dozen independent
        ones. The second test scales the statistic by their root mean square, and refers it to
        Student's t on that effective number, B / Σρ².
        """
        if not self.shifted_statistics.any():
            return self.p_value
        shift_count = len(self.shifted_statistics)
        products = np.correlate(self.shifted_statistics, self.shifted_statistics, "full")[
            shift_count - 1 :
        ]
        autocorrelations = products[1 : shift_count // 5] / products[0]
        degrees_of_freedom = shift_count / (1 + 2 * (autocorrelations**2).sum())
        t_value = abs(self.observed) / np.sqrt(products[0] / shift_count)
        return max(self.p_value, float(compute_t_p_value(t_value, degrees_of_freedom)))


def run_circular_shift_placebo(
    statistic: Callable[[int], float], period_count: int, *, seed: int = 0
) -> CircularShiftPlacebo:
    """Compare ``statistic(0)`` with ``statistic(offset)`` for offsets below ``period_count``.

    A circular shift keeps the signal's persistence and its correlation across stocks, and breaks
    only its timing. Every offset is used, or a sample of ``MAX_SHIFT_COUNT`` drawn with ``seed``.
    An offset that raises ``InsufficientDataError`` is skipped.
    """
    offsets = np.random.default_rng(seed).permutation(np.arange(1, period_count))[:MAX_SHIFT_COUNT]
    statistics = []
    for offset in np.sort(offsets):
        with suppress(InsufficientDataError):
            statistics.append(statistic(int(offset)))
    return CircularShiftPlacebo(statistic(0), np.array(statistics))


@dataclass(frozen=True, slots=True)
class CircularShifts:
    """Evenly spaced offsets, for rotating a whole panel by all of them at once.

    Periods are padded with empty ones to a multiple of the step, so that a period only ever
    meets those a whole number of steps away. One small matrix product then holds every pairing,
    and the work grows in line with the number of periods.
    """

    period_count: int
    max_excluded_offset: int = 0
    """Offsets up to this size are excluded, because they still overlap the real outcome."""

    @property
    def step(self) -> int:
        return -(-self.period_count // (MAX_SHIFT_COUNT + 1))

    @property
    def padded_length(self) -> int:
        return -(-self.period_count // self.step) * self.step

    @property
    def offsets(self) -> IntArray:
        """Zero, for the real dates, and then the placebos."""
        candidates = np.arange(0, self.padded_length, self.step)
        return candidates[
            (candidates == 0)
            | (np.minimum(candidates, self.period_count - candidates) > self.max_excluded_offset)
        ]

    def compute_cross_products(self, shifted: FloatArray, fixed: FloatArray) -> FloatArray:
        """Return Σᵢ shifted[i, t − offset] · fixed[i, t], with a row per offset, a column per t."""
        block_count = self.padded_length // self.step

        def fold_periods(panel: FloatArray) -> FloatArray:
            padded = np.pad(panel, [(0, 0), (0, self.padded_length - self.period_count)])
            return np.ascontiguousarray(
                padded.reshape(-1, block_count, self.step).transpose(2, 1, 0)
            )

        pairs = fold_periods(shifted) @ fold_periods(fixed).transpose(0, 2, 1)
        blocks = np.arange(block_count)
        source = (blocks - self.offsets[:, None] // self.step) % block_count
        selected = pairs.reshape(self.step, -1).take(source * block_count + blocks, axis=1)
        return selected.transpose(1, 2, 0).reshape(len(source), -1)[:, : self.period_count]

    def compute_t_values(self, signal: FloatArray, outcome: FloatArray, lags: int) -> FloatArray:
        """Return, by offset, the Driscoll–Kraay t of ``outcome`` on the shifted ``signal``.

        Both are residuals by stock and period, NaN where missing, so there is no intercept.
        ``lags`` is the bandwidth. An offset at which they never overlap gives 0.
        """
        x, y = np.nan_to_num(signal), np.nan_to_num(outcome)
        cross, squares = (
            self.compute_cross_products(x, y),
            self.compute_cross_products(x**2, np.isfinite(outcome) * 1.0),
        )
        total = cross.sum(axis=1)
        slope = total / np.maximum(squares.sum(axis=1), np.finfo(float).tiny)
        std_error = np.linalg.norm(
            compute_bartlett_sums(cross - slope[:, None] * squares, lags), axis=1
        )
        is_measurable = std_error > 1e-9 * np.abs(total)
        return np.divide(total, std_error, out=np.zeros_like(total), where=is_measurable)
