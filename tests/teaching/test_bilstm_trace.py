import numpy as np
import polars as pl
import pytest
import torch

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.sentiment.models.bilstm import load_bilstm
from ewom_core.sentiment.training.bilstm import BiLstmNetwork
from ewom_core.teaching.bilstm_trace import compare_word_orders, trace_sentence
from ewom_core.teaching.recurrent_gradients import (
    RecurrentCell,
    compute_lstm_gradient_norms,
    compute_rnn_gradient_norms,
)

SENTENCE = "I was bearish but now I am bullish"


def test_lecture_network_has_known_parameter_count():
    network = BiLstmNetwork(np.zeros((5, 100), np.float32))
    assert sum(parameter.numel() for parameter in network.parameters()) == 85_379


def test_trace_reproduces_model_probabilities():
    text = f"{SENTENCE} qqqzzz"
    trace, model = trace_sentence(text), load_bilstm()
    (expected,) = model.predict_probabilities(pl.Series([text]), "finance")
    np.testing.assert_allclose(trace.probabilities, expected, atol=1e-5)
    bias = model.arrays["bias"][2] - model.arrays["bias"][0]
    log_odds = np.log(expected[2] / expected[0])
    assert trace.pooling["contribution"].sum() + bias == pytest.approx(log_odds, abs=1e-4)
    assert (trace.pooling["unit_count"].sum(), trace.unknown_words) == (128, ["qqqzzz"])


def test_word_order_changes_bilstm_score_but_not_bag_of_words_score():
    verdict, scores = compare_word_orders(SENTENCE, "I was bullish but now I am bearish")
    assert scores["bilstm"][0] - scores["bilstm"][1] > 0.3
    assert scores["bag_of_words"].n_unique() == 1
    assert verdict.text.startswith("Order alone")
    assert "more than order" in compare_word_orders(SENTENCE, "other words")[0].text


@pytest.mark.parametrize(
    ("module_class", "compute_norms", "gate_order"),
    [
        (torch.nn.LSTM, compute_lstm_gradient_norms, [0, 3, 1, 2]),
        (torch.nn.RNN, compute_rnn_gradient_norms, [0]),
    ],
)
def test_gradients_match_torch(module_class, compute_norms, gate_order):
    torch.manual_seed(0)
    network, inputs = module_class(3, 4).double(), torch.randn(7, 3).double()
    jacobian = torch.autograd.functional.jacobian(lambda x: network(x)[0][-1], inputs)
    input_weights, recurrent_weights, input_bias, recurrent_bias = (
        torch.cat([parameter.chunk(len(gate_order))[gate] for gate in gate_order]).detach().numpy()
        for parameter in network.parameters()
    )
    expected = jacobian.square().sum(dim=(0, 2)).sqrt().flip(0)
    np.testing.assert_allclose(
        compute_norms(
            RecurrentCell(input_weights, recurrent_weights, input_bias + recurrent_bias),
            inputs.numpy(),
        ),
        expected,
    )


def test_gradient_decays_faster_in_rnn_than_in_lstm():
    table = trace_sentence(SENTENCE).compare_gradient_decay(gain=1, forget_bias=2)
    _, rnn, lstm, _ = table.row(20)
    assert rnn < 1e-4 < 1e-2 < lstm


def test_empty_or_overlong_sentence_is_rejected():
    with pytest.raises(InsufficientDataError):
        trace_sentence(" http://a.co/b ")
    with pytest.raises(InvalidInputError, match="Shorten"):
        trace_sentence("up " * 41)
