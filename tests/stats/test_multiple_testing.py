import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from ewom_core.stats.significance import adjust_benjamini_hochberg, adjust_holm


def test_adjustments_match_hand_calculation():
    p = [0.001, 0.012, 0.03, 0.04, 0.5]
    assert adjust_benjamini_hochberg(p) == pytest.approx([0.005, 0.03, 0.05, 0.05, 0.5])
    assert adjust_holm(p) == pytest.approx([0.005, 0.048, 0.09, 0.09, 0.5])


@pytest.mark.parametrize(
    ("adjust", "method"), [(adjust_benjamini_hochberg, "fdr_bh"), (adjust_holm, "holm")]
)
def test_adjustments_match_statsmodels_and_skip_missing_values(adjust, method):
    p = np.random.default_rng(0).random(40).round(2) ** 2
    p[[3, 17]] = np.nan
    tested = ~np.isnan(p)
    adjusted = adjust(p)
    assert adjusted[tested] == pytest.approx(multipletests(p[tested], method=method)[1])
    assert np.isnan(adjusted[~tested]).all()
    assert adjust([]).shape == (0,)
