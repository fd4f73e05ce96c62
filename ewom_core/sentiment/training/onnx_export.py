"""Export of a torch text classifier to the int8 graph that ``OnnxTextNetwork`` runs."""

import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def export_int8(network: torch.nn.Module) -> bytes:
    """Return ``network`` as a quantized ONNX graph. ``forward(input_ids)`` must return logits.

    The graph takes one unpadded text at a time, so it has no attention mask.
    """
    import torch
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        # Tracing warns about shape checks in transformers, none of which depends on the text.
        warnings.simplefilter("ignore")
        float_path, int8_path = Path(directory, "float.onnx"), Path(directory, "int8.onnx")
        torch.onnx.export(
            network.cpu().eval(),
            (torch.full((1, 8), 4),),
            float_path,
            input_names=["input_ids"],
            output_names=["logits"],
            dynamic_axes={"input_ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        # Seven-bit weights cannot overflow on processors without VNNI instructions.
        quantize_dynamic(float_path, int8_path, per_channel=True, reduce_range=True)
        return int8_path.read_bytes()
