"""Where local models run, in which number format, and what to say when that device runs out of memory."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ragtrial.errors import InputError, Stopped

# Only CUDA's allocator raises an error class of its own. Its libraries and MPS raise a plain RuntimeError.
_OUT_OF_MEMORY = re.compile(r"out of memory|_ALLOC_FAILED|Invalid buffer size")


def chosen_device() -> str | None:
    chosen = os.environ.get("RAGTRIAL_DEVICE") or None
    if chosen and not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]*))?", chosen):
        raise InputError(f"RAGTRIAL_DEVICE is '{chosen}'. Choose from: cpu, cuda, cuda:<number>, mps.")
    return chosen


def device() -> str:
    """The device that RAGTRIAL_DEVICE names, or else a GPU if there is one."""
    import torch

    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    chosen = chosen_device() or present[0]
    if ("cuda:0" if chosen == "cuda" else chosen) not in present:
        raise InputError(f"RAGTRIAL_DEVICE is '{chosen}', but torch finds only: {', '.join(present)}.")
    return chosen


def native_precision() -> str:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32, and T5 overflows in float16."""
    import torch

    if (used := device()) == "cpu":
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    elif used == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        native = torch.cuda.get_device_capability(used)[0] >= 8
    return "bfloat16" if native else "float32"


@contextmanager
def explain_out_of_memory(model: str) -> Iterator[None]:
    """Stop the job with advice, in place of a traceback, when the GPU is full."""
    try:
        yield
    except RuntimeError as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
        raise Stopped(
            f"The GPU ran out of memory while running {model}. Close other programs that use it, or set "
            "RAGTRIAL_DEVICE to cpu or to another GPU, such as cuda:1. Then run again: finished work is kept."
        ) from error
