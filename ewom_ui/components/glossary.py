"""Definitions of technical terms, for the tooltips of verdicts and column headings."""

import re

# Keyed by the regular expression that matches the term in a sentence or heading.
_DEFINITIONS = {
    r"p [<=]|p-value": "**p** is how often luck alone would give a result this strong. "
    "Below 0.05 counts as evidence.",
    r"adjusted p|Bonferroni": "An **adjusted p-value** allows for how many tests were tried.",
    r"95% (interval|low|high)": "A **95% interval** is the range of true values that the data "
    "leaves plausible.",
    r"standard deviation": "A **standard deviation** is a usual distance from the average.",
    r"standard error": "The **standard error** is the usual size of an estimate's miss.",
    r"t$|t-statistic": "**t** is an estimate over its standard error. Beyond ±2, luck is unlikely.",
    r"basis point|bp\b": "A **basis point** is 0.01%.",
    r"session": "A **session** is one trading day.",
    r"placebo": "A **placebo** repeats the test where there can be no effect, to see what it "
    "finds anyway.",
    r"sharpe": "The **Sharpe ratio** is a year's return over its usual swing. Above 1 is good.",
    r"R²": "**R²** is the share of the variation that a model accounts for.",
    r"net sentiment": "**Net sentiment** is the percentage of posts that are positive, less the "
    "percentage that are negative.",
    r"share of voice": "**Share of voice** is a brand's share of all the posts.",
    r"held-out": "**Held-out** data is hidden from a model while it learns, and then tests it.",
    r"F1\b": "**F1** is 1 for a model that finds all of a class and nothing else. **Macro F1** is "
    "its mean over the classes.",
    r"precision": "**Precision** is the share of a class's predictions that are right.",
    r"recall": "**Recall** is the share of a class's texts that are found.",
    r"support$": "**Support** is the number of texts in the class.",
    r"AUC\b": "**AUC** is the chance that a true case outranks a false one. Guessing gives 0.5.",
    r"rank correlation": "A **rank correlation** of 1 is a perfect order, and 0 is chance.",
    r"recent mean": "The **recent mean** guesses the same for every review: what the latest got.",
    r"RMSE": "**RMSE** is the typical miss: lower is better.",
    r"MAPE": "**MAPE** is the mean miss, as a share of what really happened.",
    r"sMAPE": "**sMAPE** is the mean miss, as a share of the average of forecast and outcome.",
    r"z-score": "A **z-score** is a distance from the expected value, in standard deviations.",
    r"ATT\b": "The **ATT** is the average treatment effect on the firms that were treated.",
    r"specification": "A **specification** is one set of choices for testing the same question.",
    r"chi-square": "**Chi-square** grows as two groups differ by more than luck would make them.",
    r"gain ratio": "The **gain ratio** is how well a word alone tells two groups apart, up to 1.",
    r"cosine": "A **cosine** of 1 means alike, and 0 means unrelated.",
    r"TF-IDF": "**TF-IDF** weighs a word by how often a text uses it and how few others do.",
    r"idf\b(?<!-idf)": "**df** is the number of documents that hold a word, out of N. **idf** "
    "makes the rarer words count for more.",
    r"bullish|bearish": "**Bullish** talk expects a price to rise, and **bearish** talk to fall.",
    r"rotations": "**Rotations** are the placebo's runs, each with the posts on other dates.",
    r"DAN2": "**DAN2** is a neural network that adds layers for as long as they help.",
    r"SVM": "An **SVM** (support vector machine) is a standard classifier.",
    r"BiLSTM": "A **BiLSTM** is a neural network that reads a text forwards and backwards.",
}


def find_definitions(text: str) -> str | None:
    """Return the Markdown definitions of the terms in ``text``, or None if it has none."""
    matches = (
        definition
        for pattern, definition in _DEFINITIONS.items()
        if re.search(rf"(?<![\w'’])(?:{pattern})", text, re.IGNORECASE)
    )
    return "\n\n".join(matches) or None
