"""Fine-tuning of a pretrained encoder on labeled texts. Needs torch and transformers."""

import threading

import numpy as np
import torch
from torch import Tensor, nn

from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.models.onnx_network import NETWORK_FILE, TOKENIZER_FILE
from ewom_core.sentiment.models.pretrained import (
    load_pretrained,
    resolve_model_directory,
    select_device,
)
from ewom_core.sentiment.models.trained import ModelArrays
from ewom_core.sentiment.models.transformer import normalize_texts
from ewom_core.sentiment.training.onnx_export import export_int8
from ewom_core.sentiment.training.splits import LabeledSplit
from ewom_core.sentiment.training.torch_loop import (
    EpochCallback,
    TokenizedExamples,
    fit_network,
    initialize_parameters,
)

_MAX_SEQUENCE_LENGTH = 128
# torch's exporter keeps its state in globals.
_EXPORT_LOCK = threading.Lock()


class _MeanPoolingClassifier(nn.Module):
    """An encoder, mean pooling over its hidden states, and a linear output layer."""

    def __init__(self, encoder: nn.Module, hidden_size: int, seed: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Linear(hidden_size, 3, device="meta")
        initialize_parameters(self.output, hidden_size**-0.5, torch.Generator().manual_seed(seed))

    def train(self, mode: bool = True) -> _MeanPoolingClassifier:
        """Stay in evaluation mode, whatever ``mode`` is."""
        # The encoder's dropout would draw from torch's global generator, which threads share.
        return super().train(False)

    def forward(self, ids: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Return logits for token ``ids``, which are unpadded if ``lengths`` is None."""
        if lengths is None:
            return self.output(self.encoder(ids).last_hidden_state.mean(dim=1))
        mask = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
        states = self.encoder(ids, attention_mask=mask).last_hidden_state
        return self.output((states * mask[..., None]).sum(dim=1) / lengths[:, None])


def fit_transformer(
    base: str, split: LabeledSplit, *, epochs: int, seed: int, on_epoch: EpochCallback
) -> ModelArrays:
    """Fine-tune the encoder ``base`` on ``split``, and return a ``TransformerModel``'s arrays.

    The weights are quantized to int8. Raises ``InvalidInputError`` if ``base``, a Hugging Face name
    or directory, is no text encoder. The other arguments are as for ``fit_network``.
    """
    encoder, tokenizer, _ = load_pretrained(
        resolve_model_directory(base), base, class_name="AutoModel"
    )
    if encoder.config.is_encoder_decoder or not tokenizer("")["input_ids"]:
        raise InvalidInputError(
            f"`base` must be a text encoder, such as BERT or RoBERTa, got {base!r}."
        )
    tokenizer_json = tokenizer.backend_tokenizer.to_str().encode()
    hidden_size = encoder.config.hidden_size
    network = _MeanPoolingClassifier(encoder, hidden_size, seed).to(select_device())
    examples = (
        TokenizedExamples(
            rows,
            tokenizer(
                normalize_texts(rows["text"]), truncation=True, max_length=_MAX_SEQUENCE_LENGTH
            ).input_ids,
        )
        for rows in (split.training, split.validation)
    )
    # Wider encoders need a lower learning rate: 0.0001 for MiniLM, a quarter of that for BERT.
    learning_rate = min(1e-4 * (384 / hidden_size) ** 2, 0.01)
    fit_network(
        network, *examples, learning_rate=learning_rate, epochs=epochs, seed=seed, on_epoch=on_epoch
    )
    with _EXPORT_LOCK:
        files = {NETWORK_FILE: export_int8(network), TOKENIZER_FILE: tokenizer_json}
    return {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
