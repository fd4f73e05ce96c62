"""The order of the stages from reviews to the effect of responding."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import polars as pl

from ewom_core.analyses.responses import (
    firm_plots,
    forecasts,
    matched_controls,
    placebos,
    plots,
    propensity_matching,
    reply_statistics,
    staggered_did,
    text_analysis,
)
from ewom_core.analyses.responses.arrivals import build_arrivals_table
from ewom_core.analyses.responses.estimates import EffectEstimate, build_estimates_table
from ewom_core.analyses.responses.firm_scenarios import build_scenarios_table, fit_firm_scenarios
from ewom_core.analyses.responses.histories import ReviewHistories, build_review_histories
from ewom_core.analyses.responses.model_fitting import build_fit_table, fit_history
from ewom_core.analyses.responses.options import RatingGoal, ResponseEffectOptions
from ewom_core.analyses.responses.report import build_effect_sections
from ewom_core.analyses.responses.verdict import ControlComparison, compare_with_controls
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_list
from ewom_core.progress import Progress
from ewom_core.results import Figures, Result
from ewom_core.stages import Context, stage
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL


def run_response_effect(
    datasets: Mapping[DatasetKind, Dataset], options: ResponseEffectOptions, context: Context
) -> Result:
    """Estimate the effect of responding in ``datasets["posts"]``, and fit each firm's model.

    Raises ``EwomError`` if the posts lack ratings or times, or no firm has enough reviews.
    """
    return ResponseEffectAnalysis(datasets, options, context).result


class ResponseEffectAnalysis:
    """The stages of ``run_response_effect``. Each runs through ``context`` on first access."""

    def __init__(
        self,
        datasets: Mapping[DatasetKind, Dataset],
        options: ResponseEffectOptions,
        context: Context,
    ) -> None:
        self.posts, self.options, self.context = datasets["posts"], options, context

    @cached_property
    def reviews(self) -> ReviewHistories:
        """The filtered reviews, as one history per firm."""
        options = self.options
        return self.context.run(
            build_review_histories,
            self.posts,
            filters=options.filters,
            window=options.window,
            negative_threshold=options.negative,
            onset_dates=options.began,
        )

    @cached_property
    def comparison(self) -> ControlComparison:
        """The matched-control estimate, with its verdict and notes."""
        return self.context.run(compare_with_controls, self.reviews, horizon=self.options.later)

    @cached_property
    def placebo_estimates(self) -> FloatArray | None:
        """Before-and-after changes without treatment, in stars. None if no firm is treated."""
        return self.context.run(placebos.sample_placebos, self.comparison, self.options.window)

    @cached_property
    def propensity_match(self) -> propensity_matching.PropensityMatch | None:
        """The matched difference-in-differences. None if too few firms match."""
        return self.context.run(
            propensity_matching.match_treated_firms,
            self.reviews,
            self.comparison,
            self.options.match_on,
        )

    @cached_property
    def panel_estimates(self) -> staggered_did.PanelEstimates:
        """The two-way fixed effects and group-time ATT estimates."""
        return self.context.run(staggered_did.estimate_panel_effects, self.reviews)

    @cached_property
    def rating_changes(self) -> reply_statistics.RatingChangeSummary:
        """The change in the mean rating around answered and unanswered negative reviews."""
        return self.context.run(reply_statistics.summarize_rating_changes, self._negative_reviews)

    @cached_property
    def text_changes(self) -> pl.DataFrame:
        """The ``texts`` table: how later negative reviews differ after a reply."""
        return self.context.run(
            text_analysis.estimate_text_changes,
            self._word_counts,
            self._negative_reviews,
            self.options.window,
        )

    @cached_property
    def discriminative_terms(self) -> text_analysis.AnsweredReviewTerms | None:
        """The words that distinguish answered reviews. None with too few texts."""
        return self.context.run(text_analysis.rank_answered_terms, self._word_counts, self.reviews)

    @cached_property
    def _negative_reviews(self) -> pl.DataFrame | None:
        return self.context.run(reply_statistics.build_negative_review_table, self.reviews)

    @cached_property
    def _word_counts(self) -> text_analysis.ReviewWordCounts:
        return self.context.run(text_analysis.count_words, self.reviews)

    @cached_property
    def effects(self) -> pl.DataFrame:
        """The ``effect`` table: the matched-control estimate first, and the placebo last."""
        matched, before_after = self.comparison.estimate, self.comparison.before_after
        estimates: dict[str, EffectEstimate | None] = {
            "same_dip": matched.effect if matched else None,
            "before_after": before_after,
            "matched_did": self.propensity_match.effect if self.propensity_match else None,
            "fixed_effects": self.panel_estimates.fixed_effects,
            "cohort": self.panel_estimates.group_time_att,
            "answered_reviews": self.rating_changes.difference,
        }
        table = build_estimates_table(estimates, "method")
        if self.placebo_estimates is None or before_after is None:
            return table
        placebo_row = {
            "method": "placebo" if matched else "shuffled_placebo",
            **placebos.summarize_placebos(self.placebo_estimates),
            "n": before_after.n,
        }
        return table.vstack(pl.DataFrame([placebo_row], table.schema))

    @cached_property
    def starts(self) -> pl.DataFrame:
        """The ``starts`` table: each treated firm's rating before and after its onset."""
        sample, estimate = self.comparison.sample, self.comparison.estimate
        return matched_controls.build_starts_table(sample, estimate) if sample else pl.DataFrame()

    @cached_property
    def firms(self) -> pl.DataFrame:
        """The ``firms`` table: each firm's response pattern, reply rate and delay."""
        return reply_statistics.build_firms_table(self.reviews)

    @property
    def figures(self) -> Figures:
        """Every figure. Each runs only the stages that it plots, and requires their results."""
        return Figures(
            around_the_start=lambda: plots.plot_ratings_around_onset(
                self.comparison, self.options.window
            ),
            methods=lambda: plots.plot_effect_estimates(self.effects),
            placebo=lambda: plots.plot_placebo_distribution(
                self.comparison, _require_result(self.placebo_estimates)
            ),
            balance=lambda: plots.plot_covariate_balance(_require_result(self.propensity_match)),
            overlap=lambda: plots.plot_propensity_overlap(_require_result(self.propensity_match)),
            event_time=lambda: plots.plot_event_study(self.panel_estimates),
            roc=lambda: plots.plot_roc_curve(_require_result(self.discriminative_terms)),
        )

    @cached_property
    def result(self) -> Result:
        """Every table and supported figure, for all firms.

        Raises ``InsufficientDataError`` if no firm is treated and no firm's model can be fitted.
        """
        reviews, options, comparison = self.reviews, self.options, self.comparison
        match, terms = self.propensity_match, self.discriminative_terms
        fit_table = self.context.run(_fit_all_firms, reviews)
        unfitted = fit_table.drop_nulls("problem")
        if unfitted.height == len(reviews.firms) and not comparison.sample:
            subject, problem = unfitted["subject", "problem"].row(0)
            suffix = " No other firm can be either." if len(reviews.firms) > 1 else ""
            raise InsufficientDataError(f"{subject} cannot be studied: {problem}.{suffix}")
        scenarios = self.context.run(fit_firm_scenarios, reviews, comparison.measured_gain)
        frames = {
            "effect": self.effects,
            "starts": self.starts,
            "firms": self.firms,
            "fit": fit_table,
            "scenarios": build_scenarios_table(scenarios, RatingGoal()),
            "arrivals": build_arrivals_table(reviews.firms.values()),
            "rating_changes": self.rating_changes.table,
            "balance": match.balance if match else pl.DataFrame(),
            "event_time": self.panel_estimates.event_study,
            "texts": self.text_changes,
            "terms": terms.terms if terms else pl.DataFrame(),
            "checks": self._build_checks_table(),
        }
        if options.forecasts:
            frames["forecasts"] = self.context.run(_forecast_all_firms, reviews)
            frames["forecast_summary"] = forecasts.summarize_forecast_errors(frames["forecasts"])
        result = Result(
            title="The effect of responding to reviews",
            verdict=comparison.verdict,
            frames={name: frame for name, frame in frames.items() if frame.width},
            settings={**reviews.settings, "match_on": list(options.match_on)},
            figures=self._select_supported_figures(),
            notes=(*comparison.notes, *self._iter_diagnostic_notes(unfitted["subject"].to_list())),
            layout=build_effect_sections,
        )
        return attach_provenance(result, options, self.posts)

    def _select_supported_figures(self) -> Figures:
        """Return the figures whose underlying estimates exist, without building them."""
        requirements = {
            "around_the_start": self.comparison.sample,
            "methods": self.effects.height,
            "placebo": self.comparison.sample,
            "balance": self.propensity_match,
            "overlap": self.propensity_match,
            "event_time": self.panel_estimates.group_time_att,
            "roc": self.discriminative_terms,
        }
        figures = self.figures
        return Figures(
            **{name: partial(figures.__getitem__, name) for name in figures if requirements[name]}
        )

    def _build_checks_table(self) -> pl.DataFrame:
        """Return (check, value) rows of sample sizes and diagnostics, null where unavailable."""
        estimate = self.comparison.estimate
        checks = {
            "reviews": self.reviews.table.height,
            "replies": self.reviews.table["answered"].sum(),
            "firms": len(self.reviews.firms),
            "firms_compared": estimate and estimate.effect.n,
            "control_firms": estimate and estimate.control_firm_count,
            "stars_per_reply": self.comparison.measured_gain,
            "unmatched_firms": self.propensity_match and self.propensity_match.unmatched_count,
            "auc": self.discriminative_terms and self.discriminative_terms.auc,
        }
        schema = {"check": pl.String, "value": pl.Float64}
        return pl.DataFrame(list(checks.items()), schema, orient="row")

    def _iter_diagnostic_notes(self, unfitted_subjects: list[str]) -> Iterator[str]:
        """Yield notes on ``unfitted_subjects`` and on covariates that matching left unbalanced."""
        if unfitted_subjects:
            subjects = format_list(unfitted_subjects)
            yield f"The rating model was not fitted for {subjects}: its table says why."
        if self.propensity_match and (covariates := self.propensity_match.unbalanced_covariates):
            yield f"Matching left {format_list(covariates)} unbalanced, so its estimate is weak."


