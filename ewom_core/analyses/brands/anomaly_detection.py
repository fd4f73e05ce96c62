"""Detection of the intervals in which a count far exceeds its seasonal baseline.

Counts form a matrix of days by intraday bins. One model serves the number of posts, where each
bin's exposure is one, and the number of negative posts, where it is the number of posts.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.stats.regression import FloatArray

REFERENCE_DAYS = 28
"""The length of the trailing window from which a day's baseline is estimated."""
Z_THRESHOLD = 3.5
"""The minimum z-score of an anomaly, in standard deviations that include overdispersion."""
MIN_VOLUME_RATIO = 1.5
"""The minimum ratio of observed to expected posts in a volume anomaly."""
MIN_SHARE_INCREASE = 0.1
"""The minimum of the observed minus the expected share in a negativity anomaly."""

# Added for windows under a day, which are many, and again for volume, which has heavy tails.
_THRESHOLD_INCREMENT = 0.5
_MIN_EXCESS_COUNT = 8
_MIN_REFERENCE_POST_COUNT = 20
_SCALE_WINDOW_DAYS = 181
_OUTLIER_DAY_THRESHOLD = 2.5
_WINSORIZATION_THRESHOLD = 3.5
# A bin at the edge of an interval is trimmed if its excess is under this fraction of the peak's.
_MIN_PEAK_FRACTION = 0.1
_PRIOR_COUNT = 10
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, slots=True)
class AnomalyInterval:
    """The bins from ``start`` up to ``stop`` in the flattened matrix, with their peak z-score."""

    start: int
    stop: int
    z_score: float


