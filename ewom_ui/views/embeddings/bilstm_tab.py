"""The tab that shows the bundled BiLSTM's internals on one sentence."""

import streamlit as st

from ewom_core.teaching import plots
from ewom_core.teaching.bilstm_trace import BiLstmTrace, compare_word_orders, trace_sentence
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_notes, render_verdict, show_user_errors

_EXAMPLE_SENTENCE = "I was bearish but now I am bullish"
_REORDERED_SENTENCE = "I was bullish but now I am bearish"
_DIRECTION_LABELS = ("Forward: top to bottom ↓", "Backward: bottom to top ↑")


def render_bilstm_tab() -> None:
    """Render a typed sentence's hidden states, pooling, word-order effect and gradients."""
    sentence = st.text_input(
        "A post about a stock",
        _EXAMPLE_SENTENCE,
        max_chars=400,
        key="inside",
        persist_state="session",
    )
    trace = trace_sentence(sentence)
    render_verdict(trace.verdict)
    render_notes(f"“{word}” has no vector: it is read as unknown." for word in trace.unknown_words)
    _render_hidden_states(trace)
    with show_user_errors():
        _render_word_order(sentence)
    _render_gradients(trace)


def _render_hidden_states(trace: BiLstmTrace) -> None:
    """Render both directions' states in ``trace``, max pooling and the class probabilities."""
    unit_count = trace.states.shape[2]
    st.subheader("1. Two LSTMs read it, one in each direction", anchor=False)
    st.markdown(
        f"Each takes a word's vector and updates a *state* of {unit_count} numbers, drawn here as "
        "a row from :green[−1] to :violet[+1]. The forward state at a word sums up the words so "
        "far, and the backward state the words still to come."
    )
    for direction, column in enumerate(st.columns(2, border=True)):
        with column:
            st.markdown(f"**{_DIRECTION_LABELS[direction]}**")
            widgets.render_chart(
                plots.plot_hidden_states(trace, direction), _DIRECTION_LABELS[direction]
            )
    st.subheader("2. Max pooling keeps each column's largest value", anchor=False)
    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        widgets.render_chart(
            plots.plot_pooling_contributions(trace), "What pooling keeps from each word"
        )
    negative, neutral, positive = trace.probabilities
    right.markdown(
        f"The dots above mark these {2 * unit_count} maxima. They are all that remains of the "
        "sentence, however long it is. The bars show which way the numbers kept at each word push "
        "the answer; a state also carries the words around it.\n\nA last layer weighs them into "
        f"three probabilities: :orange[negative {negative:.0%}], :gray[neutral {neutral:.0%}] and "
        f":blue[positive {positive:.0%}]. One could instead keep each column's mean, or each "
        "direction's last state: the Models page trains all three."
    )


def _render_word_order(sentence: str) -> None:
    """Compare BiLSTM and bag-of-words scores of ``sentence`` and of an editable reordering."""
    st.subheader("3. Word order changes its answer", anchor=False)
    default = (
        _REORDERED_SENTENCE if sentence == _EXAMPLE_SENTENCE else " ".join(sentence.split()[::-1])
    )
    reordered = st.text_input("The same words in another order", default, max_chars=400)
    verdict, scores = compare_word_orders(sentence, reordered)
    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        widgets.render_chart(plots.plot_word_order(scores), "Both orders, scored by both models")
    with right:
        render_verdict(verdict, key_suffix="order")
        st.caption("This bag of words scores each word alone and takes the mean.")


def _render_gradients(trace: BiLstmTrace) -> None:
    """Plot gradient decay by distance in an RNN and an LSTM, with gain and forget-bias sliders."""
    st.subheader("4. Why an LSTM, and not a simple RNN", anchor=False)
    left, right = st.columns([3, 2], vertical_alignment="center")
    explanation_area = right.container()
    gain = right.slider(
        "Recurrent weight gain", 0.5, 6.0, 1.0, 0.5, "%.1f×", help="1 is the usual start."
    )
    bias = right.slider(
        "Forget-gate bias", 0.0, 5.0, 2.0, 0.5, "%.1f", help="Higher keeps the gate further open."
    )
    gradients = trace.compare_gradient_decay(gain=gain, forget_bias=bias)
    with left:
        widgets.render_chart(
            plots.plot_gradient_decay(gradients), "The gradient by distance, on a log scale"
        )
    distance, rnn, lstm, _ = gradients.row(gradients.height // 2)
    explanation_area.markdown(
        "A network learns from a word only as far as the *gradient* reaches back to it. A simple "
        "RNN multiplies it by its weights at every step, so it fades or explodes. An LSTM carries "
        f"it along a memory cell, which only the forget gate scales. {distance} words back, it is "
        f"**{_format_gradient_ratio(rnn)}** in the RNN and "
        f"**{_format_gradient_ratio(lstm)}** in the LSTM."
    )
    st.caption(
        f"Your sentence is repeated to fill {gradients['distance'][-1]} words. The gradient is "
        "that of the last state with respect to each word's vector. The untrained networks share "
        "their weights."
    )


def _format_gradient_ratio(ratio: float) -> str:
    return f"{1 / ratio:,.0f} times weaker" if ratio < 0.5 else f"{ratio:,.1f} times as strong"
