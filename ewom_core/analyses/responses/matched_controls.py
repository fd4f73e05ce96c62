"""The matched-control estimate of the effect of replying on later ratings.

Firms start replying after a dip in their rating, which then regresses to the mean. Each treated
firm's counterfactual is therefore predicted from control points: positions with a similar history
at firms that do not reply. Like an onset, a control point is selected on its past only. Firms
that are treated later are not controls: being still untreated would reveal that no dip followed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.responses.estimates import MIN_CLUSTER_COUNT, EffectEstimate, encode_groups
from ewom_core.analyses.responses.histories import FirmHistory, ReviewHistories
from ewom_core.analyses.responses.options import DEFAULT_HORIZON
from ewom_core.stats.regression import FloatArray, IntArray

IS_IN_DIP = pl.col("dip") < -pl.col("noise")
"""Whether the running rating is more than one standard deviation below the earlier mean."""

_MAX_CONTROL_POINTS_PER_FIRM, _MAX_CONTROL_POINT_COUNT = 400, 60_000
_DIP_TOLERANCE = 0.5  # In standard deviations of a running rating of independent reviews.
_LEVEL_TOLERANCE = 0.5  # In stars.
_MIN_MATCHED_FIRM_COUNT = 3
_PREDICTORS = ("recent", "medium", "long", "level", "market")


@dataclass(frozen=True, slots=True)
class MatchedSample:
    """The covariates at each onset (``starts``) and at each candidate control point.

    In both tables, ``firm`` indexes ``treated_firms`` or ``control_firms``, and ``index`` is the
    number of earlier reviews. The outcome is the mean of the next ``horizon`` ratings.
    """

    treated_firms: Sequence[FirmHistory] = field(repr=False)
    control_firms: Sequence[FirmHistory] = field(repr=False)
    starts: pl.DataFrame = field(repr=False)
    control_points: pl.DataFrame = field(repr=False)
    match_indices: Sequence[IntArray] = field(repr=False)
    """For each start, its rows of ``control_points``. Empty if they span too few firms."""
    horizon: int


@dataclass(frozen=True, slots=True)
class MatchedControlEstimate:
    """The average effect on the treated firms' later ratings, in stars."""

    effect: EffectEstimate
    control_firm_count: int
    starts: pl.DataFrame = field(repr=False)
    """The starts that have matches, with the counterfactual later rating in ``expected``."""

    @property
    def stars_per_reply(self) -> float:
        """The effect divided by the replies to negative reviews per review. NaN if none."""
        replies_per_review = float(self.starts["replies"].to_numpy().mean())
        return self.effect.estimate / replies_per_review if replies_per_review else np.nan


def get_min_pre_period_count(window: int) -> int:
    """Return the number of reviews required before an onset, for a rating ``window``."""
    return 3 * window