@dataclass(frozen=True, slots=True)
class CountSeries:
    """Matrices of days by bins. ``counts`` is binomial if ``is_share``, and else Poisson."""

    counts: FloatArray
    exposure: FloatArray
    is_share: bool

    def estimate_baseline(self) -> tuple[FloatArray, FloatArray, np.ndarray]:
        """Return each bin's expected count, each day's reference exposure, and an inlier day mask.

        The fit is repeated without outlier days, so that a spike does not raise its own baseline.
        """
        is_inlier = np.ones(len(self.counts), bool)
        for _ in range(3):
            expected, _ = self._fit_seasonal_baseline(is_inlier)
            totals = (matrix.sum(axis=1) for matrix in (self.counts, expected, self.exposure))
            residuals = self.compute_deviance_residuals(*totals)
            median, scale = _compute_rolling_median_and_scale(residuals, _SCALE_WINDOW_DAYS)
            is_inlier = ~(residuals - median > _OUTLIER_DAY_THRESHOLD * scale)
        return *self._fit_seasonal_baseline(is_inlier), is_inlier

    def compute_z_scores(
        self,
        observed: FloatArray,
        expected: FloatArray,
        exposure: FloatArray,
        variance_inflation: FloatArray,
        is_inlier: np.ndarray,
    ) -> FloatArray:
        """Return the z-score of each window's log (odds) ratio of ``observed`` to ``expected``.

        The variance is the sampling variance times ``variance_inflation``, plus the overdispersion
        of the surrounding windows where ``is_inlier``. Real traffic is far more variable than a
        Poisson count.
        """
        window = _SCALE_WINDOW_DAYS * self.counts.shape[1]
        residuals = self.compute_deviance_residuals(observed, expected, exposure)
        residuals = residuals / np.sqrt(variance_inflation)
        log_ratio = np.log((observed + 0.5) / (expected + 0.5))
        information = expected / variance_inflation
        if self.is_share:
            log_ratio -= np.log((exposure - observed + 0.5) / (exposure - expected + 0.5))
            information = information * (1 - expected / exposure.clip(1))
        median, scale = _compute_rolling_median_and_scale(residuals, window)
        squares = np.minimum(residuals**2, (np.abs(median) + _WINSORIZATION_THRESHOLD * scale) ** 2)
        is_usable = is_inlier & ~np.isnan(residuals)
        excess_variance, total_information = (
            pl.Series(np.where(is_usable, values, 0))
            .rolling_sum(window, min_samples=1, center=True)
            .to_numpy()
            for values in (squares - 1, information)
        )
        overdispersion = excess_variance.clip(0) / total_information.clip(1)
        precision = (residuals / np.abs(log_ratio).clip(1e-6)) ** 2
        return residuals / np.sqrt(1 + overdispersion * precision)

    def compute_deviance_residuals(
        self, observed: FloatArray, expected: FloatArray, exposure: FloatArray
    ) -> FloatArray:
        """Return the signed root of the deviance, which is near standard normal under the model.

        It is NaN where ``exposure`` or ``expected`` is zero.
        """
        from scipy.special import kl_div

        deviance = kl_div(observed, expected)
        if self.is_share:
            deviance += kl_div(exposure - observed, exposure - expected)
        residuals = np.sign(observed - expected) * np.sqrt(2 * deviance.clip(0))
        return np.where((exposure > 0) & (expected > 0), residuals, np.nan)

    def _fit_seasonal_baseline(self, is_inlier: np.ndarray) -> tuple[FloatArray, FloatArray]:
        """Fit level × time-of-day × weekday factors to the days where ``is_inlier``.

        Return each bin's expected count, which is zero if the day's reference window has too few
        posts, and the exposure in each day's reference window.
        """
        counts, exposure = self.counts * is_inlier[:, None], self.exposure * is_inlier[:, None]
        posts = exposure if self.is_share else counts
        starts, stops = _compute_reference_windows(posts.sum(axis=1))

        def sum_reference_days(matrix: FloatArray) -> FloatArray:
            """Sum ``matrix`` over each day's reference window, excluding that day."""
            daily = matrix.sum(axis=1)
            cumulative = np.cumulative_sum(daily, include_initial=True)
            return cumulative[stops] - cumulative[starts] - daily

        def estimate_level(seasonality: FloatArray) -> FloatArray:
            numerator = sum_reference_days(counts) + 0.5
            denominator = sum_reference_days(exposure * seasonality)
            zeros = np.zeros(len(denominator))
            return np.divide(numerator, denominator, out=zeros, where=denominator > 1e-6)[:, None]

        weekday = np.arange(len(counts)) % 7
        seasonality = np.ones_like(exposure)
        for _ in range(2):
            fitted = exposure * seasonality * estimate_level(seasonality)
            seasonality *= _compute_smoothed_ratio(counts.sum(axis=0), fitted.sum(axis=0))
            if len(counts) >= REFERENCE_DAYS:
                fitted = exposure * seasonality * estimate_level(seasonality)
                totals = (np.bincount(weekday, matrix.sum(axis=1)) for matrix in (counts, fitted))
                seasonality *= _compute_smoothed_ratio(*totals)[weekday, None]
        rate = seasonality * estimate_level(seasonality)
        has_baseline = sum_reference_days(posts) >= _MIN_REFERENCE_POST_COUNT
        rate = (rate.clip(max=0.99) if self.is_share else rate) * has_baseline[:, None]
        return rate * self.exposure, sum_reference_days(exposure)


