"""Verified test sets from your documents, and honest scores for your RAG system.

The names here are the whole public API, and are loaded on first use. Everything in a submodule may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ragtrial.errors import InputError, RagtrialError, Stopped
    from ragtrial.evaluate.compare import compare
    from ragtrial.evaluate.history import history
    from ragtrial.evaluate.labels.calibration import calibrate
    from ragtrial.evaluate.metrics.declaration import metric
    from ragtrial.evaluate.run.store import Run, read_run
    from ragtrial.evaluate.score import score
    from ragtrial.evaluate.targets.returned import Answer
    from ragtrial.exports import export
    from ragtrial.records import Row, Score
    from ragtrial.synth.audit import audit
    from ragtrial.synth.publish.publication import publish
    from ragtrial.synth.refresh.pipeline import refresh
    from ragtrial.synth.review.apply import apply_review
    from ragtrial.synth.review.sheet import write_review
    from ragtrial.synth.set_views import read_set
    from ragtrial.synth.synthesize import synthesize
    from ragtrial.synth.variants.pipeline import vary

_MODULES = {
    "synthesize": "synth.synthesize",
    "vary": "synth.variants.pipeline",
    "export": "exports",
    "read_set": "synth.set_views",
    "audit": "synth.audit",
    "write_review": "synth.review.sheet",
    "apply_review": "synth.review.apply",
    "refresh": "synth.refresh.pipeline",
    "publish": "synth.publish.publication",
    "score": "evaluate.score",
    "compare": "evaluate.compare",
    "history": "evaluate.history",
    "calibrate": "evaluate.labels.calibration",
    "read_run": "evaluate.run.store",
    "metric": "evaluate.metrics.declaration",
    "Answer": "evaluate.targets.returned",
    "Row": "records",
    "Run": "evaluate.run.store",
    "Score": "records",
    "InputError": "errors",
    "RagtrialError": "errors",
    "Stopped": "errors",
}
__all__ = [
    "Answer",
    "InputError",
    "RagtrialError",
    "Row",
    "Run",
    "Score",
    "Stopped",
    "apply_review",
    "audit",
    "calibrate",
    "compare",
    "export",
    "history",
    "metric",
    "publish",
    "read_run",
    "read_set",
    "refresh",
    "score",
    "synthesize",
    "vary",
    "write_review",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ragtrial' has no attribute '{name}'")
    return getattr(import_module(f"ragtrial.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
