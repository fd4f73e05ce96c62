"""Excludes each layer's outlier neurons from quantization (Dettmers et al. 2022, LLM.int8).

In each layer, one or two feed-forward neurons have far larger activations and weights than the
rest. On a shared scale, the rest would get only a few of int8's levels.
"""

import torch
from torch import Tensor, nn

from training.accurate.network import MultiHeadNetwork

_OUTLIERS_PER_LAYER = 2


class _SplitLinear(nn.Module):
    """Equivalent to ``linear``, with the ``outliers`` inputs outside its matrix product."""

    def __init__(self, linear: nn.Linear, outliers: Tensor) -> None:
        super().__init__()
        self.linear, self.outliers = linear, nn.Buffer(outliers)
        self.outlier_weights = nn.Buffer(linear.weight[:, outliers].T.contiguous())
        self.inlier_mask = nn.Buffer(torch.ones(linear.in_features).index_fill(0, outliers, 0))
        linear.weight *= self.inlier_mask

    def forward(self, activations: Tensor) -> Tensor:
        """Apply the layer to ``activations``, of shape (batch, tokens, input features)."""
        # ONNX Runtime does not quantize einsum.
        outlier_term = torch.einsum(
            "btn,nh->bth", activations[..., self.outliers], self.outlier_weights
        )
        return self.linear(activations * self.inlier_mask) + outlier_term


@torch.no_grad()
def split_outlier_neurons(network: MultiHeadNetwork, examples: list[Tensor]) -> None:
    """Split ``network`` in place, at the neurons with the largest activations on ``examples``."""
    outputs = [layer.output for layer in network.encoder.encoder.layer]
    peaks = {output.dense: torch.zeros(output.dense.in_features) for output in outputs}

    def record_peaks(linear: nn.Linear, inputs: tuple[Tensor]) -> None:
        peaks[linear] = peaks[linear].maximum(inputs[0].abs().amax((0, 1)))

    hooks = [linear.register_forward_pre_hook(record_peaks) for linear in peaks]
    for ids in examples:
        network(ids)
    for output, hook in zip(outputs, hooks, strict=True):
        hook.remove()
        output.dense = _SplitLinear(
            output.dense, peaks[output.dense].topk(_OUTLIERS_PER_LAYER).indices
        )
