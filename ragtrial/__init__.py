"""Verified test sets from your documents, and honest scores for your RAG system.

The names here are the whole public API, and are loaded on first use. Everything in a submodule may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ragtrial.errors import InputError, RagtrialError, Stopped
    from ragtrial.evaluate.calibration import calibrate
    from ragtrial.evaluate.comparison import compare
    from ragtrial.evaluate.job import score
    from ragtrial.evaluate.metrics.declaration import metric
    from ragtrial.evaluate.runs import Run, read_run
    from ragtrial.evaluate.targets.returned import Answer
    from ragtrial.records import Row, Score
    from ragtrial.synth.auditing import audit
    from ragtrial.synth.job import synthesize
    from ragtrial.synth.sharing.exporting import export
    from ragtrial.synth.sharing.publishing import publish
    from ragtrial.synth.upkeep.refreshing import refresh
    from ragtrial.synth.upkeep.reviewing import apply_review
    from ragtrial.synth.upkeep.sheet import write_review

_MODULES = {
    "synthesize": "synth.job",
    "export": "synth.sharing.exporting",
    "audit": "synth.auditing",
    "write_review": "synth.upkeep.sheet",
    "apply_review": "synth.upkeep.reviewing",
    "refresh": "synth.upkeep.refreshing",
    "publish": "synth.sharing.publishing",
    "score": "evaluate.job",
    "compare": "evaluate.comparison",
    "calibrate": "evaluate.calibration",
    "read_run": "evaluate.runs",
    "metric": "evaluate.metrics.declaration",
    "Answer": "evaluate.targets.returned",
    "Row": "records",
    "Run": "evaluate.runs",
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
    "metric",
    "publish",
    "read_run",
    "refresh",
    "score",
    "synthesize",
    "write_review",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ragtrial' has no attribute '{name}'")
    return getattr(import_module(f"ragtrial.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
