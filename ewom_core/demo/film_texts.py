"""Invented film reviews, varied enough that two of them are rarely alike by chance."""

import numpy as np

_WORDS = {
    "part": """script score cast ending opening camerawork editing dialogue plot pacing villain lead
        soundtrack lighting direction finale story acting design humour romance twist setting""",
    "good": """gripping lovely superb clever moving excellent wonderful sharp charming brilliant
        beautiful thrilling delightful terrific splendid witty elegant impressive""",
    "bad": """dull clumsy awful tedious silly lifeless dreadful messy boring weak shallow terrible
        tiresome bland ugly lazy painful forgettable""",
    "middling": "fine passable ordinary decent uneven adequate familiar modest average plain",
    "quite": "really quite simply rather truly plainly mostly just honestly fairly",
    "is": "is was feels felt seems seemed looks stays proves remains",
    "than": "tighter slower darker funnier longer simpler stranger louder warmer bolder quieter",
    "could": "could might should would may",
    "fans": "fans children newcomers couples students parents teenagers critics purists readers",
    "notice": "notice remember discuss question expect recognise mention miss",
    "rival": "book trailer original sequel play series remake novel",
}
_WORDS_BY_PLACEHOLDER = {name: words.split() for name, words in _WORDS.items()}
_OPINION_TEMPLATES = (
    "The {part} {is} {tone}",
    "Its {part} {is} {quite} {tone}",
    "{tone} {part}, {quite} {tone} {part}",
    "I found the {part} {tone}",
    "This {part} {is} {tone} and {tone}",
)
_COMPARISON_TEMPLATES = (
    "The {part} {is} {than} than the {rival}, which {fans} {could} {notice}",
    "{fans} {could} {notice} a {than} {part}",
    "With a {than} {part} it {could} suit {fans}",
)

CAMPAIGN_TEXT = (
    "Took my whole family last weekend and everybody adored it, a wonderful masterpiece that "
    "deserves every award going, so book your tickets today before they sell out near you"
)


def generate_review(rng: np.random.Generator, stars: float, *, is_comparative: bool) -> str:
    """Return a review whose tone fits ``stars``, with comparisons if ``is_comparative``."""
    tone = "good" if stars > 3 else "bad" if stars < 3 else "middling"
    templates = [
        *rng.choice(_OPINION_TEMPLATES, rng.integers(2, 5)),
        *rng.choice(_COMPARISON_TEMPLATES, 2 * is_comparative),
    ]
    return " ".join(
        _fill_template(rng, template.replace("tone", tone))
        for template in rng.permutation(templates)
    )


def _fill_template(rng: np.random.Generator, template: str) -> str:
    """Return ``template`` as a sentence, with a random choice for each ``{placeholder}``."""
    head, *slots = template.split("{")
    for slot in slots:
        placeholder, _, rest = slot.partition("}")
        head += rng.choice(_WORDS_BY_PLACEHOLDER[placeholder]) + rest
    return f"{head[0].upper()}{head[1:]}."


def replace_random_words(rng: np.random.Generator, text: str, share: float) -> str:
    """Return ``text`` with the fraction ``share`` of its words replaced at random."""
    words = text.split()
    for index in rng.permutation(len(words))[: round(share * len(words))]:
        words[index] = rng.choice(
            _WORDS_BY_PLACEHOLDER["good"]
            + _WORDS_BY_PLACEHOLDER["quite"]
            + _WORDS_BY_PLACEHOLDER["part"]
        )
    return " ".join(words)
