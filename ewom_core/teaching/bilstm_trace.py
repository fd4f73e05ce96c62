"""The bundled BiLSTM's internals on one sentence: its states, pooling and use of word order."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_signed
from ewom_core.labels import LABELS
from ewom_core.results import Verdict
from ewom_core.sentiment.models.base import DOMAINS
from ewom_core.sentiment.models.bilstm import encode_token_ids, load_bilstm
from ewom_core.sentiment.models.onnx_network import compute_softmax
from ewom_core.sentiment.models.registry import DEFAULT_MODEL, load_model
from ewom_core.stages import stage
from ewom_core.teaching.recurrent_gradients import RecurrentCell, compute_gradient_decay, run_lstm
from ewom_core.text.tokens import tokenize_to_lists
from ewom_core.text.vectors import WordVectors

MAX_TOKEN_COUNT = 40
_START_TOKEN_LABEL = "(start)"


@dataclass(frozen=True, slots=True)
class BiLstmTrace:
    """The intermediate values of one forward pass."""

    words: list[str]
    """A label for the start token, then the sentence's tokens."""
    unknown_words: list[str]
    inputs: np.ndarray
    """The input vector of each of ``words``."""
    states: np.ndarray
    """The hidden states, indexed by direction (forward, backward), word and unit."""
    pooling: pl.DataFrame
    """For each ``word``, the ``unit_count`` whose maximum it holds, and their ``contribution`` to
    ln(P(positive) / P(negative)). The contributions and the model's bias sum to that exactly."""
    probabilities: np.ndarray

    @property
    def score(self) -> float:
        """P(positive) − P(negative)."""
        return float(self.probabilities[2] - self.probabilities[0])

    @property
    def verdict(self) -> Verdict:
        """The predicted class, and the word that holds the most pooled maxima."""
        class_index = int(self.probabilities.argmax())
        word, unit_count, _ = self.pooling.slice(1).sort("unit_count", maintain_order=True).row(-1)
        return Verdict(
            f"The BiLSTM reads this as {LABELS[class_index]}",
            f"{self.probabilities[class_index]:.0%} sure, with a score of "
            f"{format_signed(self.score, 2)}. Pooling takes {unit_count} of its "
            f"{self.pooling['unit_count'].sum()} numbers from “{word}”.",
        )

    def compare_gradient_decay(self, *, gain: float, forget_bias: float) -> pl.DataFrame:
        """Return ``compute_gradient_decay`` for this sentence and the bundled forward LSTM."""
        cell = _load_bundled_cell(0)
        return compute_gradient_decay(self.inputs, cell, gain=gain, forget_bias=forget_bias)


def trace_sentence(sentence: str) -> BiLstmTrace:
    """Run the bundled BiLSTM on ``sentence`` in NumPy, and return its intermediate values.

    Raises ``EwomError`` unless the sentence has 1 to ``MAX_TOKEN_COUNT`` tokens.
    """
    text = pl.Series([sentence])
    (tokens,) = tokenize_to_lists(text)
    if not tokens:
        raise InsufficientDataError("The sentence has no tokens. Type at least one word.")
    if len(tokens) > MAX_TOKEN_COUNT:
        raise InvalidInputError(
            f"The chart takes at most {MAX_TOKEN_COUNT} tokens (words and punctuation), got "
            f"{len(tokens)}. Shorten the sentence."
        )
    arrays, vectors = load_bilstm().arrays, load_bilstm_token_vectors()
    (token_ids,) = encode_token_ids(text, vectors)
    is_known = token_ids < len(vectors.words)
    embeddings = vectors.vectors.take(token_ids, axis=0, mode="clip") * is_known[:, None]
    inputs = np.hstack([embeddings, arrays["extra"][token_ids]]).astype(float)
    forward = run_lstm(_load_bundled_cell(0), inputs).hidden
    backward = run_lstm(_load_bundled_cell(1), inputs[::-1]).hidden[::-1]

    states, words = np.hstack([forward, backward]), [_START_TOKEN_LABEL, *tokens]
    max_indices, maxima = states.argmax(axis=0), states.max(axis=0)
    contributions = maxima * (arrays["output"][2] - arrays["output"][0])
    pooling = {
        "word": words,
        "unit_count": np.bincount(max_indices, minlength=len(words)),
        "contribution": np.bincount(max_indices, contributions, len(words)),
    }
    return BiLstmTrace(
        words=words,
        unknown_words=[tokens[index] for index in np.flatnonzero(~is_known[1:])],
        inputs=inputs,
        states=np.stack([forward, backward]),
        pooling=pl.DataFrame(pooling),
        probabilities=compute_softmax((arrays["output"] @ maxima + arrays["bias"])[None])[0],
    )


def compare_word_orders(first: str, second: str) -> tuple[Verdict, pl.DataFrame]:
    """Score the sentences ``first`` and ``second`` with and without regard to word order.

    Return a verdict, and each ``sentence`` with its ``bilstm`` and ``bag_of_words`` scores. The
    latter is the mean of the same network's scores for each word alone.
    """
    traces = [trace_sentence(first), trace_sentence(second)]
    bags = [sorted(trace.words[1:]) for trace in traces]
    probabilities = [load_bilstm().predict_probabilities(pl.Series(bag), "finance") for bag in bags]
    table = pl.DataFrame(
        {
            "sentence": [first, second],
            "bilstm": [trace.score for trace in traces],
            "bag_of_words": [float((each[:, 2] - each[:, 0]).mean()) for each in probabilities],
        }
    )
    if bags[0] != bags[1]:
        verdict = Verdict(
            "These two differ in more than order", "use the same words to see what order does."
        )
    else:
        verdict = Verdict(
            f"Order alone moves the BiLSTM's score by {abs(traces[0].score - traces[1].score):.2f}",
            "each state depends on the words before it. A bag of words keeps only the counts, "
            "which are the same, so any model of it gives both one answer.",
        )
    return verdict, table


@stage("Scoring the words", private=True)
def score_words(words: list[str]) -> np.ndarray:
    """Score each of ``words`` alone with the default model, as P(positive) − P(negative).

    Of the two domains' scores, the one with the larger magnitude is returned.
    """
    model = load_model(DEFAULT_MODEL)
    probabilities = np.array(
        [model.predict_probabilities(pl.Series(words), domain) for domain in DOMAINS]
    )
    scores = probabilities[..., 2] - probabilities[..., 0]
    return np.choose(np.abs(scores).argmax(axis=0), scores)


def load_bilstm_word_vectors() -> WordVectors:
    """Load the BiLSTM's vectors of words and emoji, without punctuation, digits or placeholders."""
    vectors = load_bilstm_token_vectors()
    tokens = pl.Series(vectors.words)
    is_word = tokens.str.contains(r"^(\p{L}+|\p{Extended_Pictographic})$")
    return WordVectors(tokens.filter(is_word).to_list(), vectors.vectors[is_word.to_numpy()])


@cache
def load_bilstm_token_vectors() -> WordVectors:
    """Load the vectors of all the bundled BiLSTM's tokens."""
    return WordVectors.from_arrays(load_bilstm().arrays)


def _load_bundled_cell(direction: int) -> RecurrentCell:
    """Load the bundled BiLSTM's forward (``direction`` 0) or backward (1) parameters."""
    input_weights, recurrent_weights, biases = (
        load_bilstm().arrays[key][direction] for key in "WRB"
    )
    return RecurrentCell(input_weights, recurrent_weights, biases.reshape(2, -1).sum(axis=0))
