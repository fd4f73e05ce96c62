"""The verdict on the effect of responding, from the matched-control estimate."""

from dataclasses import dataclass

import numpy as np

from ewom_core.analyses.responses.estimates import MIN_CLUSTER_COUNT, EffectEstimate
from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.analyses.responses.matched_controls import (
    IS_IN_DIP,
    MatchedControlEstimate,
    MatchedSample,
    build_matched_sample,
    estimate_before_after,
    estimate_matched_effect,
    get_min_pre_period_count,
)
from ewom_core.analyses.responses.options import DEFAULT_HORIZON
from ewom_core.formatting import format_count, format_list, format_p_value, format_signed
from ewom_core.results import Verdict
from ewom_core.stages import stage
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

RECOMMENDED_FIRM_COUNT = 30


@dataclass(frozen=True, slots=True)
class ControlComparison:
    """The matched-control estimate and its interpretation."""

    sample: MatchedSample | None
    """None if no firm has enough reviews on both sides of its onset."""
    estimate: MatchedControlEstimate | None
    """None if too few control firms match."""
    verdict: Verdict
    notes: tuple[str, ...]

    @property
    def before_after(self) -> EffectEstimate | None:
        """The naive estimate, for the same firms as ``estimate`` if there is one."""
        source = self.estimate or self.sample
        return estimate_before_after(source.starts) if source else None

    @property
    def measured_gain(self) -> float | None:
        """The stars per reply, or None unless the effect is significantly positive."""
        gain = self.estimate.stars_per_reply if self.estimate else np.nan
        return gain if gain > 0 and self.verdict.effect == "positive" else None

    @property
    def recommendation(self) -> str:
        """The action that the verdict suggests to a review manager."""
        return _format_recommendation(self.verdict, self.estimate)


@stage("Comparing the firms")
def compare_with_controls(
    reviews: ReviewHistories, *, horizon: int = DEFAULT_HORIZON
) -> ControlComparison:
    """Estimate the effect of replying on the ``horizon`` ratings after each onset."""
    sample = build_matched_sample(reviews, horizon=horizon)
    estimate = estimate_matched_effect(sample) if sample else None
    notes = (*reviews.notes, *_build_notes(reviews, sample, estimate))
    return ControlComparison(sample, estimate, _build_verdict(reviews, sample, estimate), notes)


def _build_verdict(
    reviews: ReviewHistories,
    sample: MatchedSample | None,
    estimate: MatchedControlEstimate | None,
) -> Verdict:
    """Judge the effect of replying from ``estimate``; undetermined without a standard error."""
    if not (sample and estimate and estimate.effect.std_error > 0):
        reason = _explain_undetermined_effect(reviews, sample)
        return Verdict(
            "This data cannot show whether responding works", reason, effect="undetermined"
        )
    effect = estimate.effect
    evidence = (
        f"after {format_count(effect.n, 'firm')} began replying, the next {sample.horizon} "
        f"reviews averaged {abs(effect.estimate):.2f} stars "
        f"{'more' if effect.estimate > 0 else 'less'} "
        f"than at {estimate.control_firm_count} firms that were in the same position and did not "
        f"reply (95% interval {format_signed(effect.low, 2)} to {format_signed(effect.high, 2)}, "
        f"{format_p_value(effect.p_value)})."
    )
    if effect.p_value >= SIGNIFICANCE_LEVEL:
        return Verdict("No evidence that responding changed ratings", evidence, effect="none")
    if effect.estimate > 0:
        return Verdict("Ratings rose with responding", evidence, effect="positive")
    return Verdict("Ratings fell with responding", evidence, effect="negative")


