"""A tab for each of the five stages: its rule, with the current data's counts, and its output."""

import polars as pl
import streamlit as st

from ewom_core.formatting import format_count
from ewom_core.sentiment.features.taxonomy import (
    ASPECTS,
    FORMS,
    GROUP_WEIGHTS,
    MIN_AFFINITY,
    MIN_FORM_COUNT,
    MIN_PHRASE_COUNT,
    SENTIMENT_GROUPS,
    UNSHIFTED,
)
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown
from ewom_ui.views.features import editors
from ewom_ui.views.features.controls import FeaturePage


def render_frequency_stage(page: FeaturePage) -> None:
    """Render the word groups by document frequency, and the synonym editor."""
    fitted = page.analysis.fitted
    words, threshold = fitted.stages.words, fitted.stages.min_document_frequency
    text_count = len(fitted.training_classes)
    selected = words.filter("kept").drop("kept")
    st.markdown(
        "**Keep the words that are common enough to learn from.** Words are grouped by stem and "
        f"synonym, and a group stays if {threshold} of the {text_count:,} training texts "
        f"hold it. That keeps **{selected.height:,} of {words.height:,}** groups."
    )
    left, right = st.columns(2)
    with left:
        figure = page.analysis.figures["document_frequency"]
        widgets.render_chart(figure, "Groups of words by the number of texts that hold them")
    with right:
        widgets.render_table(
            selected.select("word", "texts", "members"), "The groups kept", height=360
        )
    editors.render_synonym_editor()


def render_affinity_stage(page: FeaturePage) -> None:
    """Render the candidate phrases by affinity, and those that were selected."""
    phrases = page.analysis.fitted.stages.phrases
    selected = phrases.filter("kept").drop("kept")
    selected = selected.sort(
        pl.col("uses") * pl.col("affinity"), descending=True, maintain_order=True
    )
    st.markdown(
        "**Join the words that belong together.** A run of two or three words becomes one feature "
        f"if it is used {MIN_PHRASE_COUNT} times and its affinity is {MIN_AFFINITY} or more. "
        f"That keeps **{selected.height:,} of {phrases.height:,}** runs. Where a phrase occurs, "
        "its words no longer count alone."
    )
    st.latex(r"\text{affinity} = \frac{\text{uses of the phrase}}{\text{uses of its rarest word}}")
    if selected.height:
        phrase, count, rarest_word_count, affinity = selected.row(0)
        calculation = f"{count:,} ÷ {rarest_word_count:,} = {affinity:.2f}"
        st.caption(
            f"For “{escape_markdown(phrase)}” that is {calculation}.",
            text_alignment="center",
        )
    left, right = st.columns(2)
    with left:
        widgets.render_chart(
            page.analysis.figures["affinity"], "Runs of words by their uses and affinity"
        )
    with right:
        widgets.render_table(selected, "The phrases kept", height=360)


def render_valence_stage(page: FeaturePage) -> None:
    """Render the negated, intensified and diminished features, and the shifter editor."""
    stages = page.analysis.fitted.stages
    shifted = stages.lexicon_table.filter(pl.col("form") != FORMS[UNSHIFTED])
    form_counts = ", ".join(f"{shifted.filter(form=form).height:,} {form}" for form in FORMS[1:])
    st.markdown(
        "**“Not good” is not “good”.** A negator reaches three words, or to the next punctuation; "
        f"an intensifier or diminisher reaches one. A form used {MIN_FORM_COUNT} times becomes "
        f"a feature of its own: **{form_counts}**. A rarer form follows its plain one, mirrored if "
        "negated and otherwise one step stronger or weaker."
    )
    left, right = st.columns(2)
    with left:
        widgets.render_chart(
            page.analysis.figures["valence"], "Shifted forms beside their plain ones"
        )
    with right:
        rows = shifted.select("feature", "uses", "lean", "group")
        widgets.render_table(rows, "The shifted forms kept", {"lean": "%+.2f"}, height=400)
    editors.render_shifter_editor()


