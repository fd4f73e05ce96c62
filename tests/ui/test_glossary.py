from ewom_ui.components.glossary import find_definitions


def test_only_the_words_in_a_sentence_are_explained():
    explained = find_definitions("It rose by 3 basis points (p < 0.001).")
    assert "0.01%" in explained
    assert "luck alone" in explained
    assert "Sharpe" not in explained


def test_a_letter_is_a_term_only_when_it_stands_alone():
    assert "standard error" in find_definitions("t")
    assert find_definitions("Text") is None
    assert find_definitions("The gap = 3, but it doesn't") is None
