"""The tables of the helpfulness result, and the sections that present it."""

import polars as pl

from ewom_core.analyses.credibility.flags import CredibilityAssessment
from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.display_names import with_display_values
from ewom_core.results import (
    ChartExhibit,
    Exhibit,
    Result,
    Section,
    TableExhibit,
    build_terminal_section,
)
from ewom_core.stages import stage

_ROW_NUMBER = (pl.col(ROW_INDEX_COLUMN) + 1).alias("row")
_RANKING_COLUMNS = (
    *("subject", "rank", "score", "merit", "helpful_votes", "total_votes", "rank_by_votes"),
    *("flagged", "rating", "time", "author", "text"),
)
_EXCERPT_ROW_COUNT, _EXCERPT_TEXT_LENGTH = 8, 110
_TABLE_TITLES = {
    "accuracy": "On held-out reviews, against the recent mean",
    "ranking": "The best reviews",
    "ratings": "Ratings that flags move most",
    "bursts": "The largest bursts",
    "draft": "What makes the draft's score",
}


@stage("Ranking the reviews")
def build_ranking_table(
    study: HelpfulnessStudy, credibility: CredibilityAssessment
) -> pl.DataFrame:
    """Return the reviews of ``study``, best first, with ``flagged`` from ``credibility``.

    The column ``row`` numbers the file's data rows from 1.
    """
    rows = study.rows.with_columns(flagged=credibility.rows["flagged"][study.rows["position"]])
    return rows.select(_ROW_NUMBER, *_RANKING_COLUMNS)


def build_held_out_table(study: HelpfulnessStudy) -> pl.DataFrame:
    """Return each held-out review of ``study``, with its ``target`` and each model's prediction."""
    rows = study.required_holdout.test.select(_ROW_NUMBER, "subject", "time", "target")
    return rows.with_columns(**study.predictions)


def build_parameter_table(study: HelpfulnessStudy) -> pl.DataFrame:
    """Return the scalar terms of ``study.helpmeter``, and each component's standard deviation."""
    model = study.helpmeter
    values = {
        "intercept": model.intercept,
        "first_day_boost": model.first_day_boost if model.decay_rate else None,
        "decay_per_day": model.decay_rate,
    }
    values |= {
        f"{name}_spread": terms.std()
        for name, terms in model.compute_components(study.eligible_reviews).items()
    }
    return pl.DataFrame({"measure": list(values), "value": list(values.values())})


def build_helpfulness_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_helpfulness``."""
    excerpts = _build_excerpts(result)
    tables = {
        name: TableExhibit(_TABLE_TITLES[name], with_display_values(rows))
        for name, rows in excerpts.items()
    }
    sections = [
        Section(
            "Which reviews deserve to be read?",
            result.verdict,
            [
                tables["ranking"],
                ChartExhibit("Rank correlation with held-out votes", "accuracy"),
                tables["accuracy"],
            ],
            headline=True,
        )
    ]
    if result.frames["flagged"].height:
        ratings_chart = ChartExhibit("Ratings with and without the flagged reviews", "ratings")
        exhibits: list[Exhibit] = [ratings_chart, tables["ratings"], tables["bursts"]]
        sections.append(Section("Which reviews deserve a second look?", exhibits=exhibits))
    if "draft" in tables:
        exhibits = [ChartExhibit("Effect of each feature group", "draft"), tables["draft"]]
        sections.append(Section("How helpful is the draft?", exhibits=exhibits))
    terminal_tables = {_TABLE_TITLES[name]: rows for name, rows in excerpts.items()}
    return [*sections, build_terminal_section(terminal_tables)]


def _build_excerpts(result: Result) -> dict[str, pl.DataFrame]:
    """Return the rounded first rows of the tables in ``_TABLE_TITLES``, by name."""
    frames, floats = result.frames, pl.selectors.float()
    top_reviews = frames["ranking"].head(_EXCERPT_ROW_COUNT)
    vote_columns = [name for name in ("helpful_votes", "total_votes") if top_reviews[name].count()]
    flagged_ratings = frames["ratings"].filter(pl.col("flagged") > 0)
    excerpts = {
        "accuracy": frames["accuracy"],
        "ranking": top_reviews.select(
            "subject",
            pl.col("score").round(2),
            *vote_columns,
            pl.col("text").str.slice(0, _EXCERPT_TEXT_LENGTH),
        ),
        "ratings": flagged_ratings.head(_EXCERPT_ROW_COUNT).with_columns(floats.round(2)),
        "bursts": frames["bursts"].head(_EXCERPT_ROW_COUNT).with_columns(floats.round(1)),
    }
    if "draft" in frames:
        excerpts["draft"] = frames["draft"].with_columns(floats.round(3))
    return excerpts
