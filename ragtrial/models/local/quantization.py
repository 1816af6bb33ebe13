"""Running a chat model's linear layers in 8-bit integers, which halves its memory and doubles its speed on a CPU.

A few of a layer's inputs are far larger than the rest, and plain rounding would lose the others. So inputs and weights
are first multiplied by the same Hadamard matrix. That leaves their product as it was, and spreads the large values out.
"""

import platform
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

_BLOCK = 64  # inputs that are mixed together
_INPUT_STEPS, _INPUT_ZERO = 127, 128
_WEIGHT_STEPS = 63  # With more, a processor without VNNI would overflow its 16-bit sums.
_AS_FLOATS: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")  # no bias, scaling or activation
_WEIGHTS_AT_ONCE = 1 << 17  # so that they stay in the processor's cache


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weight: Any, bias: Any, dtype: Any) -> None:
        super().__init__()
        weight = weight.detach()
        integers, scales = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight))
        step = max(1, _WEIGHTS_AT_ONCE // weight.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(weight), step)):
            integers[rows], scales[rows, None] = _rounded(weight[rows].to(dtype), _WEIGHT_STEPS)
        self._multiply = (fbgemm_product if _prefers_fbgemm() else onednn_product)(integers, scales)
        self.bias = bias
        self.weight = torch.empty(0)  # Models ask a layer's weight for its type and device.

    def forward(self, states: Any) -> Any:
        values, scales = _rounded(states.flatten(end_dim=-2), _INPUT_STEPS)
        outputs = self._multiply(values).mul_(scales).to(states.dtype).view(*states.shape[:-1], -1)
        return outputs if self.bias is None else outputs + self.bias


def onednn_product(integers: Any, scales: Any) -> Callable[[Any], Any]:
    """A function that multiplies rows of whole numbers by these weights."""
    weights = torch.ops.onednn.qlinear_prepack(integers, None), scales, torch.zeros(len(scales), dtype=torch.long)
    multiply = torch.ops.onednn.qlinear_pointwise
    return lambda rows: multiply((rows + _INPUT_ZERO).to(torch.uint8), 1.0, _INPUT_ZERO, *weights, *_AS_FLOATS)


def fbgemm_product(integers: Any, scales: Any) -> Callable[[Any], Any]:
    """The same function, with the same results."""
    zeros = torch.zeros(len(scales), dtype=torch.long)
    with warnings.catch_warnings(action="ignore"):  # torch has deprecated the quantized tensors that FBGEMM takes.
        weights = torch.ops.quantized.linear_prepack(
            torch._make_per_channel_quantized_tensor(integers, scales, zeros, 0)
        )
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    return lambda rows: multiply(rows, 1.0, _INPUT_ZERO, weights)


def _prefers_fbgemm() -> bool:
    """Without AVX-512, oneDNN rearranges the weights for every product, which takes longer than a few rows do."""
    is_there = torch.backends.quantized.engine == "x86" and hasattr(torch, "_make_per_channel_quantized_tensor")
    return is_there and bool(torch.backends.cpu.get_cpu_capability() == "AVX2")


def _rounded(rows: Any, steps: int) -> tuple[Any, Any]:
    """The rows, rotated and rounded to whole numbers of at most `steps`, and the scale of each."""
    rotated = (rows.reshape(-1, _BLOCK) @ _hadamard(rows.dtype)).view(len(rows), -1).float()
    scales = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True)).clamp_(min=1e-12) / steps
    return rotated.div_(scales).round_(), scales


@cache
def _hadamard(dtype: Any) -> Any:
    from scipy.linalg import hadamard

    return torch.tensor(hadamard(_BLOCK) / _BLOCK**0.5, dtype=dtype)


def can_quantize() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and bool(torch.backends.mkldnn.is_available())


def quantized(model: Any, precision: str) -> Any:
    """The model with 8-bit linear layers, computing everything else in `precision`."""
    names = [
        name
        for name, module in model.named_modules()
        if type(module) is torch.nn.Linear and module.in_features % _BLOCK == 0
    ]
    dtype, replaced = getattr(torch, precision), {f"{name}.weight" for name in names}
    # The other weights are copied first, so that each of the model's files is unmapped once its layers are converted.
    for name, parameter in model.named_parameters():
        owner = model.get_submodule(name.rpartition(".")[0])
        if type(owner) is torch.nn.Embedding:  # The table is large, so only the rows that are looked up are converted.
            owner.register_forward_hook(lambda _layer, _tokens, rows: rows.to(dtype))
            parameter.data = parameter.data.clone()
        elif name not in replaced:
            parameter.data = parameter.data.to(dtype, copy=True)
    for name in names:
        linear = model.get_submodule(name)
        model.set_submodule(name, Int8Linear(linear.weight, linear.bias, dtype))
    return model
