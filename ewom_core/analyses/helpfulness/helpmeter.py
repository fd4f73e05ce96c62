"""HelpMeter (Liu, Huang, An and Yu): expertise, style and timeliness, added together.

H = h₀ + Σ uᵢ exp(−‖g − μᵢ‖² / 2σᵢ²) + Σ vᵢ exp(−‖s − νᵢ‖² / 2ξᵢ²) + r·exp(−βt)
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness.author_effects import AuthorEffects, fit_author_effects
from ewom_core.analyses.helpfulness.features import (
    ColumnScaler,
    fit_column_scaler,
    list_genre_columns,
)
from ewom_core.stats.regression import FloatArray

HELPMETER_COMPONENTS = ("expertise", "style", "timeliness")
HELPMETER_STYLE_FEATURES = ("qualifiers", "modals", "comparatives", "superlatives")
RBF_CENTER_COUNT = 10
MIN_AUTHOR_REVIEW_COUNT = 10
"""The number of earlier reviews from which an author has individual expertise weights."""

_DECAY_RATE_GRID = np.geomspace(1e-4, 1, 41)


@dataclass(frozen=True, slots=True)
class RbfLayer:
    """Gaussian radial basis functions of the columns of ``scaler``, with output ``weights``."""

    scaler: ColumnScaler
    centers: FloatArray
    widths: FloatArray
    weights: FloatArray

    def compute_basis(self, rows: pl.DataFrame) -> FloatArray:
        """Return the activations, with a row for each of ``rows`` and a column per center."""
        from scipy.spatial.distance import cdist

        distances = cdist(self.scaler.transform(rows), self.centers, "sqeuclidean")
        return np.exp(-distances / (2 * self.widths**2))


@dataclass(frozen=True, slots=True)
class HelpMeter:
    """The fitted terms of this module's formula. A layer is None if it is unused."""

    intercept: float
    expertise: RbfLayer | None
    style: RbfLayer | None
    first_day_boost: float
    """r, the gain of a review that appears on the release day."""
    decay_rate: float | None
    """β, per day. None if timeliness is unused."""
    author_effects: AuthorEffects | None = None
    upper_bound: float | None = 1.0

    def compute_components(self, rows: pl.DataFrame) -> dict[str, FloatArray]:
        """Return each fitted component's term for ``rows``. Timeliness is zero without a time."""
        components = {
            name: layer.compute_basis(rows) @ layer.weights
            for name, layer in (("expertise", self.expertise), ("style", self.style))
            if layer
        }
        if self.author_effects and self.author_effects.checkpoints.height:
            offsets = self.author_effects.predict_offsets(rows, self.compute_author_basis(rows))
            components["expertise"] = components.get("expertise", 0) + offsets
        if self.decay_rate:
            components["timeliness"] = self.first_day_boost * np.exp(
                -self.decay_rate * _get_elapsed_days(rows)
            )
        return components

    def predict(self, rows: pl.DataFrame) -> FloatArray:
        """Return the predicted target of each of ``rows``, between 0 and ``upper_bound``."""
        total = sum(self.compute_components(rows).values(), np.full(rows.height, self.intercept))
        return total.clip(0, self.upper_bound)

    def compute_author_basis(self, rows: pl.DataFrame) -> FloatArray:
        """Return the regressors of the author effects: the genre basis, or else a constant."""
        return self.expertise.compute_basis(rows) if self.expertise else np.ones((rows.height, 1))


def fit_helpmeter(
    rows: pl.DataFrame,
    *,
    components: Collection[str] = HELPMETER_COMPONENTS,
    upper_bound: float | None = 1.0,
) -> HelpMeter:
    """Fit the named ``components`` to the ``target`` of ``rows``, capped at ``upper_bound``.

    The centers come from k-means, β from a line search, and the other terms from least squares.
    """
    genres = list_genre_columns(rows)
    unscaled = ColumnScaler(tuple(genres), np.zeros(len(genres)), np.ones(len(genres)))
    scalers = {"expertise": unscaled, "style": fit_column_scaler(rows, HELPMETER_STYLE_FEATURES)}
    candidates = {
        name: _initialize_rbf_layer(rows, scalers[name]) for name in scalers if name in components
    }
    layers = {name: layer for name, layer in candidates.items() if layer}
    design = np.hstack(
        [np.ones((rows.height, 1)), *(layer.compute_basis(rows) for layer in layers.values())]
    )
    target, days = rows["target"].to_numpy(), _get_elapsed_days(rows)
    uses_timeliness = "timeliness" in components and len(np.unique(days)) > 1
    decay = _estimate_decay_rate(design, target, days) if uses_timeliness else None
    timeliness = np.exp(-decay * days) if decay else np.zeros(rows.height)
    weights = np.linalg.lstsq(np.column_stack([design, timeliness]), target)[0]

    offset = 1
    for name, layer in layers.items():
        layers[name] = replace(layer, weights=weights[offset : offset + len(layer.widths)])
        offset += len(layer.widths)
    pooled = HelpMeter(
        weights[0],
        layers.get("expertise"),
        layers.get("style"),
        weights[-1],
        decay,
        None,
        upper_bound,
    )
    if "expertise" not in components:
        return pooled
    residuals = target - pooled.predict(rows)
    author_effects = fit_author_effects(
        rows, pooled.compute_author_basis(rows), residuals, min_reviews=MIN_AUTHOR_REVIEW_COUNT
    )
    return replace(pooled, author_effects=author_effects)


def _get_elapsed_days(rows: pl.DataFrame) -> FloatArray:
    return rows["days"].cast(pl.Float64).fill_null(np.inf).to_numpy()


def _initialize_rbf_layer(rows: pl.DataFrame, scaler: ColumnScaler) -> RbfLayer | None:
    """Fit a layer's centers by k-means, or return None if all ``rows`` are identical.

    Each width is the mean distance to the two nearest centers. The weights are zero.
    """
    from scipy.spatial.distance import cdist
    from sklearn.cluster import KMeans

    if not scaler.columns:
        return None
    points, multiplicities = np.unique(scaler.transform(rows), axis=0, return_counts=True)
    if len(points) < 2:
        return None
    kmeans = KMeans(min(RBF_CENTER_COUNT, len(points)), n_init=2, random_state=0)
    centers = kmeans.fit(points, sample_weight=multiplicities).cluster_centers_
    widths = np.sort(cdist(centers, centers))[:, 1:3].mean(axis=1)
    return RbfLayer(scaler, centers, widths, np.zeros(len(centers)))


def _estimate_decay_rate(design: FloatArray, target: FloatArray, days: FloatArray) -> float:
    """Return the β for which exp(−β·``days``) explains most of the residuals of ``design``."""
    from scipy.linalg import orth
    from scipy.optimize import minimize_scalar

    basis = orth(design)
    residuals = target - basis @ (basis.T @ target)

    def compute_loss(decay: float) -> float:
        curve = np.exp(-decay * days)
        curve -= basis @ (basis.T @ curve)
        return float(-((curve @ residuals) ** 2) / (curve @ curve + 1e-6))

    best_index = int(np.argmin([compute_loss(decay) for decay in _DECAY_RATE_GRID]))
    bounds = (
        _DECAY_RATE_GRID[max(best_index - 1, 0)],
        _DECAY_RATE_GRID[min(best_index + 1, len(_DECAY_RATE_GRID) - 1)],
    )
    return float(minimize_scalar(compute_loss, bounds=bounds, options={"xatol": bounds[0] / 100}).x)
