"""The running rating X as a diffusion (Yang, Zheng and Mookerjee, 2019).

The shortfall Y = 5 − X follows the Cox–Ingersoll–Ross process dY = k1(k3 − Y)dt + σ√Y dW.
Time is in days.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.stats.regression import FloatArray

MAX_RATING = 5.0
MIN_TRANSITION_COUNT = 100

_LOG_SEARCH_RADIUS = 6.0  # The bound on each log parameter's distance from its initial value.
_FINITE_DIFFERENCE_STEP = 5e-4
_MIN_INFORMATION_EIGENVALUE = 0.1


@dataclass(frozen=True, slots=True)
class RatingDiffusion:
    """A CIR process with reversion rate ``k1`` per day, mean shortfall ``k3`` and volatility σ."""

    k1: float
    k3: float
    sigma: float

    @property
    def mean(self) -> float:
        """The long-run mean rating."""
        return MAX_RATING - self.k3

    @property
    def shape(self) -> float:
        """The shape κ of the stationary Gamma distribution of Y. If κ < 1, X reaches 5."""
        return 2 * self.k1 * self.k3 / self.sigma**2

    @property
    def scale(self) -> float:
        """The scale of the stationary Gamma distribution of Y."""
        return self.sigma**2 / (2 * self.k1)

    @property
    def sd(self) -> float:
        """The stationary standard deviation of the rating, in stars."""
        return float(np.sqrt(self.shape) * self.scale)

    def compute_exceedance_probability(
        self, rating: float, current_rating: float, days: float | None = None
    ) -> float:
        """Return P(X ≥ ``rating``) ``days`` after ``current_rating``; if None, in the long run."""
        from scipy.special import chndtr, gammainc

        if days is None:
            return float(gammainc(self.shape, (MAX_RATING - rating) / self.scale))
        decay, c = self._compute_transition_terms(days)
        noncentrality = 2 * c * (MAX_RATING - current_rating) * decay
        return float(chndtr(2 * c * (MAX_RATING - rating), 2 * self.shape, noncentrality))

    def forecast_moments(
        self, current_rating: FloatArray | float, days: FloatArray | float
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean and variance of the rating ``days`` after it was ``current_rating``."""
        decay: FloatArray = np.exp(np.asarray(-self.k1 * days))
        shortfall = MAX_RATING - current_rating
        variance = self.scale * (1 - decay) * (2 * shortfall * decay + self.k3 * (1 - decay))
        return self.mean - (shortfall - self.k3) * decay, variance

    def compute_log_density(
        self, start: FloatArray, end: FloatArray, gaps: FloatArray | float
    ) -> FloatArray:
        """Return the exact log density of Y moving from ``start`` to ``end`` in ``gaps`` days."""
        from scipy.special import ive

        decay, c = self._compute_transition_terms(gaps)
        u, v, q = c * start * decay, c * end, self.shape - 1
        with np.errstate(all="ignore"):
            log_bessel = np.log(ive(q, 2 * np.sqrt(u * v)))
            return np.log(c) - (np.sqrt(u) - np.sqrt(v)) ** 2 + q / 2 * np.log(v / u) + log_bessel

    def _compute_transition_terms(self, days: FloatArray | float) -> tuple[FloatArray, FloatArray]:
        """Return exp(−k1·t) and c = 2·k1 / (σ²(1 − exp(−k1·t))), for t = ``days``."""
        exponent = np.asarray(-self.k1 * days)
        return np.exp(exponent), -1 / (self.scale * np.expm1(exponent))


@dataclass(frozen=True)
class DiffusionFit:
    """A maximum likelihood estimate of a ``RatingDiffusion``."""

    diffusion: RatingDiffusion
    transition_count: int
    loss: Callable[[FloatArray], float] = field(repr=False)
    """The mean negative log-likelihood of a transition, as a function of log(k1, k3, σ)."""

    @cached_property
    def log_std_errors(self) -> FloatArray:
        """The standard errors of log(k1, k3, σ). NaN if the likelihood has no clear maximum."""
        from statsmodels.tools.numdiff import approx_hess

        log_parameters = np.log([self.diffusion.k1, self.diffusion.k3, self.diffusion.sigma])
        hessian = approx_hess(log_parameters, self.loss, _FINITE_DIFFERENCE_STEP)
        information = hessian * self.transition_count
        if np.linalg.eigvalsh(information)[0] > _MIN_INFORMATION_EIGENVALUE:
            return np.sqrt(np.diag(np.linalg.inv(information)))
        return np.full(3, np.nan)

    def compute_confidence_intervals(self) -> dict[str, float]:
        """Return the 95% limits of each parameter, keyed ``k1_low``, ``k1_high`` and so on."""
        return {
            f"{name}_{bound}": getattr(self.diffusion, name)
            * float(np.exp(sign * 1.96 * std_error))
            for name, std_error in zip(("k1", "k3", "sigma"), self.log_std_errors, strict=True)
            for bound, sign in (("low", -1), ("high", 1))
        }


