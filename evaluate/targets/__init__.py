"""The systems under test."""

from collections.abc import Callable, Sequence
from typing import Any

from ragtrial.errors import InputError, suggest
from ragtrial.models.calls import Calls
from ragtrial.models.specs import names_model
from ragtrial.records import Document, Row

from ..user_code import import_object
from .baseline import BaselineTarget
from .echoes import MaskedTarget
from .function import FunctionTarget
from .generator import GeneratorTarget
from .protocol import Target


def load_target(
    spec: str | Callable[..., Any], rows: Sequence[Row], documents: Sequence[Document], calls: Calls
) -> MaskedTarget:
    concurrency = calls.concurrency
    if isinstance(spec, str) and (settings := calls.config.targets.get(spec)):
        concurrency = concurrency or settings.concurrency
        if settings.spec is None:
            from .http.target import HttpTarget

            target = HttpTarget(spec, settings, concurrency)
            return MaskedTarget(target, target.sent, rows, documents)
        spec = settings.spec
    return MaskedTarget(_from_spec(spec, documents, calls, concurrency), None, rows, documents)


def _from_spec(
    spec: str | Callable[..., Any], documents: Sequence[Document], calls: Calls, concurrency: int | None
) -> Target:
    if not isinstance(spec, str):
        return FunctionTarget(spec, concurrency)
    if spec.startswith("python:"):
        return FunctionTarget(import_object(spec), concurrency)
    if spec.partition(":")[0] == "baseline":
        return BaselineTarget(spec, documents, calls, concurrency)
    if names_model(spec, calls.config):
        return GeneratorTarget(spec, calls, concurrency)
    raise InputError(
        f"Unknown target '{spec}'. Give baseline, python:module:function, a model, or a name from [targets] in "
        f"ragtrial.toml, where an HTTP endpoint is described. {suggest(spec, ['baseline', *calls.config.targets])}"
    )
