"""The precision and recall of duplicate detection, for campaigns planted among real reviews.

Run: python -m benchmarks.credibility REVIEWS [RUNS] [FIRST_SEED]
"""

import sys

import numpy as np

from ewom_core.analyses.credibility.burst_detection import detect_rating_bursts
from ewom_core.analyses.credibility.duplicate_detection import detect_duplicate_reviews
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters
from tests.simulations.review_campaigns import measure_campaign_detection

LENGTH_RANGES = ((10, 14), (15, 24), (25, 49), (50, 500))


def main(path: str, run_count: str = "3", first_seed: str = "1000") -> None:
    """Print the flags in the file ``path``, then the means of ``run_count`` runs by text length."""
    reviews = sort_reviews(read_dataset(path, kind="posts"), Filters())
    real_rows = reviews.rows.select("subject", "time", "author", "rating", "text")
    copy_count = detect_duplicate_reviews(reviews)["copied"].sum()
    burst_count = detect_rating_bursts(reviews).members.height
    print(
        f"Of {real_rows.height:,} real reviews, {copy_count} are copies "
        f"and {burst_count} are in bursts.\n"
    )
    print("| Words in the text | Precision | Recall |\n|---|---|---|")
    for length_range in LENGTH_RANGES:
        seeds = range(int(first_seed), int(first_seed) + int(run_count))
        precision, recall = np.mean(
            [measure_campaign_detection(real_rows, length_range, seed) for seed in seeds], axis=0
        )
        print(
            f"| {length_range[0]} to {length_range[1]} | {precision:.2f} | {recall:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