def _explain_undetermined_effect(reviews: ReviewHistories, sample: MatchedSample | None) -> str:
    """Say what ``reviews`` lacks: replies, a firm that begins replying, or control firms."""
    if sample is None and not reviews.table["answered"].any():
        return (
            "no review has a reply. If some were answered, the file needs a column with the "
            "reply's text, its date, or a yes or no called “replied”."
        )
    if sample is None:
        return (
            f"no firm begins replying regularly with {get_min_pre_period_count(reviews.window)} "
            f"reviews before that and {reviews.window} after, so there is no before and after to "
            "compare."
        )
    change = estimate_before_after(sample.starts).estimate
    requirement = (
        f"{MIN_CLUSTER_COUNT} or more firms that do not reply and were once in the same position; "
        f"the data has {format_count(len(sample.control_firms), 'firm')} that could serve"
    )
    suffix = (
        ", but too few of them are comparable"
        if len(sample.control_firms) >= MIN_CLUSTER_COUNT
        else ""
    )
    return (
        f"ratings moved {format_signed(change, 2)} stars after replies began, but ratings also "
        "move by themselves, most of all after a bad run. Telling the two apart takes "
        f"{requirement}{suffix}."
    )


def _format_recommendation(verdict: Verdict, estimate: MatchedControlEstimate | None) -> str:
    """Return advice for the effect of ``verdict``, quoting ``estimate`` if positive or none."""
    if verdict.effect == "positive" and estimate:
        gain_sentence = (
            f"Each reply to a negative review went with about {estimate.stars_per_reply:.1f} stars "
            "added to later reviews in all. "
        )
        return (
            f"Keep replying. {gain_sentence if estimate.stars_per_reply > 0 else ''}The rise "
            "includes whatever else the firms changed at the time, such as fixing what people "
            "complained of."
        )
    if verdict.effect == "none" and estimate:
        return (
            f"Do not budget for a gain above {max(estimate.effect.high, 0):.2f} stars. Replies may "
            "still be worth writing for the customers who read them; ratings do not show that."
        )
    if verdict.effect == "negative":
        return (
            "Find out what else changed when replies began, such as a new product or price. "
            "Replies can also draw out complaints that would have gone unwritten."
        )
    return (
        "Add the reviews of similar firms or branches that do not reply. Better still, begin "
        "replying at a random half of your branches. Until then, plan with an assumed gain in "
        "the response simulator."
    )


def _build_notes(
    reviews: ReviewHistories,
    sample: MatchedSample | None,
    estimate: MatchedControlEstimate | None,
) -> list[str]:
    """Return notes on dips, undated replies, excluded or few firms, and edited reviews."""
    notes = []
    if sample:
        if dip_count := sample.starts.filter(IS_IN_DIP).height:
            notes.append(
                f"{dip_count} of {format_count(sample.starts.height, 'firm')} began replying in "
                "a dip, so a plain before-and-after comparison overstates the effect."
            )
        if undated_subjects := [
            firm.subject for firm in sample.treated_firms if np.isnan(firm.reply_days).all()
        ]:
            notes.append(
                f"Replies have no dates at {format_list(undated_subjects, max_items=3)}, so the "
                "start is the first review answered. If older reviews were answered later, "
                "correct the date."
            )
        treated_subjects = {firm.subject for firm in sample.treated_firms}
        if short_subjects := [
            firm.subject
            for firm in reviews.filter_by_response_pattern("starts")
            if firm.subject not in treated_subjects
        ]:
            notes.append(
                f"Left out, with too few reviews around the start: {format_list(short_subjects)}."
            )
    if sample and estimate:
        pairs = zip(sample.treated_firms, sample.match_indices, strict=True)
        if unmatched_subjects := [firm.subject for firm, rows in pairs if not len(rows)]:
            notes.append(
                f"Left out, with too few comparable firms: {format_list(unmatched_subjects)}."
            )
        if (firm_count := estimate.effect.n + estimate.control_firm_count) < RECOMMENDED_FIRM_COUNT:
            notes.append(
                f"The estimate rests on only {firm_count} firms; {RECOMMENDED_FIRM_COUNT} or more "
                "are advisable."
            )
    else:
        notes.append(
            "Without comparable firms, the simulator's plans and the fitted effort α are "
            "scenarios, not proven effects."
        )
    # The one-day tolerance allows for replies that have a date and no time.
    edited_count = sum(
        int((firm.reply_days < firm.days - 1).sum()) for firm in reviews.firms.values()
    )
    if edited_count:
        notes.append(
            f"Dated after their own reply: {format_count(edited_count, 'review')}. The site shows "
            "a review's last edit, so those stars may have been changed after the reply."
        )
    return notes
