"""The one-versus-rest SVM that DAN2 is compared with, with a linear or an RBF kernel."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ewom_core.sentiment.features import inference
from ewom_core.sentiment.features.dan2 import compute_sample_weights
from ewom_core.stats.regression import FloatArray, IntArray

C_GRID = (0.1, 1.0, 10.0)
_INNER_FOLD_COUNT = 5
_MAX_TUNING_ROWS = 1000
_MIN_RELATIVE_EIGENVALUE = 1e-4


@dataclass(frozen=True, slots=True)
class FittedSvm:
    """The selected ``kernel`` and C (``cost``), and the parameters by their model-file names."""

    kernel: str
    cost: float
    arrays: dict[str, FloatArray]


def fit_svm(vectors: FloatArray, classes: IntArray, *, balance: float, seed: int) -> FittedSvm:
    """Select the kernel and C by cross-validation on up to 1,000 rows, then fit to all ``vectors``.

    The RBF kernel is approximated from up to 100 distinct landmark rows (the Nyström method),
    because the exact kernel takes quadratic time. ``balance`` is as in ``compute_sample_weights``,
    and ``seed`` determines the landmarks and the tuning sample.
    """
    scaler = StandardScaler().fit(vectors)
    x, weights = scaler.transform(vectors), compute_sample_weights(classes, balance)
    rng = np.random.default_rng(seed)
    shuffled = x[rng.permutation(len(x))]
    distinct = np.sort(np.unique(shuffled, axis=0, return_index=True)[1])
    landmarks = {"linear": x[:0], "RBF": shuffled[distinct[: inference.MAX_LANDMARK_COUNT]]}
    whitening = {"linear": np.eye(x.shape[1]), "RBF": _compute_whitening_matrix(landmarks["RBF"])}
    inputs = {
        kernel: inference.compute_kernel_features(x, landmarks[kernel]) @ whitening[kernel]
        for kernel in landmarks
    }

    sample = rng.permutation(len(x))[:_MAX_TUNING_ROWS]
    sample = sample[np.argsort(classes[sample], kind="stable")]
    searches = {
        kernel: _tune_cost(rows[sample], classes[sample], weights[sample])
        for kernel, rows in inputs.items()
    }
    kernel = max(searches, key=lambda name: searches[name][0])
    _, cost = searches[kernel]

    classifier = LinearSVC(C=cost, dual=False, tol=1e-3).fit(inputs[kernel], classes, weights)
    linear = np.column_stack([classifier.intercept_, classifier.coef_ @ whitening[kernel].T])
    arrays = {
        "centre": scaler.mean_,
        "scale": scaler.scale_,
        # For two classes, scikit-learn returns only the second class's row.
        "linear": linear if len(linear) > 1 else np.vstack([-linear, linear]),
        "landmarks": landmarks[kernel],
    }
    return FittedSvm(kernel, cost, arrays)


def _tune_cost(x: FloatArray, classes: IntArray, weights: FloatArray) -> tuple[float, float]:
    """Return the best weighted count of correct predictions per fold, and the C that gives it.

    The rows must be sorted by class, so that assigning folds in rotation stratifies them.
    """
    folds = PredefinedSplit(np.arange(len(x)) % _INNER_FOLD_COUNT)
    splits = [(train, test) for train, test in folds.split() if len(set(classes[train])) > 1]
    if not splits:
        return 0.0, C_GRID[0]
    search = GridSearchCV(
        LinearSVC(dual=False, tol=1e-2),
        {"C": C_GRID},
        scoring=make_scorer(accuracy_score, normalize=False),
        cv=splits,
        refit=False,
    ).fit(x, classes, sample_weight=weights)
    return search.best_score_, search.best_params_["C"]


def _compute_whitening_matrix(landmarks: FloatArray) -> FloatArray:
    """Return the Nyström map K^(−1/2) of ``landmarks``, without its negligible eigenvalues."""
    # Not sklearn's Nystroem: it keeps those eigenvalues, which would change the fitted models.
    kernel_matrix = inference.compute_kernel_features(landmarks, landmarks)
    eigenvalues, eigenvectors = np.linalg.eigh(kernel_matrix)
    mask = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues.max()
    return eigenvectors[:, mask] / np.sqrt(eigenvalues[mask])
