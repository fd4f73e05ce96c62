"""Rebuild the weights that score reviews where a file has too few votes.

Run: python -m training.helpfulness DATA

They are fitted to the Metacritic reviews that come before the held-out 30%. Stars and timing are
in the regression, so that the text is not credited with their effects, and are then dropped.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from ewom_core.analyses.helpfulness.ensemble import TIMING_FEATURES, compute_sample_weights
from ewom_core.analyses.helpfulness.features import build_helpfulness_features, fit_column_scaler
from ewom_core.analyses.helpfulness.history_features import RATING_FEATURES
from ewom_core.analyses.helpfulness.holdout import split_holdout
from ewom_core.analyses.helpfulness.style_features import TEXT_FEATURES
from ewom_core.analyses.helpfulness.text_only import WEIGHTS_FILE, standardize_feature
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters


def main(data_directory: Path) -> None:
    """Fit the weights to the reviews under ``data_directory``, and write ``WEIGHTS_FILE``."""
    posts = read_dataset(data_directory / "reviews/movies/metacritic_reviews.csv.gz", kind="posts")
    rows = split_holdout(
        build_helpfulness_features(sort_reviews(posts, Filters()), None).rows, 1.0
    ).train
    text_scaler = fit_column_scaler(rows, TEXT_FEATURES)
    moments = list(zip(text_scaler.columns, text_scaler.means, text_scaler.deviations, strict=True))
    text = rows.select(standardize_feature(*moment) for moment in moments).to_numpy()
    controls = fit_column_scaler(rows, (*RATING_FEATURES, *TIMING_FEATURES)).transform(rows)
    weights = compute_sample_weights(rows)
    ridge = Ridge(0.1 * weights.sum()).fit(np.hstack([text, controls]), rows["target"], weights)
    terms = {
        name: {"mean": round(mean, 5), "deviation": round(deviation, 5), "weight": round(weight, 5)}
        for (name, mean, deviation), weight in zip(moments, ridge.coef_, strict=False)
    }
    model = {"intercept": round(ridge.intercept_, 5), "terms": terms}
    WEIGHTS_FILE.write_text(json.dumps(model, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