def render_scoring_stage(page: FeaturePage) -> None:
    """Render the features by information gain, and the editor of their sentiment groups."""
    stages = page.analysis.fitted.stages
    lexicon, thresholds = stages.lexicon_table, stages.statistics.gain_thresholds.tolist()
    low, middle, high = thresholds
    st.markdown(
        f"**Let the labels score each of the {lexicon.height:,} features.** *Information gain* is "
        "how much knowing that a text holds the feature reduces doubt about its label. The lower "
        f"half is neutral; from {low:.4f}, {middle:.4f} and {high:.4f} bits a feature is "
        "somewhat, very and extremely telling. Its *lean*, the mean label of its texts minus the "
        "mean of all, gives the side. Negative weights are heavier, to catch complaints."
    )
    st.latex(r"\text{gain} = H(\text{label}) - H(\text{label} \mid \text{feature present or not})")
    widgets.render_chart(page.analysis.figures["information_gain"], "Features by lean and gain")
    summary = stages.summarize_by("group", SENTIMENT_GROUPS).insert_column(
        1, pl.Series("weight", GROUP_WEIGHTS)
    )
    widgets.render_table(summary.reverse(), "The seven sentiment groups", {"weight": "%.1f"})
    st.caption(
        "The labels decide, not a dictionary: a harmless word that mostly appears in complaints "
        "is scored as negative. And no group holds evidence *for* neutral, so a mark of neutral "
        "texts, such as “?”, is forced to one side."
    )
    if page.options.variant == "profiles":
        st.info("Label profiles replaces these weights with strengths: see the next stage.")
    rows = lexicon.select("feature", "group", "weight", "texts", "information_gain", "lean")
    editors.render_lexicon_editor(rows, "groups", "The lexicon")


def render_aspect_stage(page: FeaturePage) -> None:
    """Render the seven dimensions of the selected variant: aspects or profile clusters."""
    if page.options.variant == "paper":
        _render_paper_aspects(page)
    else:
        _render_label_profiles(page)


def _render_paper_aspects(page: FeaturePage) -> None:
    """Render a summary of the paper's seven aspects, and an editor for each term's aspect."""
    stages = page.analysis.fitted.stages
    terms = stages.lexicon_table.filter(form=FORMS[UNSHIFTED])
    rule_counts = terms["placed_by"].value_counts(sort=True).rows()
    st.markdown(
        "**Sum the weights within seven aspects.** Those sums are all that DAN2 sees of a text. "
        "The authors sorted features by hand. Here a term goes by your edit, else a seed list, "
        "else the seeds nearest in meaning. Other phrases and brand names are domain-specific, "
        "and what is left is ancillary."
    )
    widgets.render_table(stages.summarize_by("aspect", ASPECTS), "The seven aspects")
    shares = "; ".join(f"{rule}, {count / terms.height:.0%}" for rule, count in rule_counts)
    st.caption(f"How the {format_count(terms.height, 'term')} were placed: {shares}.")
    rows = terms.select("feature", "aspect", "placed_by", "group", "texts")
    editors.render_lexicon_editor(rows, "aspects", "Words and phrases")


def _render_label_profiles(page: FeaturePage) -> None:
    """Render a summary of the seven label-profile clusters, and each feature's cluster."""
    stages = page.analysis.fitted.stages
    st.markdown(
        "**Our variant: cluster the features by the labels they go with.** A feature's *profile* "
        "says how much commoner each label is in its texts than overall. Its direction puts the "
        "feature in one of seven clusters, each named for the label it favours, "
        "and its length is the feature's *strength*. "
        "The seven numbers are sums of strengths. Unlike an aspect, a cluster can hold evidence "
        "that a text is neutral. In training, rare classes count for more."
    )
    names = stages.lexicons["profiles"].dimension_names
    widgets.render_table(stages.summarize_by("profile", names), "The seven clusters")
    widgets.render_table(
        stages.lexicon_table.select("feature", "profile", "strength", "texts"), "Profiles"
    )
    st.caption("Your edits to word lists and sentiment groups apply here too. Aspects do not.")
