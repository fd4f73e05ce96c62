import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.text.bag_of_words import build_bag_of_words, find_first_occurrences
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.terms import build_unigram_table, count_terms
from ewom_core.text.words import tokenize_words

WORDS = st.lists(st.sampled_from(["RT", "late", "delays", "delay", "the", "$abc", "é", "@a"]))
TEXTS = st.lists(st.one_of(st.none(), WORDS.map(" ".join)), max_size=9)


@given(TEXTS)
def test_batched_counts_match_unbatched_counts(generated_texts):
    texts = pl.Series([*generated_texts, "a word"])
    batches = (texts.slice(start, 2) for start in range(0, len(texts), 2))
    bag, words = (
        build_bag_of_words(batches, lambda: lambda array: array.copy),
        tokenize_words(texts),
    )
    reversed_rows = np.arange(len(texts))[::-1]
    expected = count_terms(words, TermCountingParameters()).counts.toarray()
    assert bag.vocabulary.to_list() == words.vocabulary.to_list()
    assert bag.first_occurrence.tolist() == words.first_occurrence.tolist()
    assert (bag.select_rows(reversed_rows).toarray() == expected[::-1]).all()

    options = TermCountingParameters(form="stem", cashtags="hide")
    terms, term_counts = build_unigram_table(bag, options)[0], count_terms(words, options)
    assert terms["term"].to_list() == term_counts.terms.to_list()
    assert terms["ranked"].to_list() == term_counts.is_rankable.tolist()


@given(st.lists(st.integers(0, 4)))
def test_first_occurrences_match_list_index(keys):
    assert find_first_occurrences(np.array(keys)).tolist() == [keys.index(key) for key in keys]
