"""The recommender's verdicts, and the sections in which reports and the terminal present it."""

import polars as pl

from ewom_core.analyses.recommender.options import MIN_STAR_DIFFERENCE
from ewom_core.analyses.recommender.product_profiles import STRENGTH, WEAKNESS
from ewom_core.formatting import format_count, format_list
from ewom_core.results import (
    Result,
    Section,
    Verdict,
    build_default_sections,
    build_terminal_section,
)

_TERMINAL_ROW_COUNT = 10


def build_recommender_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_recommender``."""
    frames, floats = result.frames, pl.selectors.float()
    accuracy = frames["accuracy"].with_columns(floats.round(4))
    recommendations = frames["recommendations"].select("author", "subject", "predicted", "reason")
    if not result.settings["author"]:
        recommendations = recommendations.head(_TERMINAL_ROW_COUNT)
    ranking = frames["ranking"].head(_TERMINAL_ROW_COUNT)
    tables = {
        "Held-out error, and its difference from the biases'": accuracy,
        "Recommendations": recommendations.with_columns(floats.round(2)),
        "The best products by the aspect weights": ranking.with_columns(floats.round(2)),
        "Aspects": frames["aspects"].drop("terms").with_columns(floats.round(2)),
    }
    return [*build_default_sections(result), build_terminal_section(tables)]


def build_customer_verdict(author: str, recommendations: pl.DataFrame) -> Verdict:
    """State the first of the ``recommendations`` for ``author``, or that there is none."""
    if recommendations.is_empty():
        return Verdict("Nothing is left to recommend", f"{author} has rated every product.")
    best = recommendations.row(0, named=True)
    return Verdict(
        f"{author} would most like {best['subject']}",
        f"we expect {best['predicted']:.1f} stars from them, against "
        f"{best['base'] + best['generosity']:.1f} for an average product.",
    )


def build_product_verdict(subject: str, profiles: pl.DataFrame, products: pl.DataFrame) -> Verdict:
    """State the strengths and weaknesses that ``profiles`` gives ``subject``, largest first."""
    profile = profiles.filter(subject=subject).sort(pl.col("stars") - pl.col("usual"))
    aspects_by_side = {
        "strong": profile.filter(standing=STRENGTH)["aspect"].reverse().to_list(),
        "weak": profile.filter(standing=WEAKNESS)["aspect"].to_list(),
    }
    summary = ", and ".join(
        f"{side} on {format_list(names)}" for side, names in aspects_by_side.items() if names
    )
    reviews = format_count(products.filter(subject=subject)["reviews"].item(), "review")
    reference = "the other products" if products.height > 1 else "its other aspects"
    predicate = f"is {summary}" if summary else "has no clear strength or weakness"
    return Verdict(f"{subject} {predicate}", f"judged from {reviews}, against {reference}.")


def build_ranking_verdict(ranking: pl.DataFrame, *, equal_weights: bool) -> Verdict:
    """State the first product of ``ranking``, and compare its score with the mean score."""
    best, mean_score = ranking.row(0, named=True), ranking["score"].to_numpy().mean()
    is_close = best["score"] - mean_score < MIN_STAR_DIFFERENCE
    caveat = ", which is too close to call" if is_close else ""
    weighting = "equal" if equal_weights else "your"
    return Verdict(
        f"{best['subject']} ranks first of {ranking.height:,} by {weighting} weights",
        f"it averages {best['score']:.2f} stars in {format_count(best['mentions'], 'mention')}, "
        f"against {mean_score:.2f} for all products{caveat}.",
    )