def estimate_reversion_per_step(series: FloatArray) -> FloatArray:
    """Return −log of the lag-one autocorrelation of ``series``, along its last axis."""
    centered = series - series.mean(axis=-1, keepdims=True)
    products = np.einsum("...i,...i", centered[..., 1:], centered[..., :-1])
    squares = np.maximum(np.einsum("...i,...i", centered, centered), 1e-12)
    return -np.log(np.clip(products / squares, 0.01, 0.9999))


def fit_diffusion(shortfalls: FloatArray, gaps: FloatArray | float) -> DiffusionFit:
    """Fit k1, k3 and σ by exact maximum likelihood to positive ``shortfalls``, the values of Y.

    ``gaps`` are the days between them. Raises ``InvalidInputError`` if a gap is not positive, and
    ``InsufficientDataError`` if Y is constant or has under ``MIN_TRANSITION_COUNT`` transitions.
    """
    from scipy.optimize import minimize

    transition_count = len(shortfalls) - 1
    if np.min(gaps) <= 0:
        raise InvalidInputError(f"Every value of `gaps` must be positive, got {np.min(gaps):g}.")
    if transition_count < MIN_TRANSITION_COUNT:
        raise InsufficientDataError(
            f"the rating model needs {MIN_TRANSITION_COUNT} moves of the rating"
        )
    if np.ptp(shortfalls) < 1e-9:
        raise InsufficientDataError("its running rating never changes")

    # A mean of integer ratings takes few values, so each distinct transition is evaluated once.
    transitions = np.column_stack(np.broadcast_arrays(shortfalls[:-1], shortfalls[1:], gaps))
    transitions, frequencies = np.unique(transitions.round(10), axis=0, return_counts=True)

    def compute_loss(log_parameters: FloatArray) -> float:
        log_densities = RatingDiffusion(*np.exp(log_parameters)).compute_log_density(
            transitions[:, 0], transitions[:, 1], transitions[:, 2]
        )
        return (
            -float(frequencies @ np.where(np.isfinite(log_densities), log_densities, -1e3))
            / transition_count
        )

    k1 = float(estimate_reversion_per_step(shortfalls) / np.mean(gaps))
    k3 = float(shortfalls.mean())
    initial = np.log([k1, k3, np.sqrt(2 * k1 * shortfalls.var() / k3)])
    bounds = np.column_stack([initial - _LOG_SEARCH_RADIUS, initial + _LOG_SEARCH_RADIUS])
    # Without this bound, a monotonically falling history gives a long-run rating below one star.
    bounds[1, 1] = np.log(MAX_RATING - 1)
    optimum = minimize(
        compute_loss, initial, method="SLSQP", bounds=bounds, options={"ftol": 1e-10}
    ).x
    return DiffusionFit(RatingDiffusion(*np.exp(optimum).tolist()), transition_count, compute_loss)


def sample_paths(
    diffusions: Sequence[RatingDiffusion],
    current_rating: float,
    gaps: FloatArray,
    *,
    path_count: int,
    seed: int = 0,
) -> FloatArray:
    """Sample exact paths from ``current_rating`` at steps of ``gaps`` days.

    Returns ratings indexed by time, diffusion and path. The ``diffusions`` must have the same κ.

    2cY is noncentral chi-square on 2κ degrees of freedom, which is (Z + √noncentrality)² plus a
    chi-square on 2κ − 1. κ does not depend on α, so all policies use common random numbers.
    """
    rng = np.random.default_rng(seed)
    degrees_of_freedom = 2 * diffusions[0].shape
    decays, scales = np.stack(
        [diffusion._compute_transition_terms(gaps) for diffusion in diffusions], axis=-1
    )
    shortfalls = np.full((len(gaps) + 1, len(diffusions), path_count), MAX_RATING - current_rating)
    for step, (decay, c) in enumerate(zip(decays[..., None], scales[..., None], strict=True)):
        noncentrality = 2 * c * decay * shortfalls[step]
        if degrees_of_freedom > 1:
            draws = (rng.standard_normal(path_count) + np.sqrt(noncentrality)) ** 2
            draws += rng.chisquare(degrees_of_freedom - 1, path_count)
        else:  # The decomposition needs 2κ > 1, so the diffusions are sampled independently.
            draws = rng.noncentral_chisquare(degrees_of_freedom, noncentrality)
        shortfalls[step + 1] = draws / (2 * c)
    return np.subtract(MAX_RATING, shortfalls, out=shortfalls)
