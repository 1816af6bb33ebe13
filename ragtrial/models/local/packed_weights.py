"""Keeping a 16-bit model's weights at 16 bits on a CPU that computes in 32.

Writing a token reads every weight once, so with few rows in the batch the time goes to memory traffic. FBGEMM widens
the weights as it reads them: the same sums from half the memory.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

_LARGEST_HALF = 65504


class _PackedLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, linear: Any) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)
        self.weight = torch.empty(0)  # models ask a layer's weight for its type and device

    def forward(self, states: Any) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(states.contiguous(), self._packed)


def can_pack() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(torch.ops.quantized, "linear_prepack_fp16")


def packed(model: Any) -> Any:
    """The model, computing in float32. Layers that were stored at 32 bits, or would overflow, stay as they are."""

    def pack(name: str) -> None:
        weight = (linear := model.get_submodule(name)).weight.detach()
        if weight.dtype.itemsize == 2 and max(map(abs, torch.aminmax(weight))) < _LARGEST_HALF:
            model.set_submodule(name, _PackedLinear(linear))

    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        list(pool.map(pack, names))
    return model.float()
