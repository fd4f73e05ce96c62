"""Fixtures of the sentiment tests: texts with a planted cue word, and a tiny BERT."""

import numpy as np
import polars as pl
import pytest

CUE_WORDS = {"negative": "glorp", "neutral": "desk", "positive": "window"}
FILLER_WORDS = ["the", "a", "we", "it", "on", "for", "this", "day", "and", "was", "of", "they"]


@pytest.fixture(scope="session")
def planted():
    """Distinct texts, each labeled by one cue word that has no sentiment in English."""
    rng = np.random.default_rng(0)
    labels = list(CUE_WORDS) * 100
    texts = [
        " ".join(rng.permutation([CUE_WORDS[label], *rng.choice(FILLER_WORDS, 5)]))
        for label in labels
    ]
    return pl.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="session")
def save_tiny_bert(tmp_path_factory):
    """A function that saves a random one-layer BERT, and returns its directory.

    Its arguments are the class names. Without any, it saves a bare encoder.
    """
    import torch
    import transformers

    def save_model(*classes, seed=0):
        directory = tmp_path_factory.mktemp("bert")
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CUE_WORDS.values(), *FILLER_WORDS]
        vocabulary = {word: index for index, word in enumerate(words)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(directory)
        config = transformers.BertConfig(
            vocab_size=len(words),
            hidden_size=32,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=16,
            max_position_embeddings=130,
            initializer_range=0.5 if classes else 0.02,
            id2label=dict(enumerate(classes)) or None,
        )
        torch.manual_seed(seed)
        model_class = (
            transformers.BertForSequenceClassification if classes else transformers.BertModel
        )
        model_class(config).save_pretrained(directory)
        return directory

    return save_model
