"""The architecture of the teachers and the student, and the device on which they train."""

from typing import Any

import torch
from torch import Tensor, nn

from ewom_core.sentiment.models.accurate import HEAD_SLICES

TEACHER_HEADS = HEAD_SLICES | {"emotion": slice(16, 19)}
"""GoEmotions labels as neutral much that other datasets label negative, so it has its own head."""

# cuDNN plans its attention anew for every shape, and our batches come in hundreds of shapes.
torch.backends.cuda.enable_cudnn_sdp(False)


class MultiHeadNetwork(nn.Module):
    """An ``encoder``, mean pooling, and a linear layer whose outputs ``heads`` divides."""

    def __init__(self, encoder: Any, heads: dict[str, slice]) -> None:
        super().__init__()
        self.encoder = encoder
        output_count = max(head.stop for head in heads.values())
        self.heads = nn.Linear(encoder.config.hidden_size, output_count)

    def forward(self, input_ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return every head's logits. Without ``mask``, ``input_ids`` must have no padding."""
        states = self.encoder(input_ids, attention_mask=mask).last_hidden_state
        if mask is None:
            return self.heads(states.mean(1))
        return self.heads((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).float()


def select_device() -> torch.device:
    """Return the CUDA device if there is one, or else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def enable_bfloat16() -> torch.autocast:
    """Return a context that autocasts to bfloat16 on the training device."""
    return torch.autocast(select_device().type, torch.bfloat16)
