import numpy as np
import pytest

from ewom_core.demo.scores import DEMO_BY_DOMAIN, PRECOMPUTED_MODELS, load_demo_texts
from ewom_core.sentiment.cache import ScoreCache, compute_cache_keys
from ewom_core.sentiment.models.base import predict_outputs
from ewom_core.sentiment.models.registry import load_model


@pytest.mark.parametrize("domain", DEMO_BY_DOMAIN)
@pytest.mark.parametrize("name", PRECOMPUTED_MODELS)
def test_the_shipped_scores_cover_the_demo_and_are_the_models_own(
    name, domain, tmp_path, monkeypatch
):
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path))
    model, texts = load_model(name), load_demo_texts(domain)
    shipped = ScoreCache(model, domain).get(compute_cache_keys(texts))
    assert not np.isnan(shipped).any(), "Run: python -m ewom_core.demo.scores"
    gaps = np.abs(shipped[::50] - predict_outputs(model, texts[::50], domain))
    # Identical on one kind of processor; another rounds eight-bit arithmetic a little differently.
    assert gaps.mean() < 0.005
    assert gaps.max() < 0.15