class SingleFirmAnalysis:
    """The fit, arrival tests, forecasts and figures of the firm ``subject`` in ``reviews``."""

    def __init__(self, reviews: ReviewHistories, subject: str, context: Context) -> None:
        self.reviews, self.history, self._context = reviews, reviews.get_firm(subject), context

    @cached_property
    def fit(self) -> Mapping[str, Any]:
        """The firm's row of the ``fit`` table."""
        return self._context.run(_fit_one_firm, self.reviews, self.history.subject)

    @property
    def is_autocorrelated(self) -> bool:
        """Whether the Ljung–Box test rejects independence. Requires a ``fit`` without a problem."""
        return bool(self.fit["dependence_p_value"] < SIGNIFICANCE_LEVEL)

    @cached_property
    def arrivals(self) -> pl.DataFrame:
        """The firm's rows of the ``arrivals`` table."""
        return build_arrivals_table([self.history])

    @cached_property
    def forecast_summary(self) -> pl.DataFrame:
        """Each model's RMSE by horizon. Empty if the firm has too few reviews."""
        return self._context.run(_forecast_one_firm, self.reviews, self.history.subject)

    @property
    def figures(self) -> Figures:
        """The firm's figures. ``forecast`` requires a ``fit`` without a ``problem``."""
        firm, window = self.history, self.reviews.window
        return Figures(
            history=partial(firm_plots.plot_rating_history, firm, window),
            daily_counts=partial(firm_plots.plot_daily_counts, firm),
            interarrival_times=partial(firm_plots.plot_interarrival_qq, firm),
            forecast=lambda: firm_plots.plot_rating_forecast(
                firm, fit_history(firm, window).diffusion, window
            ),
        )


def _require_result[T](stage_result: T | None) -> T:
    if stage_result is None:
        raise InsufficientDataError("The reviews have too few firms or replies for this figure.")
    return stage_result


@stage("Fitting the rating models", cache_size=1)
def _fit_all_firms(reviews: ReviewHistories) -> pl.DataFrame:
    return build_fit_table(reviews.firms.values(), reviews.window)


@stage("Fitting the rating model")
def _fit_one_firm(reviews: ReviewHistories, subject: str) -> Mapping[str, Any]:
    return build_fit_table([reviews.firms[subject]], reviews.window).row(0, named=True)


@stage("Forecasting", cache_size=1)
def _forecast_all_firms(
    reviews: ReviewHistories, *, progress: Progress | None = None
) -> pl.DataFrame:
    firms = list(reviews.firms.values())
    return forecasts.build_forecast_error_table(firms, reviews.window, progress=progress)


@stage("Fitting ARIMA and GARCH")
def _forecast_one_firm(reviews: ReviewHistories, subject: str) -> pl.DataFrame:
    errors = forecasts.build_forecast_error_table([reviews.firms[subject]], reviews.window)
    return forecasts.summarize_forecast_errors(errors)
