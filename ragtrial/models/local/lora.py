"""Low-rank adapters (LoRA), which fit the default chat model to one prompt's task.

An adapter acts only while the reply is written. Prompts are read by the plain model, so they share one attention cache.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

from safetensors.torch import load_file

from ragtrial.prompts.template import adapter_file

Lora = Mapping[str, Any]  # the matrices `LAYER.down` and `LAYER.up`, for some of the model's linear layers


@cache
def load_lora(prompt: str, device: str) -> Lora:
    return {name: matrix.float() for name, matrix in load_file(adapter_file(prompt), device).items()}


@contextmanager
def applied(lora: Lora, model: Any) -> Iterator[None]:
    """Hooks work on 8-bit layers too, whose weights can't be added to."""
    with ExitStack() as hooks:
        for layer in {name.rpartition(".")[0] for name in lora}:
            hook = partial(_adapted, lora[f"{layer}.down"], lora[f"{layer}.up"])
            hooks.enter_context(model.get_submodule(layer).register_forward_hook(hook))
        yield


def _adapted(down: Any, up: Any, _: Any, inputs: tuple[Any], output: Any) -> Any:
    return output + (inputs[0].float() @ down @ up).to(output.dtype)
