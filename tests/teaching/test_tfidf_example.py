import numpy as np
import pytest

from ewom_core.errors import InvalidInputError
from ewom_core.teaching.tfidf_example import (
    compute_tfidf_example,
    format_lecture_calculation,
    format_weight_calculation,
    summarize_tfidf_example,
)


def test_two_document_example_matches_known_values_by_both_formulas():
    example = compute_tfidf_example(
        ["I like tomatoes more than apples.", "I like reading. I like apples."]
    )
    assert example.terms == ["i", "like", "tomatoes", "more", "than", "apples", "reading"]
    assert example.counts.tolist() == [[1, 1, 1, 1, 1, 1, 0], [2, 2, 0, 0, 0, 1, 1]]
    common_idf, sixth, third = -0.176091259056, -0.0293485431759, -0.0586970863519
    rare_idf, low, high, twice = 1.40546510811, 0.334712278072, 0.470426428085, 0.603699976729
    for actual, expected in [
        (example.idf["lecture"], [common_idf, common_idf, 0, 0, 0, common_idf, 0]),
        (example.weights["lecture"][0], [sixth, sixth, 0, 0, 0, sixth, 0]),
        (example.weights["lecture"][1], [third, third, 0, 0, 0, sixth, 0]),
        (example.idf["sklearn"], [1, 1, rare_idf, rare_idf, rare_idf, 1, rare_idf]),
        (example.weights["sklearn"][0], [low, low, high, high, high, low, 0]),
        (example.weights["sklearn"][1], [twice, twice, 0, 0, 0, 0.301849988365, 0.424239626529]),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-10)
    assert example.cosines[0, 1] == pytest.approx(0.505164486208)
    assert "negative for “i”, “like” and “apples”" in summarize_tfidf_example(example).text
    latex = format_weight_calculation(example, 1, "i", "sklearn")
    assert r"\frac{2 \times 1.0000}{3.3129} = \mathbf{0.6037}" in latex


def test_ten_document_example_matches_known_values():
    prefixes = [["this", "work", "work", "work"], ["this", "this"], *[["this"]] * 6, [], []]
    texts = [" ".join(words + ["filler"] * (100 - len(words))) for words in prefixes]
    example = compute_tfidf_example(texts)
    assert example.terms[:2] == ["this", "work"]
    assert example.idf["lecture"][:2] == pytest.approx([0.0457574905607, 0.698970004336])
    expected = [[0.000457574905607, 0.0209691001301], [0.000915149811214, 0]]
    np.testing.assert_allclose(example.weights["lecture"][:2, :2], expected)
    assert r"\mathbf{0.02097}" in format_lecture_calculation(3, 100, 1, 10)


def test_document_frequency_above_document_count_is_rejected():
    with pytest.raises(InvalidInputError, match=r"df \(11\) at most N \(10\)"):
        format_lecture_calculation(3, 100, 11, 10)