def find_anomaly_intervals(series: CountSeries) -> tuple[list[AnomalyInterval], FloatArray]:
    """Return the anomalous intervals of ``series``, and the expected count of each bin.

    Trailing windows of one bin and of half, one and two days are tested; or, if a bin is a day,
    of one, two and seven days.
    """
    baseline, reference_exposure, is_inlier_day = series.estimate_baseline()
    bins_per_day = baseline.shape[1]
    has_baseline = (baseline > 0).ravel()
    vectors = [m.ravel() * has_baseline for m in (series.counts, baseline, series.exposure)]
    counts, expected_counts, _ = vectors
    # The z-score and the observed-to-expected ratio of the strongest window that covers each bin.
    peak_z_scores, peak_ratios = np.zeros(len(counts)), np.ones(len(counts))
    lengths = (1, bins_per_day // 2, bins_per_day, 2 * bins_per_day)
    for length in (1, 2, 7) if bins_per_day == 1 else lengths:
        observed, expected, exposure = (_compute_trailing_sum(each, length) for each in vectors)
        is_inlier = _compute_trailing_sum(np.repeat(~is_inlier_day, bins_per_day), length) == 0
        # The baseline is itself an estimate.
        inflation = 1 + exposure / np.repeat(reference_exposure, bins_per_day).clip(1)
        z_scores = series.compute_z_scores(observed, expected, exposure, inflation, is_inlier)
        increment_count = (length < bins_per_day) + (not series.is_share)
        threshold = Z_THRESHOLD + _THRESHOLD_INCREMENT * increment_count
        min_excess = (
            MIN_SHARE_INCREASE * exposure if series.is_share else (MIN_VOLUME_RATIO - 1) * expected
        )
        is_large = observed - expected >= min_excess.clip(_MIN_EXCESS_COUNT)
        for end in np.flatnonzero((z_scores >= threshold) & is_large):
            window = slice(max(end + 1 - length, 0), end + 1)
            is_stronger = z_scores[end] > peak_z_scores[window]
            peak_ratios[window][is_stronger] = observed[end] / expected[end]
            peak_z_scores[window] = peak_z_scores[window].clip(z_scores[end])

    intervals = []
    edges = np.flatnonzero(np.diff(peak_z_scores > 0, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        # A long window extends beyond a short spike, so keep the maximum subarray of the counts'
        # excess over the midpoint between the baseline and the spike's level.
        run = slice(start, stop)
        peak_ratio = peak_ratios[run][peak_z_scores[run].argmax()]
        ratio = min(peak_ratio, counts[run].sum() / expected_counts[run].sum())
        excess = counts[run] - expected_counts[run] * (1 + ratio) / 2
        gains = np.cumulative_sum(excess - _MIN_PEAK_FRACTION * excess.max(), include_initial=True)
        last = int((gains - np.minimum.accumulate(gains)).argmax())
        first = last - int(gains[last::-1].argmin())
        if last > first:
            z_score = float(peak_z_scores[run].max())
            intervals.append(AnomalyInterval(int(start + first), int(start + last), z_score))
    return intervals, baseline


def _compute_reference_windows(daily_posts: FloatArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop of each day's reference window: the four weeks up to that day.

    The first two weeks are each other's reference. A window with too few posts is extended
    backward, and then forward.
    """
    day = np.arange(len(daily_posts))
    cumulative = np.cumulative_sum(daily_posts, include_initial=True)
    min_count = _MIN_REFERENCE_POST_COUNT
    latest_starts = np.searchsorted(cumulative, cumulative[:-1] - min_count, side="right") - 1
    starts = np.minimum(day - REFERENCE_DAYS, latest_starts).clip(0)
    earliest_stops = np.searchsorted(cumulative, cumulative[starts] + daily_posts + min_count)
    stops = np.maximum(day.clip(REFERENCE_DAYS // 2) + 1, earliest_stops)
    return starts, stops.clip(max=len(daily_posts))


def _compute_trailing_sum(values: FloatArray, length: int) -> FloatArray:
    return np.convolve(values, np.ones(length))[: len(values)]


def _compute_smoothed_ratio(observed: np.ndarray, expected: np.ndarray) -> FloatArray:
    return (observed + _PRIOR_COUNT) / (expected + _PRIOR_COUNT)


def _compute_rolling_median_and_scale(
    z_scores: FloatArray, window: int
) -> tuple[FloatArray, FloatArray]:
    """Return the centered rolling median and MAD scale of ``z_scores``. The scale is at least 1."""

    def compute_rolling_median(values: FloatArray) -> FloatArray:
        series = pl.Series(values, nan_to_null=True)
        return series.rolling_median(window, min_samples=1, center=True).to_numpy()

    median = compute_rolling_median(z_scores)
    return median, np.fmax(_MAD_TO_SD * compute_rolling_median(np.abs(z_scores - median)), 1)
