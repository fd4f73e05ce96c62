"""The three drift components of a rating, and the effort α that each objective requires.

dX = [A(5 − X) − B·X + α(5 − X)]dt + σ√(5 − X) dW,   A = ρλ(1 − p),   B = βλp
"""

import math
from dataclasses import dataclass

from ewom_core.analyses.responses.diffusion import MAX_RATING, RatingDiffusion
from ewom_core.errors import InvalidInputError

_MAX_EFFORT = 1e4


@dataclass(frozen=True, slots=True)
class RatingModel:
    """The parameters of a firm's rating process, apart from its response effort α."""

    arrival_rate: float
    """λ, in reviews a day."""
    negative_share: float
    boost_rate: float
    """A: the drift toward five stars from positive reviews, per day."""
    damage_rate: float
    """B: the downward drift from negative reviews, per day."""
    sigma: float

    @classmethod
    def from_rates(
        cls, arrival_rate: float, negative_share: float, rho: float, beta: float, sigma: float
    ) -> RatingModel:
        """Build the model from λ per day, p, the boost ρ, the damage β and the volatility σ."""
        boost_rate, damage_rate = (
            rho * arrival_rate * (1 - negative_share),
            beta * arrival_rate * negative_share,
        )
        return cls(arrival_rate, negative_share, boost_rate, damage_rate, sigma)

    @property
    def reversion_rate(self) -> float:
        """A + B: the value of k1 when α is zero, per day."""
        return self.boost_rate + self.damage_rate

    @property
    def negatives_per_day(self) -> float:
        """λp: the arrival rate of negative reviews."""
        return self.arrival_rate * self.negative_share

    def build_diffusion(self, alpha: float) -> RatingDiffusion:
        """Return the rating's diffusion under the response effort ``alpha``, per day."""
        k1 = alpha + self.reversion_rate
        return RatingDiffusion(k1, MAX_RATING * self.damage_rate / k1, self.sigma)

    def solve_effort_for_mean(self, target: float, *, caution: float = 0) -> float:
        """Return the least α whose long-run mean minus ``caution`` sd reaches ``target``."""
        k1_k3 = MAX_RATING * self.damage_rate
        return self._convert_k1_to_effort(
            (k1_k3 + caution * self.sigma * math.sqrt(k1_k3 / 2))
            / _compute_target_shortfall(target)
        )

    def solve_effort_for_variation(self, variation: float) -> float:
        """Return the least α that limits the long-run coefficient of variation to ``variation``."""
        return self._convert_k1_to_effort(
            self.sigma * math.sqrt(self.damage_rate / (2 * MAX_RATING)) / variation
            + self.damage_rate
        )

    def solve_effort_for_service_level(
        self,
        target: float,
        level: float,
        *,
        current_rating: float,
        within_days: float | None = None,
    ) -> float:
        """Return the least α for which P(X ≥ ``target``) reaches the probability ``level``.

        The probability is for ``within_days`` after ``current_rating``, or the long run if None.
        Raises ``InvalidInputError`` if no effort achieves it.
        """
        from scipy.optimize import brentq
        from scipy.special import gammaincinv

        def compute_excess_probability(alpha: float) -> float:
            return (
                self.build_diffusion(alpha).compute_exceedance_probability(
                    target, current_rating, within_days
                )
                - level
            )

        quantile = float(gammaincinv(self.build_diffusion(0).shape, level))
        long_run_effort = self._convert_k1_to_effort(
            self.sigma**2 * quantile / (2 * _compute_target_shortfall(target))
        )
        if within_days is None:
            return long_run_effort
        if compute_excess_probability(0) >= 0:
            return 0.0
        if not compute_excess_probability(_MAX_EFFORT) > 0:
            raise InvalidInputError(
                f"No effort reaches a `target` of {target:g} when `within` is {within_days:g} "
                "days. Allow more days."
            )
        return float(brentq(compute_excess_probability, 0, _MAX_EFFORT))

    def _convert_k1_to_effort(self, k1: float) -> float:
        return max(k1 - self.reversion_rate, 0.0)


def _compute_target_shortfall(target: float) -> float:
    if not 1 <= target < MAX_RATING:
        raise InvalidInputError(f"`target` must be at least 1 and less than 5, got {target:g}.")
    return MAX_RATING - target


def solve_structural_parameters(
    before: RatingDiffusion, after: RatingDiffusion, weights: tuple[int, int]
) -> tuple[float, float, float]:
    """Return α, A and B from the diffusions ``before`` (where α = 0) and ``after`` an onset.

    One period identifies only B and α + A. B is the mean of the two periods' k1·k3/5, with their
    transition counts as ``weights``.
    """
    weighted_sum = before.k1 * before.k3 * weights[0] + after.k1 * after.k3 * weights[1]
    damage_rate = weighted_sum / sum(weights) / MAX_RATING
    return (
        MAX_RATING * damage_rate * (1 / after.k3 - 1 / before.k3),
        damage_rate * (MAX_RATING / before.k3 - 1),
        damage_rate,
    )
