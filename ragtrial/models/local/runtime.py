"""Loading Hugging Face models. Incomplete weights are refused, and a model's own code is never run."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from ragtrial.errors import InputError
from ragtrial.models.local.devices import chosen_device

# One local model runs at a time: each already uses every core, and tokenizers are not thread-safe.
LOCK = threading.RLock()
_MIN_VOCABULARY = 20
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
    chosen_device()  # so that a mistyped RAGTRIAL_DEVICE is found before any work


def weights_identity(name: str) -> str:
    """A model's name in cache keys. For a folder it includes the files' dates, as their content may change."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return name
    return f"{folder.resolve()}@{max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0)}"


def chosen_precision() -> str | None:
    chosen = os.environ.get("RAGTRIAL_PRECISION") or None
    if chosen not in (None, *_PRECISIONS):
        raise InputError(f"RAGTRIAL_PRECISION is '{chosen}'. Choose from: {', '.join(_PRECISIONS)}.")
    return chosen


def task_identity(name: str, task: str) -> dict[str, Any]:
    """The cache key's part for a model and task. The default precision is left out, so caches move between machines."""
    chosen = chosen_precision()
    return {"model": weights_identity(name), "task": task} | ({"precision": chosen} if chosen else {})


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


def _load(auto_class: str, source: str, **options: Any) -> Any:
    """Load a model or tokenizer. Raises ValueError for missing parts, which transformers would fill in at random."""
    import transformers

    load = partial(getattr(transformers, auto_class).from_pretrained, source, trust_remote_code=False, **options)
    if not auto_class.startswith("AutoModel"):
        loaded = load()
        if hasattr(loaded, "all_special_tokens") and len(loaded) < len(loaded.all_special_tokens) + _MIN_VOCABULARY:
            raise ValueError("Its tokenizer's files are missing.")
        return loaded
    model, report = load(output_loading_info=True, ignore_mismatched_sizes=True)
    untrained = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    # Embeddings are means over tokens, so they don't pass through the pooler.
    if needed := [name for name in untrained if not (auto_class == "AutoModel" and name.startswith("pooler."))]:
        raise ValueError(f"It has no trained weights for {min(needed)}, so its results would be random.")
    return model


def load_pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """Load from disk if it is there, so that the Hub is asked only for what is missing."""
    require_local_extra()
    from safetensors import SafetensorError

    unusable = (OSError, ValueError, SafetensorError, UnpicklingError)
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    with LOCK:
        with suppress(*unusable), _quiet(downloading=False):
            return _load(auto_class, source, local_files_only=True, **options)
        try:
            with _quiet(downloading=not Path(source).is_dir()):
                return _load(auto_class, source, **options)
        except unusable as error:
            if "trust_remote_code" in str(error):
                raise InputError(
                    f"'{name}' needs code of its own, which ragtrial never runs. "
                    "Name a model whose architecture is part of transformers."
                ) from None
            raise InputError(
                f"Can't load the model '{name}': {str(error).strip().splitlines()[0]} "
                "Give a Hugging Face model id that this machine can download, or a folder that holds the model."
            ) from error
