"""Style features of a review: part-of-speech rates, length and orthography."""

import threading

import numpy as np
import polars as pl

from ewom_core.text.words import TokenizedTexts

PART_OF_SPEECH_TAGS = {
    "qualifiers": ("RB",),
    "modals": ("MD",),
    "comparatives": ("JJR", "RBR"),
    "superlatives": ("JJS", "RBS"),
    "adjectives": ("JJ",),
    "nouns": ("NN", "NNS", "NNP", "NNPS"),
    "verbs": ("VB", "VBD", "VBG", "VBN", "VBP", "VBZ"),
    "pronouns": ("PRP", "PRP$"),
    "wh_words": ("WDT", "WP", "WP$", "WRB"),
}
"""Penn Treebank tags. Each rate is the share of a review's words that have one of them."""

ORTHOGRAPHY_FEATURES = ("word_length", "unknown_words", "capitals", "exclamations")
TEXT_FEATURES = ("log_words", *PART_OF_SPEECH_TAGS, *ORTHOGRAPHY_FEATURES)

_UPPERCASE_WORD_PATTERN = r"(?-u:\b)[A-Z]{3,}(?-u:\b)"
_LEXICON_LOCK = threading.Lock()


def extract_style_features(texts: pl.Series, words: TokenizedTexts) -> pl.DataFrame:
    """Return ``TEXT_FEATURES`` for each of ``texts``, whose tokens are ``words``.

    TextBlob's pattern tagger ignores context, so each distinct word is tagged once.
    """
    from textblob.en import lexicon, parser

    # The lexicon loads lazily, and another thread could read it while it is incomplete.
    with _LEXICON_LOCK:
        len(lexicon)
    spellings = words.vocabulary.str.replace(r"^i(?:'\w+)?$", "I").to_list()
    tags = np.array([tag for _, tag in parser.find_tags(spellings)], dtype=str)
    stems = words.vocabulary.str.replace(r"n?'\w+$", "")
    per_word = {
        name: np.isin(tags, feature_tags) for name, feature_tags in PART_OF_SPEECH_TAGS.items()
    } | {
        "word_length": words.vocabulary.str.len_chars().clip(0, 15).to_numpy(),
        "unknown_words": np.array(
            [not (stem in lexicon or stem.title() in lexicon) for stem in stems]
        ),
    }
    review_indices = np.repeat(np.arange(len(texts)), words.lengths)
    word_counts = np.maximum(words.lengths, 1)
    rates = {
        name: np.bincount(review_indices, values[words.word_ids], len(texts)) / word_counts
        for name, values in per_word.items()
    }
    count_matches = texts.fill_null("").str.count_matches
    return pl.DataFrame(
        {
            "log_words": np.log1p(words.lengths),
            **rates,
            "capitals": np.minimum(
                count_matches(_UPPERCASE_WORD_PATTERN).to_numpy() / word_counts, 1
            ),
            "exclamations": np.minimum(count_matches("!+").to_numpy() / word_counts, 1),
        }
    ).select(TEXT_FEATURES)
