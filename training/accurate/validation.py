"""The validation metrics by which the recipe's hyperparameters are selected."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics import f1_score, recall_score, roc_auc_score

from ewom_core.sentiment.models.accurate import HEAD_SLICES


def compute_validation_metrics(rows: pd.DataFrame, logits: NDArray[np.float32]) -> dict[str, float]:
    """Return each dataset's standard metric, from the ``logits`` of the validation ``rows``."""

    def select_predictions(
        name: str, column: str, head: str
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        is_selected = (rows["set"] == name).to_numpy()
        probabilities = softmax(logits[is_selected, HEAD_SLICES[head]].astype(float), axis=1)
        return rows[column][is_selected].to_numpy(dtype=int), probabilities

    true_classes, probabilities = select_predictions("financial_news", "label", "finance")
    metrics = {
        "financial_news F1": f1_score(true_classes, probabilities.argmax(1), average="weighted")
    }
    metrics["pyfin AUC"] = roc_auc_score(
        *select_predictions("pyfin", "label", "finance"), multi_class="ovr"
    )
    true_classes, probabilities = select_predictions("tweeteval", "label", "general")
    metrics["tweeteval recall"] = recall_score(
        true_classes, probabilities.argmax(1), average="macro"
    )
    true_classes, probabilities = select_predictions("semeval_five", "intensity", "intensity")
    metrics["semeval_five MAE"] = (
        pd.Series(abs(probabilities.argmax(1) - true_classes)).groupby(true_classes).mean().mean()
    )
    true_classes, probabilities = select_predictions("complaints", "severity", "severity")
    metrics["severity F1"] = f1_score(true_classes, probabilities.argmax(1), average="macro")
    return {name: round(float(value), 4) for name, value in metrics.items()}
