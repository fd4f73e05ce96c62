"""The verdict and the findings that the regressions support."""

from collections.abc import Mapping

from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT, StockRegression
from ewom_core.formatting import format_count, format_p_value, format_signed
from ewom_core.results import Verdict
from ewom_core.stats.placebo import CircularShiftPlacebo
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

RECOMMENDED_DATE_COUNT = 60


def convert_to_basis_points(
    model: StockRegression, term: str = "sentiment"
) -> tuple[float, float, float]:
    """Return the slope of ``term`` and its 95% bounds, in basis points per SD of sentiment."""
    row, scale = model.fit.get_term_statistics(term), 10_000 * model.sentiment_sd
    return row["estimate"] * scale, row["low"] * scale, row["high"] * scale


def build_next_session_verdict(
    model: StockRegression, placebo: CircularShiftPlacebo, *, dates_only: bool = False
) -> Verdict:
    """Claim an effect only if the test of ``model`` and ``placebo`` both reject at 5%.

    ``dates_only`` says that most posts have no time of day.
    """
    if model.date_count < MIN_DATE_COUNT:
        return Verdict(
            "Too little data to say whether sentiment predicts returns",
            "posts and prices share "
            f"{format_count(model.date_count, 'trading session')}, "
            f"and a verdict needs {MIN_DATE_COUNT}.",
            effect="undetermined",
        )
    effect, low, high = convert_to_basis_points(model)
    p_value = model.fit.get_term_statistics("sentiment")["p_value"]
    evidence = (
        f"a session one standard deviation more bullish is followed by {format_signed(effect)} "
        f"basis points (95% interval {format_signed(low)} to {format_signed(high)}; "
        f"{format_p_value(p_value)}; placebo {format_p_value(placebo.p_value)})"
    )
    if dates_only:
        evidence += (
            "; as the posts have no time of day, this is the second session after their date, "
            "and the “Same session” model covers the first"
        )
    if p_value >= SIGNIFICANCE_LEVEL:
        return Verdict(
            "No evidence that sentiment predicts next-session returns",
            f"{evidence}.",
            effect="none",
        )
    if placebo.p_value > SIGNIFICANCE_LEVEL:
        return Verdict(
            "No reliable evidence that sentiment predicts next-session returns",
            f"{evidence}, but the same posts moved to the wrong dates too often do as well.",
            effect="none",
        )
    if effect > 0:
        return Verdict(
            "Bullish talk predicts higher next-session returns", f"{evidence}.", effect="positive"
        )
    return Verdict(
        "Bullish talk predicts lower next-session returns", f"{evidence}.", effect="negative"
    )


def describe_models(models: Mapping[str, StockRegression], *, dates_only: bool) -> dict[str, str]:
    """Return a paragraph for each of ``models``: its finding, and what it cannot show."""
    paragraphs = {}
    for name, term, finding, null_finding, interpretation in _MODEL_INTERPRETATIONS:
        if name in models:
            row = models[name].fit.get_term_statistics(term)
            direction = "higher" if row["estimate"] > 0 else "lower"
            sentence = (
                finding.format(direction) if row["p_value"] < SIGNIFICANCE_LEVEL else null_finding
            )
            statistics = f"t = {format_signed(row['t_value'])}, {format_p_value(row['p_value'])}"
            caveat = _DATE_ONLY_CAVEATS.get(name, interpretation) if dates_only else interpretation
            paragraphs[name] = f"{sentence} ({statistics}). {caveat}"
    return paragraphs


_DATE_ONLY_CAVEATS = {
    "same_session": "These posts have only a date, so this is the first session after it. A link "
    "may be foresight, or talk about news that came out after the previous close; without times "
    "of day the two cannot be told apart.",
    "next_session": "These posts have only a date, so this is the second session after it: the "
    "first whose whole move surely came after them. The verdict rests on it, and on the placebo.",
}

_MODEL_INTERPRETATIONS = (
    (
        "lecture",
        "sentiment",
        "Prices are {} where talk is more bullish",
        "Price levels show no link with sentiment",
        "This compares dear stocks with cheap ones and one season with another, and counts "
        "every stock-day as fresh evidence, though a price barely changes from day to day. "
        "It therefore finds a “significant” link in most samples where there is none.",
    ),
    (
        "same_session",
        "sentiment",
        "Returns are {} in sessions when talk is more bullish",
        "Returns show no link with the same session's talk",
        "Returns replace levels, each stock has its own average, and stocks that move together "
        "on one date count once. But people cheer a rise they have already seen, so a link "
        "here does not show that talk moves prices.",
    ),
    (
        "next_session",
        "sentiment",
        "Returns are {} in the session after more bullish talk",
        "The next session's return shows no link with talk",
        "Only posts written before a close are used to explain the move that follows it, so "
        "this is the one test of prediction. The verdict rests on it, and on the placebo.",
    ),
    (
        "asymmetry",
        "sentiment_x_bearish",
        "The slope is {} for stocks that were lately bearish",
        "Lately bearish stocks show no different slope",
        "Bearish is judged on the 20 sessions before, and the difference itself is tested. The "
        "lecture's split uses posts from the future, and only sets two slopes side by side.",
    ),
)
