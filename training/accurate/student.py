"""Distillation: trains the student to match the teachers' mean logits on the transfer corpus."""

import json
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ewom_core.sentiment.models.accurate import HEAD_SLICES
from training.accurate.loop import MAX_TOKENS, BatchDataset, fit, predict, sample_row_order
from training.accurate.name_swapping import NameSwapper
from training.accurate.network import MultiHeadNetwork, select_device
from training.accurate.validation import compute_validation_metrics

_TEMPERATURE = 2.0
# Each head's loss weight on finance texts, then on general ones.
_HEAD_WEIGHTS = {
    "finance": (1.0, 0.15),
    "general": (0.25, 1.0),
    "intensity": (0.1, 0.5),
    "severity": (0.03, 0.25),
}
_PLACEHOLDER_NAMES = {"$ticker": "stock", "@user": "user"}
_POSITION_EMBEDDINGS_KEY = "embeddings.position_embeddings.weight"


def distill_student(run_directory: Path, *, base: str, passes: float, minutes: float) -> None:
    """Train the student from ``base``, and save it in ``run_directory / "student"``.

    ``passes`` multiplies each text's weight, and ``minutes`` limits the training time.
    """
    rows = pd.read_parquet(run_directory / "transfer.parquet")
    texts = rows["text"].tolist()
    torch.manual_seed(0)
    network, tokenizer = _create_student(base, texts)
    teacher_logits = np.mean(
        [np.load(path) for path in sorted(run_directory.glob("teacher-*.npy"))], axis=0
    )
    target_logits = (
        torch.tensor(teacher_logits, dtype=torch.float32, device=select_device()) / _TEMPERATURE
    )
    is_general = torch.tensor((rows["domain"] == "general").to_numpy(int), device=select_device())
    weights = torch.tensor([_HEAD_WEIGHTS[name] for name in HEAD_SLICES], device=select_device())

    def compute_loss(batch: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        student, teacher = network(ids, mask) / _TEMPERATURE, target_logits[batch]
        divergences = [
            torch.kl_div(
                student[:, head].log_softmax(1), teacher[:, head].log_softmax(1), log_target=True
            ).sum(1)
            for head in HEAD_SLICES.values()
        ]
        return (torch.stack(divergences) * weights[:, is_general[batch]]).sum() * _TEMPERATURE**2

    order = sample_row_order(rows["weight"].to_numpy(float) * passes, seed=0)
    swapper = NameSwapper(json.loads((run_directory / "tickers.json").read_text()))
    dataset = BatchDataset(texts, order, tokenizer, batch_tokens=16_384, rewrite=swapper)
    fit(
        network,
        dataset,
        compute_loss,
        learning_rate=2e-4,
        checkpoint=run_directory / "student.checkpoint",
        minutes=minutes,
    )
    _save_student(run_directory / "student", network, tokenizer)
    validation = pd.read_parquet(run_directory / "labelled.parquet").query("split == 'validation'")
    logits = predict(network, validation["text"].tolist(), tokenizer)
    print("student", compute_validation_metrics(validation, logits))


def load_student(directory: Path) -> tuple[MultiHeadNetwork, Tokenizer]:
    """Return the network, in evaluation mode, and the tokenizer saved in ``directory``."""
    encoder = AutoModel.from_config(AutoConfig.from_pretrained(directory), add_pooling_layer=False)
    network = MultiHeadNetwork(encoder, HEAD_SLICES)
    network.load_state_dict(load_file(directory / "weights.safetensors"))
    return network.eval(), Tokenizer.from_file(str(directory / "tokenizer.json"))


def _save_student(directory: Path, network: MultiHeadNetwork, tokenizer: Tokenizer) -> None:
    """Write the encoder configuration, ``tokenizer`` and float16 weights to ``directory``."""
    network.encoder.config.save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"), pretty=False)
    float16_weights = {name: weight.half().cpu() for name, weight in network.state_dict().items()}
    save_file(float16_weights, directory / "weights.safetensors")


def _create_student(base: str, texts: list[str]) -> tuple[MultiHeadNetwork, Tokenizer]:
    """Load ``base``, adding the placeholders and most frequent emoji as unused vocabulary ids.

    Each new embedding is initialized to the mean embedding of the words in the token's name.
    """
    weights = AutoModel.from_pretrained(base, add_pooling_layer=False).state_dict()
    weights[_POSITION_EMBEDDINGS_KEY] = weights[_POSITION_EMBEDDINGS_KEY][:MAX_TOKENS]
    # A corpus this large needs no dropout, and the student has no capacity to spare.
    config = AutoConfig.from_pretrained(
        base,
        max_position_embeddings=MAX_TOKENS,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    encoder = AutoModel.from_config(config, add_pooling_layer=False)
    encoder.load_state_dict(weights)

    original = AutoTokenizer.from_pretrained(base).backend_tokenizer
    tokenizer_config = json.loads(original.to_str())
    vocabulary = tokenizer_config["model"]["vocab"]
    symbols = Counter(character for text in texts if not text.isascii() for character in text)
    names = _PLACEHOLDER_NAMES | {
        symbol: unicodedata.name(symbol)
        for symbol, _ in symbols.most_common()
        if unicodedata.category(symbol) == "So" and symbol not in vocabulary
    }
    unused_tokens = [word for word in vocabulary if word.startswith("[unused")]
    vectors = encoder.get_input_embeddings().weight.data
    for unused_token, (token, name) in zip(unused_tokens, names.items(), strict=False):
        vocabulary[token] = vocabulary.pop(unused_token)
        name_ids = original.encode(name, add_special_tokens=False).ids
        vectors[vocabulary[token]] = vectors[name_ids].mean(0)
    tokenizer = Tokenizer.from_str(json.dumps(tokenizer_config))
    tokenizer.add_tokens(list(_PLACEHOLDER_NAMES))
    return MultiHeadNetwork(encoder, HEAD_SLICES), tokenizer