def build_matched_sample(
    reviews: ReviewHistories, *, horizon: int = DEFAULT_HORIZON
) -> MatchedSample | None:
    """Match each onset in ``reviews`` to control points with a similar dip and earlier mean.

    ``horizon`` is capped at the treated firms' median number of later reviews. Returns None if no
    firm has enough reviews on both sides of its onset.
    """
    window, pre_period_count = reviews.window, get_min_pre_period_count(reviews.window)
    onsets = [
        (firm, firm.onset)
        for firm in reviews.filter_by_response_pattern("starts")
        if firm.onset and pre_period_count <= firm.onset <= len(firm) - min(window, horizon)
    ]
    if not onsets:
        return None
    horizon = min(horizon, int(np.median([len(firm) - onset for firm, onset in onsets])))
    controls = [
        firm
        for firm in reviews.filter_by_response_pattern("rarely")
        if len(firm) >= pre_period_count + horizon
    ]
    control_trend = _ControlTrend(controls)
    starts = pl.concat(
        _compute_covariates(firm, firm_index, np.array([onset]), window, horizon, control_trend)
        for firm_index, (firm, onset) in enumerate(onsets)
    )
    points_per_firm = min(
        _MAX_CONTROL_POINTS_PER_FIRM, max(_MAX_CONTROL_POINT_COUNT // max(len(controls), 1), 1)
    )
    control_tables = [starts.clear()]
    for firm_index, firm in enumerate(controls):
        indices = np.arange(
            pre_period_count, len(firm) - horizon + 1, -(-len(firm) // points_per_firm)
        )
        control_tables.append(
            _compute_covariates(firm, firm_index, indices, window, horizon, control_trend)
        )
    control_points = pl.concat(control_tables, rechunk=True)
    treated_firms = [firm for firm, _ in onsets]
    return MatchedSample(
        treated_firms,
        controls,
        starts,
        control_points,
        _find_matches(starts, control_points),
        horizon,
    )


class _ControlTrend:
    """The control firms' deviations from their mean ratings, over calendar time."""

    def __init__(self, controls: Sequence[FirmHistory]) -> None:
        self._controls = {firm.subject for firm in controls}
        self._all = self._compute_cumulative_deviations(controls)

    @staticmethod
    def _compute_cumulative_deviations(
        firms: Sequence[FirmHistory],
    ) -> tuple[FloatArray, FloatArray]:
        """Return the sorted review days of ``firms``, and prefix sums of firm-demeaned ratings."""
        days = np.concatenate([[], *(firm.days for firm in firms)])
        deviations = np.concatenate([[], *(firm.ratings - firm.ratings.mean() for firm in firms)])
        order = days.argsort(kind="stable")
        return days[order], np.r_[0, deviations[order].cumsum()]

    def compute_change(self, firm: FirmHistory, edges: FloatArray) -> FloatArray:
        """Return the change in mean deviation between two intervals, excluding ``firm``.

        The three rows of ``edges`` hold the days that bound the two consecutive intervals.
        """
        excluded = self._compute_cumulative_deviations(
            [firm] if firm.subject in self._controls else []
        )
        sums, sizes = np.zeros((2, 2, edges.shape[1]))
        for sign, (days, cumulative_sums) in ((1, self._all), (-1, excluded)):
            indices = days.searchsorted(edges, "right")
            sums, sizes = (
                sums + sign * np.diff(cumulative_sums[indices], axis=0),
                sizes + sign * np.diff(indices, axis=0),
            )
        # The mean of an interval with few reviews is noisy, so it is shrunk toward zero.
        return np.diff(np.divide(sums, sizes + 20), axis=0)[0]


def _compute_covariates(
    firm: FirmHistory,
    firm_index: int,
    indices: IntArray,
    window: int,
    horizon: int,
    control_trend: _ControlTrend,
) -> pl.DataFrame:
    """Return the covariates and the outcome ``after`` at each of ``indices`` in ``firm``."""

    def compute_range_mean(values: FloatArray, start: IntArray, stop: IntArray) -> FloatArray:
        cumulative_sums, start = np.r_[0, values.cumsum()], np.maximum(start, 0)
        return (cumulative_sums[stop] - cumulative_sums[start]) / (stop - start)

    ratings, zeros = firm.ratings, np.zeros_like(indices)
    start, stop = (
        indices - get_min_pre_period_count(window),
        np.minimum(indices + horizon, len(firm)),
    )
    recent, level = (
        compute_range_mean(ratings, indices - window, indices),
        compute_range_mean(ratings, zeros, indices - window),
    )
    variance = np.maximum(
        compute_range_mean(ratings**2, zeros, indices)
        - compute_range_mean(ratings, zeros, indices) ** 2,
        0,
    )
    return pl.DataFrame(
        {
            "firm": np.full_like(indices, firm_index),
            "index": indices,
            "recent": recent,
            "medium": compute_range_mean(ratings, start, indices),
            "long": compute_range_mean(ratings, indices - 10 * window, indices),
            "level": level,
            "dip": recent - level,
            "noise": np.sqrt(variance / window),
            "trend": compute_range_mean(ratings, indices - 2 * window, indices - window)
            - compute_range_mean(ratings, start, start + window),
            "volume": np.log(
                get_min_pre_period_count(window) / (firm.days[indices - 1] - firm.days[start] + 1)
            ),
            "market": control_trend.compute_change(
                firm, firm.days[np.array([start, indices - 1, stop - 1])]
            ),
            "after": compute_range_mean(ratings, indices, stop),
            "replies": compute_range_mean(
                (firm.is_answered & firm.is_negative).astype(float), indices, stop
            ),
        }
    )


def _find_matches(starts: pl.DataFrame, control_points: pl.DataFrame) -> list[IntArray]:
    """Return, per row of ``starts``, the indices of ``control_points`` of similar dip and level.

    An array is empty if its matches come from fewer than ``_MIN_MATCHED_FIRM_COUNT`` firms.
    """
    dips, levels, firms = (control_points[name].to_numpy() for name in ("dip", "level", "firm"))
    matches = []
    for dip, level, noise in starts.select("dip", "level", "noise").iter_rows():
        rows = np.flatnonzero(
            (abs(dips - dip) <= _DIP_TOLERANCE * noise) & (abs(levels - level) <= _LEVEL_TOLERANCE)
        )
        matches.append(rows if len(np.unique(firms[rows])) >= _MIN_MATCHED_FIRM_COUNT else rows[:0])
    return matches


def estimate_matched_effect(sample: MatchedSample) -> MatchedControlEstimate | None:
    """Estimate the mean of actual minus counterfactual later ratings of the treated firms.

    The counterfactual is a regression over all matched control points in ``sample``, with a
    leave-one-firm-out jackknife variance. The treated firms' variance is added, bounded below by
    the controls' out-of-sample error so that a few onsets cannot be precise by chance. Returns None
    with fewer than ``MIN_CLUSTER_COUNT`` matched control firms.
    """
    starts = sample.starts.filter(pl.Series([len(rows) > 0 for rows in sample.match_indices]))
    control_points = sample.control_points[np.unique(np.concatenate(sample.match_indices))]
    firms = encode_groups(control_points["firm"].to_numpy())
    firm_count = len(np.unique(firms))
    if firm_count < MIN_CLUSTER_COUNT:
        return None
    center = starts.select(_PREDICTORS).to_numpy().mean(axis=0)
    x, x_starts = (
        np.column_stack([np.ones(table.height), table.select(_PREDICTORS).to_numpy() - center])
        for table in (control_points, starts)
    )
    y = control_points["after"].to_numpy()
    grams, products = (
        np.zeros((firm_count, x.shape[1], x.shape[1])),
        np.zeros((firm_count, x.shape[1], 1)),
    )
    outer_products = x[:, :, None] * x[:, None, :]
    np.add.at(grams, firms, outer_products)
    np.add.at(products, firms, (x * y[:, None])[:, :, None])

    def solve_normal_equations(gram: FloatArray, product: FloatArray) -> FloatArray:
        return (np.linalg.pinv(gram, rcond=1e-9, hermitian=True) @ product)[..., 0]

    expected = x_starts @ solve_normal_equations(grams.sum(axis=0), products.sum(axis=0))
    jackknife_coefficients = solve_normal_equations(
        grams.sum(axis=0) - grams, products.sum(axis=0) - products
    )
    effects = starts["after"].to_numpy() - expected
    held_out_residuals = y - np.einsum("ij,ij->i", x, jackknife_coefficients[firms])
    variance = max(effects.var(ddof=1) if len(effects) > 1 else 0, np.mean(held_out_residuals**2))
    # The predictors are centered on the starts, so the intercept is their mean expectation.
    std_error = np.sqrt(
        variance / len(effects) + (firm_count - 1) * jackknife_coefficients[:, 0].var()
    )
    effect = EffectEstimate(float(effects.mean()), float(std_error), firm_count - 1, len(effects))
    return MatchedControlEstimate(effect, firm_count, starts.with_columns(expected=expected))


def build_starts_table(
    sample: MatchedSample, estimate: MatchedControlEstimate | None
) -> pl.DataFrame:
    """Return each treated firm's ratings around its onset, and its counterfactual if matched."""
    expected_by_firm = dict(estimate.starts["firm", "expected"].rows()) if estimate else {}
    expected = [expected_by_firm.get(firm_index) for firm_index in sample.starts["firm"]]
    return sample.starts.select(
        subject=pl.Series([firm.subject for firm in sample.treated_firms]),
        began=pl.Series([firm.onset_date for firm in sample.treated_firms], dtype=pl.Date),
        earlier_rating="level",
        rating_at_start="recent",
        in_a_dip=IS_IN_DIP,
        later_rating="after",
        expected_anyway=pl.Series(expected, dtype=pl.Float64),
    ).with_columns(difference=pl.col("later_rating") - pl.col("expected_anyway"))


def estimate_before_after(starts: pl.DataFrame) -> EffectEstimate:
    """Estimate the naive effect: the later mean minus the running rating at each of ``starts``."""
    changes = (starts["after"] - starts["recent"]).to_numpy()
    std_error = changes.std(ddof=1) / np.sqrt(len(changes)) if len(changes) > 1 else np.nan
    return EffectEstimate(float(changes.mean()), float(std_error), len(changes) - 1, len(changes))
