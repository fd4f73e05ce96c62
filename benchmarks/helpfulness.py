"""Helpfulness on Metacritic: the models, their ablations, and the ranking of thinly voted reviews.

Run: python -m benchmarks.helpfulness DATA
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from ewom_core.analyses.helpfulness.features import HelpfulnessFeatures
from ewom_core.analyses.helpfulness.ranking import fit_ranker
from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.analyses.helpfulness.text_only import load_text_only_model
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters

VISIBLE_VOTE_COUNTS = (1, 3, 5)
DRAW_COUNT = 20


def evaluate_sparse_vote_ranking(study: HelpfulnessStudy) -> pl.DataFrame:
    """Rank held-out reviews from a few of their votes, and correlate with the remaining votes.

    Return the mean Spearman correlation of the raw votes and of the score, by number of votes.
    """
    test, rng = study.required_holdout.test, np.random.default_rng(0)
    ranker = fit_ranker(HelpfulnessFeatures(study.required_holdout.train, study.votes, ()))
    helpful, total = test["helpful_votes"].to_numpy(), test["total_votes"].to_numpy()
    rows = []
    for visible_count in np.repeat(VISIBLE_VOTE_COUNTS, DRAW_COUNT):
        visible_helpful = rng.hypergeometric(helpful, total - helpful, visible_count)
        score = ranker.score_reviews(
            test.with_columns(helpful_votes=visible_helpful, total_votes=visible_count)
        )["score"]
        hidden_share = (helpful - visible_helpful) / (total - visible_count)
        rows.append(
            (
                visible_count,
                spearmanr(visible_helpful, hidden_share)[0],
                spearmanr(score, hidden_share)[0],
            )
        )
    table = pl.DataFrame(rows, ["votes_shown", "by_votes", "by_score"], orient="row")
    return table.group_by("votes_shown", maintain_order=True).mean()


def summarize_errors_by_film(study: HelpfulnessStudy) -> pl.DataFrame:
    """Return the errors for the film with the most held-out reviews, and for all the others."""
    rows = study.required_holdout.test.with_columns(
        **study.predictions, subject=study.required_holdout.clusters[0]
    )
    is_largest = pl.col("subject") == pl.col("subject").mode().min()
    errors = ((pl.col("blend", "recent_mean") - pl.col("target")) ** 2).mean()
    return rows.group_by(film=pl.when(is_largest).then("subject").otherwise(pl.lit("others"))).agg(
        pl.len(),
        errors.name.suffix("_mse"),
        spearman=pl.corr("blend", "target", method="spearman"),
        stars_with_votes=pl.corr("rating", "target", method="spearman"),
    )


def main(data_directory: Path) -> None:
    """Print the evaluation on the Metacritic files under ``data_directory``."""
    movies_directory = data_directory / "reviews/movies"
    reviews = sort_reviews(
        read_dataset(movies_directory / "metacritic_reviews.csv.gz", kind="posts"), Filters()
    )
    study = HelpfulnessStudy(reviews, read_dataset(movies_directory / "films.csv", kind="items"))
    test = study.required_holdout.test
    print(study.verdict.text)
    film_count = study.required_holdout.clusters[0].n_unique()
    print(f"Held out from {test['day'].min()!s}, on {film_count} films.")
    with pl.Config(tbl_formatting="MARKDOWN", tbl_cols=-1, tbl_width_chars=160, float_precision=4):
        print(
            study.accuracy,
            study.run_ablation(),
            summarize_errors_by_film(study),
            evaluate_sparse_vote_ranking(study),
            sep="\n\n",
        )
    correlation = spearmanr(load_text_only_model().predict(test), test["target"])[0]
    print(f"Shipped text weights: {correlation:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
