"""A simple RNN and an LSTM in NumPy, to show how a gradient decays with distance."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

MAX_GRADIENT_DISTANCE = 40


@dataclass(frozen=True, slots=True)
class RecurrentCell:
    """A cell's parameters. An LSTM's rows are in ONNX order: input, output, forget, candidate."""

    input_weights: np.ndarray
    recurrent_weights: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True, slots=True)
class LstmStates:
    """The hidden state, cell state and gate activations, each indexed first by time step."""

    hidden: np.ndarray
    memory: np.ndarray
    gates: np.ndarray


def run_lstm(cell: RecurrentCell, inputs: np.ndarray) -> LstmStates:
    """Run the LSTM ``cell`` over the rows of ``inputs`` from zero states, and return each step."""
    hidden = memory = np.zeros(cell.recurrent_weights.shape[1])
    steps = []
    for vector in inputs:
        logits = cell.input_weights @ vector + cell.recurrent_weights @ hidden + cell.bias
        logits = logits.reshape(4, -1)
        gates = np.vstack([(1 + np.tanh(logits[:3] / 2)) / 2, np.tanh(logits[3])])
        input_gate, output_gate, forget_gate, candidate = gates
        memory = forget_gate * memory + input_gate * candidate
        hidden = output_gate * np.tanh(memory)
        steps.append((hidden, memory, gates))
    return LstmStates(*map(np.array, zip(*steps, strict=True)))


def compute_lstm_gradient_norms(cell: RecurrentCell, inputs: np.ndarray) -> np.ndarray:
    """Return the Frobenius norm of ∂(last hidden state)/∂(input) for ``inputs``, last first."""
    states = run_lstm(cell, inputs)
    unit_count = states.hidden.shape[1]
    hidden_gradient, memory_gradient = np.eye(unit_count), np.zeros((unit_count, unit_count))
    norms = []
    for step in reversed(range(len(inputs))):
        input_gate, output_gate, forget_gate, candidate = states.gates[step]
        activation = np.tanh(states.memory[step])
        previous_memory = states.memory[step - 1] if step else 0
        memory_gradient = memory_gradient + hidden_gradient * output_gate * (1 - activation**2)
        logit_gradient = np.hstack(
            [
                memory_gradient * candidate * input_gate * (1 - input_gate),
                hidden_gradient * activation * output_gate * (1 - output_gate),
                memory_gradient * previous_memory * forget_gate * (1 - forget_gate),
                memory_gradient * input_gate * (1 - candidate**2),
            ]
        )
        norms.append(np.linalg.norm(logit_gradient @ cell.input_weights))
        hidden_gradient = logit_gradient @ cell.recurrent_weights
        memory_gradient = memory_gradient * forget_gate
    return np.array(norms)


def compute_rnn_gradient_norms(cell: RecurrentCell, inputs: np.ndarray) -> np.ndarray:
    """Return the norms of ``compute_lstm_gradient_norms`` for the RNN h = tanh(Wx + Rh + b)."""
    states = [np.zeros(len(cell.bias))]
    for vector in inputs:
        logits = cell.input_weights @ vector + cell.recurrent_weights @ states[-1] + cell.bias
        states.append(np.tanh(logits))
    hidden_gradient, norms = np.eye(len(cell.bias)), []
    for state in states[:0:-1]:
        logit_gradient = hidden_gradient * (1 - state**2)
        norms.append(np.linalg.norm(logit_gradient @ cell.input_weights))
        hidden_gradient = logit_gradient @ cell.recurrent_weights
    return np.array(norms)


def compute_gradient_decay(
    word_vectors: np.ndarray, trained_cell: RecurrentCell, *, gain: float, forget_bias: float
) -> pl.DataFrame:
    """Return three networks' gradient norms by ``distance``, relative to those at the last word.

    ``word_vectors`` are repeated to fill ``MAX_GRADIENT_DISTANCE``. The column ``trained`` is for
    ``trained_cell``. ``rnn`` and ``lstm`` are untrained and share torch's uniform initialization,
    with the recurrent weights multiplied by ``gain`` and the forget gate's bias ``forget_bias``.
    """
    inputs = word_vectors[np.arange(-MAX_GRADIENT_DISTANCE - 1, 0) % len(word_vectors)]
    unit_count = trained_cell.recurrent_weights.shape[1]
    rng = np.random.default_rng(0)
    input_weights, recurrent_weights = (
        rng.uniform(-1, 1, weights.shape) / np.sqrt(unit_count)
        for weights in (trained_cell.input_weights, trained_cell.recurrent_weights)
    )
    bias = np.repeat([0, 0, forget_bias, 0], unit_count)
    parameters = input_weights, gain * recurrent_weights, bias
    rnn = RecurrentCell(*(array[-unit_count:] for array in parameters))
    with threadpool_limits(1, "blas"):
        norms = {
            "rnn": compute_rnn_gradient_norms(rnn, inputs),
            "lstm": compute_lstm_gradient_norms(RecurrentCell(*parameters), inputs),
            "trained": compute_lstm_gradient_norms(trained_cell, inputs),
        }
    ratios = {name: values / values[0] for name, values in norms.items()}
    return pl.DataFrame({"distance": np.arange(MAX_GRADIENT_DISTANCE + 1), **ratios})
