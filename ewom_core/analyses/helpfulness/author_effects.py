"""Each author's deviation from a pooled model, estimated from their earlier reviews."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.stats.regression import FloatArray

_RIDGE_PENALTY = 5.0


@dataclass(frozen=True, slots=True)
class AuthorEffects:
    """Ridge coefficients per author, with a row of ``weights`` after each of their reviews."""

    checkpoints: pl.DataFrame
    """``author``, ``time``, and ``step``: the row of ``weights`` that applies after that time."""
    weights: FloatArray

    def predict_offsets(self, rows: pl.DataFrame, basis: FloatArray) -> FloatArray:
        """Return each of ``rows``' offset: its row of ``basis`` times its author's coefficients.

        Only strictly earlier reviews count, and an author without enough of them gets zero.
        """
        queries = rows.select("author", "time").with_row_index("position").drop_nulls().sort("time")
        matches = queries.join_asof(
            self.checkpoints,
            on="time",
            by="author",
            allow_exact_matches=False,
            check_sortedness=False,
        ).drop_nulls()
        positions, step = matches["position"].to_numpy(), matches["step"].to_numpy()
        offsets = np.zeros(rows.height)
        offsets[positions] = (basis[positions] * self.weights[step]).sum(axis=1)
        return offsets


def fit_author_effects(
    rows: pl.DataFrame, basis: FloatArray, residuals: FloatArray, *, min_reviews: int
) -> AuthorEffects:
    """Regress ``residuals`` on ``basis`` by author, after each review from number ``min_reviews``.

    ``rows`` has the ``author`` and ``time`` of each residual. The ridge coefficients are then
    shrunk by how well they predicted the authors' later training reviews.
    """
    history = (
        rows.select("author", "time")
        .with_row_index("position")
        .drop_nulls()
        .filter(pl.len().over("author") >= min_reviews)
        .sort("author", "time", "position")
        .with_row_index("step")
        .with_columns(first=pl.col("step").min().over("author"))
    )
    positions, first_steps = history["position"].to_numpy(), history["first"].to_numpy()

    def sum_within_author(terms: FloatArray) -> FloatArray:
        sums = terms.cumsum(axis=0)
        return sums - (sums - terms)[first_steps]

    x = basis[positions, :, None]
    gram = sum_within_author(x * x.transpose(0, 2, 1)) + _RIDGE_PENALTY * np.eye(basis.shape[1])
    weights = np.linalg.solve(gram, sum_within_author(x * residuals[positions, None, None]))[
        :, :, 0
    ]
    checkpoints = history.filter(pl.col("step") - pl.col("first") + 1 >= min_reviews)
    checkpoints = checkpoints.unique(["author", "time"], keep="last").sort("time")
    effects = AuthorEffects(checkpoints.select("author", "time", "step"), weights.astype(float))
    predicted = effects.predict_offsets(rows, basis)
    shrinkage = float(np.clip(predicted @ residuals / (predicted @ predicted + 1e-12), 0, 1))
    return AuthorEffects(effects.checkpoints, shrinkage * effects.weights)
