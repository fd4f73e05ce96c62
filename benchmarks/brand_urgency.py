"""The AUC of urgency for complaints against other tweets (Preotiuc-Pietro et al., 2019).

Run: python -m benchmarks.brand_urgency COMPLAINTS_CSV
"""

import sys
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from ewom_core.analyses.brands.options import UrgencyWeights
from ewom_core.analyses.brands.pipeline import prepare_mentions
from ewom_core.analyses.brands.urgency import add_urgency_scores
from ewom_core.data.reader import read_dataset
from ewom_core.options import ScoringOptions
from ewom_core.stages import Context


def read_complaints(path: Path) -> pl.DataFrame:
    """Read the labeled tweets at ``path``. ``held_out`` marks a fifth, by a hash of the id."""
    names = ["id", "text", "complaint", "domain"]
    rows = pl.read_csv(path, has_header=False, new_columns=names, infer_schema=False)
    held_out = pl.Series([zlib.crc32(tweet_id.encode()) % 5 == 0 for tweet_id in rows["id"]])
    return rows.with_columns(pl.col("complaint") == "1", held_out=held_out)


def compute_urgency(tweets: pl.DataFrame, model_name: str, weights: UrgencyWeights) -> np.ndarray:
    """Return the urgency of each of ``tweets``, without grouping near-duplicates."""
    options = ScoringOptions(model=model_name, domain="general")
    mentions = prepare_mentions(read_dataset(tweets.select("text")), options, Context())
    return add_urgency_scores(mentions, mentions.rows, weights)["urgency"].to_numpy()


def main(path: Path) -> None:
    """Print each method's AUC on the held-out tweets at ``path``, as a Markdown table."""
    rows = read_complaints(path)
    train, test = rows.filter(~pl.col("held_out")), rows.filter("held_out")
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True)
    baseline = make_pipeline(vectorizer, LogisticRegression(alpha=0.1))
    baseline.fit(train["text"], train["complaint"])
    scores_by_method = {
        "Urgency with `accurate`": compute_urgency(test, "accurate", UrgencyWeights()),
        "Its intensity alone": compute_urgency(test, "accurate", UrgencyWeights(severity=0)),
        "Urgency with `fast`": compute_urgency(test, "fast", UrgencyWeights()),
        "TF-IDF logistic regression": baseline.decision_function(test["text"]),
    }
    labels = test["complaint"].to_numpy()
    is_to_firm = ~test["domain"].str.starts_with("random").to_numpy()
    print(f"| AUC | All {len(labels)} | Without the random tweets ({is_to_firm.sum()}) |")
    print("|---|---|---|")
    for name, scores in scores_by_method.items():
        firm_auc = roc_auc_score(labels[is_to_firm], scores[is_to_firm])
        print(f"| {name} | {roc_auc_score(labels, scores):.3f} | {firm_auc:.3f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
