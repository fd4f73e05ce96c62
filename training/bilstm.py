"""Rebuild the word vectors and ``bilstm``: ``python -m training.bilstm DATA_DIRECTORY``."""

import argparse
from pathlib import Path

import polars as pl
from onnx import TensorProto, helper

from ewom_core.sentiment.models.bilstm import HIDDEN_SIZE, LSTM_GRAPH_PATH
from ewom_core.sentiment.models.trained import build_training_hashes, load_bundled_arrays
from ewom_core.sentiment.training.bilstm import BiLstmNetwork, fit_bilstm
from ewom_core.text.vectors import WordVectors, train_word_vectors
from training.labeled import SEED, load_training_rows, load_unlabeled_texts
from training.mixture import FINANCE_CORE, load_mixture, save_bundled_arrays

SUPPORT_WEIGHTS = {"sentfin": 0.7, "stockemotions": 0.4, "stocksen": 0.25, "tweeteval": 0.15}


def build_vectors(data_directory: Path) -> None:
    """Train and save skip-gram vectors on the finance posts and training texts, without labels."""
    posts = load_unlabeled_texts(data_directory).filter(domain="finance")
    labeled = load_training_rows(data_directory).drop_nulls("label").filter(split="train")
    texts = pl.concat([posts["text"], labeled["text"]]).unique(maintain_order=True).shuffle(SEED)
    save_bundled_arrays(
        "vectors",
        train_word_vectors(texts, window=5, min_count=3, epochs=10, seed=SEED).to_arrays(),
    )


def build_network(data_directory: Path) -> None:
    """Train and save the BiLSTM on the saved word vectors, with the ONNX graph that runs it."""
    vectors = WordVectors.from_arrays(load_bundled_arrays("vectors"))
    training = load_mixture(data_directory, FINANCE_CORE, SUPPORT_WEIGHTS)
    validation = load_mixture(data_directory, FINANCE_CORE, {}, split="validation")
    network = BiLstmNetwork(
        vectors.to_padded_matrix(), extra_dimensions=16, extra_dropout=0.7, dropout=0.2, seed=SEED
    )
    arrays = fit_bilstm(
        network,
        vectors,
        training,
        validation,
        learning_rate=0.003,
        epochs=12,
        seed=SEED,
        on_epoch=lambda *losses: print("training loss {:.3f}, validation {:.3f}".format(*losses)),
    )
    save_bundled_arrays("bilstm", arrays | build_training_hashes(training["text"]))
    LSTM_GRAPH_PATH.write_bytes(build_lstm_graph())


def build_lstm_graph() -> bytes:
    """Return the ONNX graph of a bidirectional LSTM over one text, with weights as inputs."""
    shapes: dict[str, list[str | int]] = {
        "X": ["tokens", 1, "width"],
        "W": [2, 4 * HIDDEN_SIZE, "width"],
        "R": [2, 4 * HIDDEN_SIZE, HIDDEN_SIZE],
        "B": [2, 8 * HIDDEN_SIZE],
        "Y": ["tokens", 2, 1, HIDDEN_SIZE],
    }
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    )
    node = helper.make_node("LSTM", "XWRB", "Y", direction="bidirectional", hidden_size=HIDDEN_SIZE)
    graph = helper.make_graph([node], "bilstm", inputs, [output])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()


def main() -> None:
    """Rebuild the files from the data directory named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--keep-vectors", action="store_true", help="train only the network")
    arguments = parser.parse_args()
    if not arguments.keep_vectors:
        build_vectors(arguments.data_directory)
    build_network(arguments.data_directory)


if __name__ == "__main__":
    main()
