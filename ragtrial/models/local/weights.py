"""Naming a local model so that a worker finds the same one, and loading it once in each process."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.models.local.devices import device, explain_out_of_memory, native_precision
from ragtrial.models.local.runtime import LOCK, chosen_precision, load_pretrained, require_local_extra, weights_identity

_SAMPLES = 64
_SAMPLE_BYTES = 4096
_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".jinja")


@dataclass(frozen=True)
class Weights:
    auto_class: str  # of transformers, such as "AutoModel"
    source: str  # a Hub id, or a folder's whole path
    precision: str | None  # None leaves it to the hardware
    fingerprint: str | None  # of a folder

    def load(self) -> tuple[Any, Any]:
        """The tokenizer and the model."""
        if self.fingerprint and self.fingerprint != _fingerprint(Path(self.source)):
            raise InputError(
                f"{self.source} is missing, or is not the model that the run began with. "
                "A model's folder must be at the same path, with the same files, on every machine that runs it."
            )
        require_local_extra()
        with LOCK, explain_out_of_memory(self.source):
            identity = weights_identity(self.source)
            return _loaded(self.auto_class, self.source, identity, self.precision, device())


def find_weights(auto_class: str, name: str) -> Weights:
    folder = Path(name).expanduser()
    source = str(folder.resolve()) if folder.is_dir() else name
    return Weights(auto_class, source, chosen_precision(), _fingerprint(folder))


def _fingerprint(folder: Path) -> str | None:
    """A hash of samples of a model's files. Dates don't survive copying, and hashing gigabytes would be slow."""
    if not folder.is_dir():
        return None
    sampled = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file()):
        size = path.stat().st_size
        sampled.update(f"{path.name} {size}".encode())
        with path.open("rb") as file:
            for offset in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                file.seek(offset)
                sampled.update(file.read(_SAMPLE_BYTES))
    return sampled.hexdigest()


@cache
def _loaded(auto_class: str, source: str, identity: str, precision: str | None, place: str) -> tuple[Any, Any]:
    """Load once per process. `identity` is part of the key, so a folder whose files changed is loaded again."""
    from ragtrial.models.local.attention_cache import attends_only
    from ragtrial.models.local.quantization import can_quantize, quantized

    writes_on_a_cpu = (auto_class, place, precision) == ("AutoModelForCausalLM", "cpu", None)
    # Recurrent layers read their parts' weights directly, and quantizing hides those.
    if writes_on_a_cpu and can_quantize() and attends_only(load_pretrained("AutoConfig", source)):
        model = quantized(load_pretrained(auto_class, source, dtype="auto"), native_precision())
    else:
        model = load_pretrained(auto_class, source, dtype=precision or native_precision())
    return load_pretrained("AutoTokenizer", source), model.to(place).eval()
