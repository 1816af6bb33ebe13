"""Loading Hugging Face weights, on a GPU when there is one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError

# Local models take turns: each already uses every core, and tokenizers are not thread-safe.
LOCK = threading.RLock()
_FEWEST_TOKENS = 20
_PRECISIONS = ("float32", "bfloat16", "float16")


def has_local_extra() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_local_extra() -> None:
    if not has_local_extra():
        raise InputError(
            "Local models need torch and transformers, which are not installed. There are two ways forward:\n"
            '  1. Install the extra: pip install ".[local]" in a clone of ragtrial. It needs no key and no server.\n'
            "  2. Name an OpenAI-compatible endpoint: --model or --judge openai:<model>, with OPENAI_API_KEY set, "
            "and OPENAI_BASE_URL for a server of your own."
        )


def weights_identity(name: str) -> str:
    """What the cache calls a model. A folder's name says nothing of its content, so its files' dates are added."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return name
    return f"{folder.resolve()}@{max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0)}"


@cache
def device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def chosen_precision() -> str | None:
    chosen = os.environ.get("RAGTRIAL_PRECISION") or None
    if chosen not in (None, *_PRECISIONS):
        raise InputError(f"RAGTRIAL_PRECISION is '{chosen}'. Choose from: {', '.join(_PRECISIONS)}.")
    return chosen


def task_identity(name: str, task: str) -> dict[str, Any]:
    """What a local model's results depend on. The hardware's own precision is left out, so that a cache can move."""
    chosen = chosen_precision()
    return {"model": weights_identity(name), "task": task} | ({"precision": chosen} if chosen else {})


def native_precision() -> str:
    """bfloat16 where the hardware computes in it; emulated, it is slower than float32."""
    require_local_extra()
    import torch

    if device() == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device() == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return "bfloat16" if native else "float32"


@contextmanager
def _quiet(*, downloading: bool) -> Iterator[None]:
    """Silence transformers for a moment. Only a download is long enough to deserve its progress bar."""
    from transformers.utils import logging

    verbosity, hide_bars = logging.get_verbosity(), logging.is_progress_bar_enabled() and not downloading
    logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()


def _whole(loaded: Any) -> Any:
    """With only config.json at hand, transformers makes a tokenizer that knows no word, and says nothing."""
    if hasattr(loaded, "all_special_tokens") and len(loaded) < len(loaded.all_special_tokens) + _FEWEST_TOKENS:
        raise ValueError("Its tokenizer's files are missing.")
    return loaded


def load_pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """Load from disk if it is there, so that the Hub is asked only for what is missing."""
    require_local_extra()
    import transformers

    load = getattr(transformers, auto_class).from_pretrained
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    with LOCK:
        with suppress(OSError, ValueError), _quiet(downloading=False):
            return _whole(load(source, local_files_only=True, **options))
        try:
            with _quiet(downloading=True):
                return _whole(load(source, **options))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Can't load the model '{name}': {str(error).strip().splitlines()[0]} "
                "Give a Hugging Face model id that this machine can download, or a folder that holds the model."
            ) from error
