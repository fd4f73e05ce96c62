import numpy as np
import pytest
from sklearn.base import clone

from ewom_core.analyses.helpfulness.ensemble import PrebinnedBoostingRegressor


@pytest.mark.parametrize("equal_weights", [False, True])
def test_prebinning_matches_sklearn_predictions(equal_weights):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=960), rng.poisson(2, 960), rng.geometric(0.02, 960)])
    target = np.sin(x[:, 0]) + 0.1 * x[:, 1] + 0.01 * x[:, 2] + rng.normal(0, 0.1, 960)
    weights = np.ones(640) if equal_weights else rng.gamma(2, size=640)
    prebinned = PrebinnedBoostingRegressor().fit(x[:640], target[:640], weights)
    reference = clone(prebinned.booster).fit(x[:640], target[:640], weights)
    np.testing.assert_allclose(prebinned.predict(x[640:]), reference.predict(x[640:]))
