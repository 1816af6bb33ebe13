"""Metrics defined under [criteria] in ragtrial.toml: an instruction and labels for a chat judge to choose from."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files

from ragtrial.config.scoring import CriterionConfig
from ragtrial.errors import InputError, suggest
from ragtrial.judges.protocol import Check, Labelled
from ragtrial.records import Row, Score

from .declaration import Metric, metric
from .verdicts import Classification

_SHOWN_AS = {"input": "question", "output": "answer", "reference": "reference answer", "contexts": "passage"}


@cache
def templates() -> dict[str, CriterionConfig]:
    tables = tomllib.loads((files("ragtrial.prompts.judge") / "criteria.toml").read_text(encoding="utf-8"))
    return {name: CriterionConfig.model_validate(table) for name, table in tables.items()}


def criterion_metric(name: str, settings: CriterionConfig) -> Metric:
    place = f"[criteria.{name}] in ragtrial.toml"
    if settings.template and settings.template not in templates():
        raise InputError(
            f"{place}: there is no template '{settings.template}'. {suggest(settings.template, templates())}"
        )
    base = templates().get(settings.template or name, CriterionConfig())
    instruction, labels = settings.instruction or base.instruction, settings.labels or base.labels or []
    if not instruction or len({label.casefold() for label in labels}) < max(2, len(labels)):
        raise InputError(f"{place} needs an instruction and two or more different labels, or a template.")
    passing = settings.passing or (None if settings.labels else base.passing) or labels[:1]
    if unknown := [label for label in passing if label not in labels]:
        raise InputError(f"{place}: the passing label '{unknown[0]}' is not in labels. {suggest(unknown[0], labels)}")
    fields = settings.fields or base.fields or ["input", "output"]
    shown = tuple((_SHOWN_AS.get(field, field), field) for field in fields)

    @metric(name, needs=fields, asks=Classification(Check(name, instruction, tuple(labels)), shown), yes_no=True)
    def measure(row: Row, labelled: Labelled) -> Score:
        return Score(value=labelled.label in passing, label=labelled.label, reason=labelled.reason or None)

    return replace(measure, judges=tuple(settings.judge))
