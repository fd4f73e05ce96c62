"""Forecasts of the running rating from the diffusion, ARIMA, GARCH and naive baselines.

Each model is fitted to the first 70% of a firm's reviews. It then forecasts from origins in the
remainder, conditioning on the ratings up to each origin without refitting. Every ``_forecast_*``
function returns an array that broadcasts to (origins, steps ahead).
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from ewom_core.analyses.responses.histories import FirmHistory, compute_rolling_mean
from ewom_core.analyses.responses.model_fitting import fit_history
from ewom_core.errors import InsufficientDataError
from ewom_core.progress import Progress, iter_with_progress
from ewom_core.stats.regression import FloatArray, IntArray

FORECAST_HORIZONS = (1, 10, 20, 100)
TRAINING_SHARE = 0.7

_MAX_REVIEW_COUNT = 3000
_MAX_ORIGIN_COUNT = 300
_STEPS_AHEAD = np.arange(1, max(FORECAST_HORIZONS) + 1)
_ERROR_METRICS = ("rmse", "mae", "smape")


@dataclass(frozen=True, slots=True)
class RatingForecastSplit:
    """The running rating ``series`` of ``firm``, and the indices ``origins`` to forecast from."""

    firm: FirmHistory
    window: int
    series: FloatArray
    training_size: int
    origins: IntArray

    @property
    def training_series(self) -> FloatArray:
        """The first ``training_size`` values, to which the models are fitted."""
        return self.series[: self.training_size]

    @property
    def origin_values(self) -> FloatArray:
        """The running rating at each origin, as a column vector."""
        return self.series[self.origins, None]


def _forecast_diffusion(split: RatingForecastSplit) -> FloatArray:
    """Fit the diffusion on the training part of ``split``; return means by origin and step."""
    training_history = split.firm.slice_reviews(0, split.training_size + split.window - 1)
    diffusion = fit_history(training_history, split.window).diffusion
    return diffusion.forecast_moments(
        split.origin_values, _STEPS_AHEAD / training_history.arrival_rate
    )[0]


def _forecast_arima(split: RatingForecastSplit) -> FloatArray:
    """Select the order up to (2, 1, 2) by BIC, estimating each by Hannan–Rissanen."""
    from scipy.signal import lfilter
    from statsmodels.tsa.arima.estimators.hannan_rissanen import hannan_rissanen

    mean = split.training_series.mean()
    centered = split.series - mean
    candidates = [(np.inf, np.array([1.0, -1.0]), np.ones(1))]
    for p, d, q in product((0, 1, 2), (0, 1), (0, 1, 2)):
        with suppress(ValueError):  # Raised for orders that the series cannot support.
            training = np.diff(centered[: split.training_size], d)
            fit, _ = hannan_rissanen(training, p, q, demean=False, unbiased=False)
            if fit.is_stationary and fit.is_invertible:
                ar, ma = np.convolve(fit.ar_poly.coef, [1, -1][: d + 1]), fit.ma_poly.coef
                residuals = lfilter(ar, ma, centered[: split.training_size])[3:]
                bic = len(residuals) * np.log(np.mean(residuals**2)) + (p + q) * np.log(
                    len(residuals)
                )
                candidates.append((bic, ar, ma))
    _, ar, ma = min(candidates, key=lambda candidate: candidate[0])

    residuals = lfilter(ar, ma, centered)
    lag_indices = split.origins[:, None] + np.arange(-2, 1)
    values = np.pad(centered[lag_indices], ((0, 0), (0, len(_STEPS_AHEAD))))
    errors = np.pad(residuals[lag_indices], ((0, 0), (0, len(_STEPS_AHEAD))))
    for index in _STEPS_AHEAD + 2:
        values[:, index] = errors[:, index - np.arange(1, len(ma))] @ ma[1:]
        values[:, index] -= values[:, index - np.arange(1, len(ar))] @ ar[1:]
    return mean + values[:, 3:]


def _forecast_garch(split: RatingForecastSplit) -> FloatArray:
    """Fit an AR(1) mean with ARCH(1) or GARCH(1, 1) errors, selected by BIC."""
    from arch import arch_model

    mean, scale = split.training_series.mean(), np.diff(split.training_series).std()
    scaled = (split.training_series - mean) / scale
    fits = [
        arch_model(scaled, mean="ar", lags=1, p=1, q=q, rescale=False).fit(
            disp="off", show_warning=False
        )
        for q in (0, 1)
    ]
    constant, slope = min(fits, key=lambda fit: fit.bic).params.to_numpy()[:2]
    powers = np.clip(slope, -1, 1) ** np.r_[0, _STEPS_AHEAD]
    return (
        mean + (split.origin_values - mean) * powers[1:] + scale * constant * powers[:-1].cumsum()
    )


def _forecast_exponential_smoothing(split: RatingForecastSplit) -> FloatArray:
    """Select the smoothing weight from a grid of 0.05 by one-step training error."""
    from scipy.signal import lfilter

    initial = split.series[0]
    candidates = [
        initial + lfilter([weight], [1, weight - 1], split.series - initial)
        for weight in np.arange(1, 21) / 20
    ]
    best = min(
        candidates,
        key=lambda smoothed: np.mean(
            (smoothed[: split.training_size - 1] - split.training_series[1:]) ** 2
        ),
    )
    return best[split.origins, None]


def _forecast_roll_off(split: RatingForecastSplit) -> FloatArray:
    """Retain the ratings that stay in the window, and impute new ones with the expanding mean."""
    cumulative_sums = np.r_[0, split.firm.ratings.cumsum()]
    ends = split.origins[:, None] + split.window
    new_counts = np.minimum(_STEPS_AHEAD, split.window)
    retained_sums = cumulative_sums[ends] - cumulative_sums[ends - split.window + new_counts]
    return (retained_sums + new_counts * cumulative_sums[ends] / ends) / split.window


FORECAST_MODELS: dict[str, Callable[[RatingForecastSplit], FloatArray]] = {
    "diffusion": _forecast_diffusion,
    "arima": _forecast_arima,
    "garch": _forecast_garch,
    "moving_average": lambda split: compute_rolling_mean(split.series, 5)[split.origins - 4, None],
    "exponential_smoothing": _forecast_exponential_smoothing,
    "historical_mean": lambda split: np.full_like(
        split.origin_values, split.training_series.mean()
    ),
    "last_value": lambda split: split.origin_values,
    "roll_off": _forecast_roll_off,
}


def compute_forecasts(
    firm: FirmHistory, window: int
) -> tuple[RatingForecastSplit, dict[str, FloatArray]]:
    """Return the split of the latest reviews of ``firm``, and each model's forecasts.

    Forecasts are indexed by origin and reviews ahead. Raises ``InsufficientDataError`` if the
    training period is too short for ``window`` or for the diffusion.
    """
    firm = firm.slice_reviews(-_MAX_REVIEW_COUNT)
    series = compute_rolling_mean(firm.ratings, window)
    training_size = int(TRAINING_SHARE * len(firm)) - window + 1
    origins = np.unique(
        np.linspace(training_size - 1, len(series) - 2, _MAX_ORIGIN_COUNT).astype(int)
    )
    if training_size < 1:
        raise InsufficientDataError(f"{len(firm)} reviews are too few for a `window` of {window}.")
    split = RatingForecastSplit(firm, window, series, training_size, origins)
    shape = len(origins), len(_STEPS_AHEAD)
    with warnings.catch_warnings(action="ignore"):  # Poor candidate orders are expected.
        return split, {
            name: np.broadcast_to(forecast_model(split), shape)
            for name, forecast_model in FORECAST_MODELS.items()
        }


def compute_forecast_errors(forecast: FloatArray, actual: FloatArray) -> tuple[float, float, float]:
    """Return the RMSE, MAE and sMAPE of ``forecast`` against ``actual``.

    sMAPE is the mean of 2·|forecast − actual| / (|forecast| + |actual|), a fraction from 0 to 2.
    """
    errors = np.abs(forecast - actual)
    smape = np.mean(2 * errors / (np.abs(forecast) + np.abs(actual)))
    return float(np.sqrt(np.mean(errors**2))), float(errors.mean()), float(smape)


def build_forecast_error_table(
    firms: Sequence[FirmHistory], window: int, *, progress: Progress | None = None
) -> pl.DataFrame:
    """Return the errors by firm, model and horizon, omitting firms with too few reviews."""
    rows = []
    for firm in iter_with_progress(firms, progress):
        try:
            split, forecasts = compute_forecasts(firm, window)
        except InsufficientDataError:
            continue
        for (model, forecast), steps in product(forecasts.items(), FORECAST_HORIZONS):
            is_observed = split.origins + steps < len(split.series)
            if is_observed.any():
                actual = split.series[split.origins[is_observed] + steps]
                errors = compute_forecast_errors(forecast[is_observed, steps - 1], actual)
                rows.append((firm.subject, model, steps, *errors))
    key_schema = {"subject": pl.String, "model": pl.String, "steps": pl.Int64}
    return pl.DataFrame(
        rows, {**key_schema, **dict.fromkeys(_ERROR_METRICS, pl.Float64)}, orient="row"
    )


def summarize_forecast_errors(forecasts: pl.DataFrame) -> pl.DataFrame:
    """Average the RMSE in ``forecasts`` over firms: a row per model and a column per horizon."""
    errors = {
        f"rmse_{steps}": pl.col("rmse").filter(pl.col("steps") == steps).mean()
        for steps in FORECAST_HORIZONS
    }
    return forecasts.group_by("model", maintain_order=True).agg(**errors)
