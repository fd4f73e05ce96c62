"""Difference-in-differences in calendar time, for staggered onsets.

Neither estimator adjusts for an onset that a dip triggered.
"""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.responses.estimates import (
    MIN_CLUSTER_COUNT,
    EffectEstimate,
    build_estimates_table,
    draw_bootstrap_weights,
)
from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray

_DAYS_PER_PERIOD = {"week": 7.0, "month": 30.4375, "quarter": 91.3125, "year": 365.25}
_MAX_PERIOD_COUNT = 48
_EVENT_WINDOW_PERIODS = 6


@dataclass(frozen=True, slots=True)
class RatingPanel:
    """Mean ratings by firm and calendar period, such as ``month``."""

    ratings: FloatArray = field(repr=False)
    """Mean rating by firm and period; NaN where a firm has no review."""
    cohorts: FloatArray = field(repr=False)
    """The period index of each firm's onset; infinite if it is never treated."""
    period: str


@dataclass(frozen=True, slots=True)
class PanelEstimates:
    """Both estimates in stars, None where unidentified, and the event study by ``period``."""

    fixed_effects: EffectEstimate | None = None
    group_time_att: EffectEstimate | None = None
    event_study: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    period: str = ""


@stage("Estimating the panel models")
def estimate_panel_effects(reviews: ReviewHistories) -> PanelEstimates:
    """Return the two-way fixed-effects estimate, group-time ATT and event study of ``reviews``.

    The event study is a table of the ATT by periods since onset. Without a treated firm, or with
    fewer than two firms in the panel, both estimates are None and the table is empty.
    """
    if (panel := build_rating_panel(reviews)) is None:
        return PanelEstimates()
    att, event_study = estimate_group_time_att(panel)
    return PanelEstimates(estimate_two_way_fixed_effects(panel), att, event_study, panel.period)


def build_rating_panel(reviews: ReviewHistories) -> RatingPanel | None:
    """Aggregate treated and control firms by the shortest period that gives at most 48.

    Returns None without a treated firm, or with fewer than two firms.
    """
    treated_firms = [
        firm
        for firm in reviews.filter_by_response_pattern("starts")
        if (firm.onset or 0) < len(firm)
    ]
    firms = [*treated_firms, *reviews.filter_by_response_pattern("rarely")]
    if not treated_firms or len(firms) < 2:
        return None
    first_day, last_day = min(firm.days[0] for firm in firms), max(firm.days[-1] for firm in firms)
    period = next(
        (
            name
            for name, days in _DAYS_PER_PERIOD.items()
            if last_day - first_day < days * _MAX_PERIOD_COUNT
        ),
        "year",
    )
    period_count = int((last_day - first_day) // _DAYS_PER_PERIOD[period]) + 1
    ratings, cohorts = np.full((len(firms), period_count), np.nan), np.full(len(firms), np.inf)
    for row, firm in enumerate(firms):
        period_indices = ((firm.days - first_day) // _DAYS_PER_PERIOD[period]).astype(int)
        review_counts = np.bincount(period_indices, minlength=period_count)
        np.divide(
            np.bincount(period_indices, firm.ratings, period_count),
            review_counts,
            out=ratings[row],
            where=review_counts > 0,
        )
        if row < len(treated_firms):
            cohorts[row] = period_indices[firm.onset]
    return RatingPanel(ratings, cohorts, period)


def estimate_two_way_fixed_effects(panel: RatingPanel) -> EffectEstimate | None:
    """Regress ratings on treatment with firm and period effects, clustering errors by firm.

    Earlier-treated firms serve as controls, which biases the estimate if the effect grows. Returns
    None if the fixed effects absorb the treatment.
    """
    import pandas as pd
    from linearmodels.panel import PanelOLS
    from linearmodels.panel.utility import AbsorbingEffectError

    firms, periods = np.nonzero(~np.isnan(panel.ratings))
    is_treated = periods >= panel.cohorts[firms]
    if is_treated.all():  # PanelOLS would take the treatment for an intercept.
        return None
    cells = pd.DataFrame(
        {"rating": panel.ratings[firms, periods], "treated": is_treated.astype(float)},
        pd.MultiIndex.from_arrays([firms, periods]),
    )
    model = PanelOLS(cells["rating"], cells[["treated"]], entity_effects=True, time_effects=True)
    try:
        fit = model.fit(
            cov_type="clustered",
            cluster_entity=True,
            debiased=False,
            auto_df=False,
            count_effects=False,
        )
    except AbsorbingEffectError, ZeroDivisionError:  # Collinear, or no residual degrees of freedom.
        return None
    if fit.resid_ss < 1e-12:  # An exact fit has no sampling error to estimate.
        return None
    estimate, treated_count = float(fit.params.item()), int(np.isfinite(panel.cohorts).sum())
    if treated_count < MIN_CLUSTER_COUNT:
        return EffectEstimate(estimate, np.nan, 0, treated_count)
    # The small-sample correction G/(G − 1) for G clusters, as in fit_least_squares.
    cluster_count = len(panel.cohorts)
    std_error = float(fit.std_errors.item() * np.sqrt(cluster_count / (cluster_count - 1)))
    return EffectEstimate(estimate, std_error, cluster_count - 1, treated_count)


def estimate_group_time_att(panel: RatingPanel) -> tuple[EffectEstimate | None, pl.DataFrame]:
    """Return the overall ATT of ``panel`` (None if unidentified), and a table by event time.

    This is the estimator of Callaway and Sant'Anna (2021) without covariates. ATT(g, t) is cohort
    g's change from period g − 1 to t, minus that of the not-yet-treated firms. The overall ATT
    averages the post-onset cells by cohort size. Errors come from a Bayesian bootstrap over firms.
    """
    firm_count, period_count = panel.ratings.shape
    weights, periods = draw_bootstrap_weights(firm_count), np.arange(period_count)
    sums, weight_sums = np.zeros((2, len(weights), 2 * period_count))
    is_used = np.zeros((firm_count, 2 * period_count), dtype=bool)
    for cohort in np.unique(panel.cohorts[np.isfinite(panel.cohorts) & (panel.cohorts > 0)]):
        start = int(cohort)
        changes = panel.ratings - panel.ratings[:, start - 1, None]
        is_observed, changes = ~np.isnan(changes), np.nan_to_num(changes)
        is_control = is_observed & (panel.cohorts[:, None] > np.maximum(periods, start))
        is_treated = is_observed & (panel.cohorts == cohort)[:, None] & is_control.any(axis=0)
        control_change = weights @ (changes * is_control) / np.maximum(weights @ is_control, 1e-12)
        event_indices = periods - start + period_count
        sums[:, event_indices] += (
            weights @ (changes * is_treated) - (weights @ is_treated) * control_change
        )
        weight_sums[:, event_indices] += weights @ is_treated
        is_used[:, event_indices] |= is_treated

    def pool_event_times(event_indices: slice) -> EffectEstimate | None:
        if not (treated_count := int(is_used[:, event_indices].any(axis=1).sum())):
            return None
        values = sums[:, event_indices].sum(axis=1) / weight_sums[:, event_indices].sum(axis=1)
        return EffectEstimate.from_resamples(values, treated_count, treated_count)

    max_event_time = min(_EVENT_WINDOW_PERIODS, period_count - 1)
    estimates = {
        str(time): pool_event_times(slice(period_count + time, period_count + time + 1))
        for time in range(-max_event_time, max_event_time + 1)
    }
    table = build_estimates_table(estimates, "periods_since_start").cast(
        {"periods_since_start": pl.Int64}
    )
    return pool_event_times(slice(period_count, None)), table
