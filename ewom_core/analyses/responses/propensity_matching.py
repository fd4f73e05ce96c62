"""Propensity score matching, and difference-in-differences with pair fixed effects."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import polars.selectors as cs

from ewom_core.analyses.responses.estimates import MIN_CLUSTER_COUNT, EffectEstimate, encode_groups
from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.analyses.responses.options import BALANCE_THRESHOLD
from ewom_core.analyses.responses.verdict import ControlComparison
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray, fit_least_squares

COVARIATES = ("level", "dip", "trend", "volume")

_CALIPER = 0.2
_MAX_CATEGORY_COUNT = 12


@dataclass(frozen=True, slots=True)
class PropensityMatch:
    """A matched estimate, its covariate balance, and each group's propensity log-odds."""

    effect: EffectEstimate
    unmatched_count: int
    balance: pl.DataFrame
    """Each covariate's standardized mean difference, before and after matching."""
    treated_scores: FloatArray = field(repr=False)
    control_scores: FloatArray = field(repr=False)

    @property
    def unbalanced_covariates(self) -> list[str]:
        """The covariates whose difference after matching exceeds ``BALANCE_THRESHOLD``."""
        return self.balance.filter(pl.col("after").abs() > BALANCE_THRESHOLD)["covariate"].to_list()


def build_firm_attributes(reviews: ReviewHistories, columns: Sequence[str]) -> pl.DataFrame:
    """Return each firm's first value of ``columns`` as numbers, one-hot encoding categories.

    Raises ``InvalidInputError`` if a column is unknown, has a role or has too many categories.
    """
    available = reviews.attribute_columns
    if unknown := [name for name in columns if name not in available]:
        raise InvalidInputError(
            f"`match_on` must name columns without a role, got {unknown[0]!r}. "
            f"Those columns are: {format_list(available, max_items=12) or 'none'}."
        )
    first_values = pl.col(columns).drop_nulls().first()
    firms = reviews.table.group_by("subject", maintain_order=True).agg(first_values)
    attributes = []
    for column in firms.drop("subject"):
        numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
        if numbers.is_finite().fill_null(False).all():
            attributes.append(numbers)
        elif column.n_unique() <= _MAX_CATEGORY_COUNT:
            attributes += column.to_dummies(separator=": ").cast(pl.Float64).get_columns()
        else:
            raise InvalidInputError(
                f"The `match_on` column {column.name!r} must be numeric for every firm, or have at "
                f"most {_MAX_CATEGORY_COUNT} categories, got {column.n_unique():,}."
            )
    return firms.select("subject").with_columns(
        attribute.alias(f"firm {attribute.name}") for attribute in attributes
    )


@stage("Matching the firms")
def match_treated_firms(
    reviews: ReviewHistories, comparison: ControlComparison, attribute_columns: Sequence[str]
) -> PropensityMatch | None:
    """Match each onset in ``comparison`` to a control point, and estimate the effect.

    The covariates are ``COVARIATES`` and the ``attribute_columns`` of ``reviews``. Returns None
    with too few control firms or matches.
    """
    attributes, sample = build_firm_attributes(reviews, attribute_columns), comparison.sample
    if sample is None or len(sample.control_firms) < MIN_CLUSTER_COUNT:
        return None
    tables = []
    for units, firms in (
        (sample.starts, sample.treated_firms),
        (sample.control_points, sample.control_firms),
    ):
        subjects = pl.Series("subject", [firm.subject for firm in firms]).gather(units["firm"])
        tables.append(
            units.with_columns(subjects).join(attributes, "subject", maintain_order="left")
        )
    treated, controls = tables
    try:
        return estimate_matched_did(
            treated, controls, [*COVARIATES, *attributes.select(cs.float()).columns]
        )
    except InsufficientDataError:
        return None


def estimate_matched_did(
    treated: pl.DataFrame, controls: pl.DataFrame, covariates: Sequence[str]
) -> PropensityMatch:
    """Match each ``treated`` unit to one of ``controls``, and fit a difference-in-differences.

    Both tables have ``subject``, the ratings ``recent`` and ``after``, and ``covariates``. Matching
    is with replacement, within a caliper of 0.2 sd of the propensity logit. Inside it, the nearest
    neighbor is by standardized covariates, which balances small samples better than the propensity.

    The model is Rating = β1·Treated·After + β2·Treated + β3·After + pair effect, with errors
    clustered by firm. Raises ``InsufficientDataError`` with under ``MIN_CLUSTER_COUNT`` pairs.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    units = pl.concat([treated, controls])
    x = StandardScaler().fit_transform(units.select(covariates).to_numpy())
    is_treated = np.arange(units.height) < treated.height
    logits = LogisticRegression(alpha=0.01, max_iter=1000).fit(x, is_treated).decision_function(x)
    treated_logits, control_logits = logits[is_treated], logits[~is_treated]
    caliper, pairs = _CALIPER * logits.std(), []
    for unit, logit in enumerate(treated_logits):
        if len(
            candidates := treated.height + np.flatnonzero(abs(control_logits - logit) <= caliper)
        ):
            pairs.append((unit, candidates[((x[candidates] - x[unit]) ** 2).sum(axis=1).argmin()]))
    if len(pairs) < MIN_CLUSTER_COUNT:
        raise InsufficientDataError(
            f"{len(pairs)} treated firms have a match; {MIN_CLUSTER_COUNT} are required."
        )
    treated_indices, control_indices = np.array(pairs).T

    sample = units[np.r_[treated_indices, control_indices]]
    group = np.tile(np.repeat([1.0, 0.0], len(treated_indices)), 2)
    after = np.repeat([0.0, 1.0], sample.height)
    fit = fit_least_squares(
        np.r_[sample["recent"], sample["after"]],
        np.array([group * after, group, after]),
        ("treated_after", "treated", "after"),
        groups=np.tile(np.arange(len(treated_indices)), 4),
        periods=np.tile(encode_groups(sample["subject"].to_numpy()), 2),
    )
    pooled_sd = np.maximum(
        np.sqrt((x[is_treated].var(axis=0) + x[~is_treated].var(axis=0)) / 2), 1e-9
    )
    balance = {
        "covariate": covariates,
        "before": (x[is_treated].mean(axis=0) - x[~is_treated].mean(axis=0)) / pooled_sd,
        "after": (x[treated_indices].mean(axis=0) - x[control_indices].mean(axis=0)) / pooled_sd,
    }
    unmatched_count = treated.height - len(treated_indices)
    return PropensityMatch(
        EffectEstimate.from_regression(fit, len(treated_indices)),
        unmatched_count,
        pl.DataFrame(balance),
        treated_logits,
        control_logits,
    )
