import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from ewom_core.analyses.terms.concordance import build_concordance
from ewom_core.errors import InsufficientDataError
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.stop_words import STOP_WORDS
from ewom_core.text.terms import count_terms
from ewom_core.text.tfidf import TfidfMatrix, search_documents
from ewom_core.text.words import split_into_words, tokenize_words


def count_text_terms(texts, **options):
    return count_terms(
        tokenize_words(pl.Series(texts, dtype=pl.String)), TermCountingParameters(**options)
    )


def get_rankable_terms(texts, **options):
    term_counts = count_text_terms(texts, **options)
    return set(term_counts.terms.filter(term_counts.is_rankable))


@given(
    st.lists(
        st.lists(st.sampled_from(["the", "not", "up", "down", "gold", "oil", "é"]), max_size=8).map(
            " ".join
        ),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 3), (1, 3)]),
    st.booleans(),
    st.sampled_from([(1, 1.0), (2, 1.0), (1, 0.5)]),
)
def test_weights_match_scikit_learn(texts, ngrams, remove_stop_words, limits):
    reference = TfidfVectorizer(
        token_pattern=r"\S+",
        ngram_range=ngrams,
        stop_words=sorted(STOP_WORDS) if remove_stop_words else None,
        min_df=limits[0],
        max_df=limits[1],
    )
    options = {"ngrams": ngrams, "min_posts": limits[0], "max_share": limits[1]}
    options["stop_words"] = "remove" if remove_stop_words else "hide"
    try:
        expected = reference.fit_transform(texts).toarray()
    except ValueError:
        with pytest.raises(InsufficientDataError):
            count_text_terms(texts, **options)
        return
    tfidf = TfidfMatrix(count_text_terms(texts, **options))
    columns = [reference.vocabulary_[term] for term in tfidf.term_counts.terms]
    assert len(columns) == expected.shape[1]
    np.testing.assert_allclose(tfidf.matrix.toarray(), expected[:, columns], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("$TSLA &amp; $BRK.B #Earnings📉📉", ["$tsla", "$brk.b", "#earnings", "📉", "📉"]),
        ("see https://t.co/a1 www.x.org bit.ly/b htt… @sam a@b.org &amp;amp;", ["see"]),
        ("AT&amp;T isn’t $5.50", ["at&t", "isn't", "5.50"]),
        ("Акции растут, नमस्ते 股票", ["акции", "растут", "नमस्ते", "股", "票"]),
        ("👍🏽 ❤️ 🇬🇧", ["👍🏽", "❤", "🇬🇧"]),
        ("?!", []),
        (None, []),
    ],
)
def test_tokenizer_extracts_expected_words(text, words):
    assert split_into_words(pl.Series(["first", text, "last"])) == [["first"], words, ["last"]]


def test_repost_maps_to_its_original():
    texts = ["other", "Gold is up http://a.co/1", "RT @sam: gold is up! http://a.co/2", "gold up"]
    assert tokenize_words(pl.Series(texts)).first_occurrence.tolist() == [0, 1, 1, 3]


def test_rankings_exclude_stop_words_but_include_negated_bigrams():
    texts = ["the food is not good", "2 hours at $UAL"]
    assert get_rankable_terms(texts) == {"food", "good", "hours", "$ual"}
    assert get_rankable_terms(texts, ngrams=(2, 2)) == {"not good", "2 hours"}
    assert get_rankable_terms(texts, ignore=("Food",), cashtags="hide") == {"good", "hours"}


def test_stems_and_lemmas_resolve_to_surface_forms():
    texts = ["Two cities & #cities", "Publicity in one CITY!"]
    assert get_rankable_terms(texts, form="lemma") == {"two", "city", "#cities", "publicity"}
    stems = count_text_terms(texts, form="stem")
    assert stems.find_texts_with_term(stems.require_term_index("Cities")).tolist() == [0, 1]
    assert build_concordance(stems, "citi", texts) == [
        ("Two ", "cities", " & #cities"),
        ("Publicity in one ", "CITY", "!"),
    ]


def test_search_matches_scikit_learn_cosine_and_skips_stop_word_matches():
    texts = [
        "the lost bag",
        "the late flight",
        "bag fee bag",
        "the lost bag",
        "lost in the terminal",
    ]
    matches = search_documents(
        TfidfMatrix(count_text_terms(texts), "lecture"), "the bag was lost, lost"
    )
    reference = TfidfVectorizer(token_pattern=r"\w+").fit(texts)
    cosines = cosine_similarity(
        reference.transform(["the bag was lost, lost"]), reference.transform(texts)
    )[0]
    assert matches["document"].to_list() == [0, 4, 2]
    np.testing.assert_allclose(matches["similarity"], cosines[[0, 4, 2]])
    for query in ("the", "zebra", "!"):
        with pytest.raises(InsufficientDataError, match="No post shares"):
            search_documents(TfidfMatrix(count_text_terms(texts)), query)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no word"),
        (["!!", "http://a.co/b"], {}, "no word"),
        (["the a of"], {"stop_words": "remove"}, "No term is left"),
        (["one", "two"], {"ngrams": (3, 3)}, "No term is left"),
    ],
)
def test_texts_without_terms_are_rejected(texts, options, message):
    with pytest.raises(InsufficientDataError, match=message):
        count_text_terms(texts, **options)
