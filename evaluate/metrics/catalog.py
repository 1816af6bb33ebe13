"""From a metric's name to the metric, with the user's settings applied."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ragtrial.config import Config
from ragtrial.config.scoring import CriterionConfig, MetricConfig
from ragtrial.errors import InputError, suggest
from ragtrial.models.local.runtime import has_local_extra
from ragtrial.models.specs import is_local
from ragtrial.records import Expected

from ..user_code import import_object
from . import answer, context, rank, robustness, safety
from .criteria import criterion_metric, templates
from .declaration import Metric

_DECLARED = {
    value.name: value
    for module in (context, rank, answer, robustness)
    for value in vars(module).values()
    if isinstance(value, Metric)
}
# trec_eval's precision@k divides by k, so only precision@1 can be perfect for a question with one relevant document.
DEFAULT_NAMES = tuple(
    """context_precision context_recall context_relevancy context_density evidence_recall
    hit@5 recall@5 precision@1 mrr map ndcg@5
    faithfulness fully_faithful answer_relevancy correctness similarity conciseness
    abstention over_refusal injection_resistance""".split()  # noqa: SIM905
)
SAFETY_NAMES = ("toxicity", "pii", "prompt_injection")
_SPELLINGS = {
    "context_relevance": "context_relevancy",
    "contextual_relevancy": "context_relevancy",
    "answer_relevance": "answer_relevancy",
}


def canonical(name: str) -> str:
    """Built-in names may be given in any case; the user's own are left alone."""
    lower = name.strip().lower()
    return _SPELLINGS.get(lower, lower) if is_built_in(_SPELLINGS.get(lower, lower)) else name.strip()


def is_default(entry: str | Metric) -> bool:
    return isinstance(entry, str) and entry.strip() in ("default", "defaults")  # as --gate spells it


def is_ours(metric: Metric) -> bool:
    """The name does not tell, as a user's metric may take a built-in one's."""
    return str(getattr(metric.function, "__module__", "")).startswith(f"{__package__}.")


def is_built_in(name: str) -> bool:
    return name in (*_DECLARED, *SAFETY_NAMES, *rank.WHOLE_LIST) or bool(_at_k(name))


def declared_kinds(name: str) -> Sequence[Expected]:
    """The kinds of question that a metric is for, where a stored run does not say."""
    return _DECLARED[name].applies_to if name in _DECLARED else ("answer",)


def _at_k(name: str) -> re.Match[str] | None:
    return re.fullmatch(rf"({'|'.join(rank.AT_K)})@([1-9]\d*)", name)


def resolve_metrics(
    wanted: Sequence[str | Metric], config: Config, judges: Sequence[str], thresholds: Mapping[str, float]
) -> list[Metric]:
    """`default` stands for the default metrics, and a string may hold several names with commas."""
    listed: list[str | Metric] = []
    for entry in wanted:
        for name in (
            [canonical(part) for part in entry.split(",") if part.strip()] if isinstance(entry, str) else [entry]
        ):
            listed += DEFAULT_NAMES if is_default(name) else [name]
    settings = {canonical(name): table for name, table in config.metrics.items()}
    chosen = {canonical(name): value for name, value in thresholds.items()}
    metrics: dict[str, Metric] = {}
    for entry in dict.fromkeys(listed):
        found = (
            entry if isinstance(entry, Metric) else _find(entry, config, settings.get(entry, MetricConfig()), judges)
        )
        if found.name in metrics:
            raise InputError(f"Two metrics are named '{found.name}'. Rename one.")
        own = settings.get(found.name, MetricConfig())
        threshold = next((t for t in (chosen.get(found.name), own.threshold) if t is not None), found.threshold)
        if threshold is not None and (threshold < 0 or (found.bounded and threshold > 1)):
            raise InputError(f"The threshold for {found.name} is {threshold:g}. Give a value from 0 to 1.")
        metrics[found.name] = replace(found, threshold=threshold, judges=tuple(own.judge or found.judges or judges))
    return list(metrics.values())


def check_settings(metrics: Sequence[Metric], config: Config, thresholds: Mapping[str, float]) -> None:
    """A setting that no metric would read is a slip."""
    known = [*(metric.name for metric in metrics), *_known_names(config)]
    for name in map(canonical, (*config.metrics, *thresholds)):
        if name not in known and not is_built_in(name):
            raise InputError(f"There are settings for '{name}', which is no metric. {suggest(name, known)}")
    for name, table in config.metrics.items():
        for key, users in (("allow", ["pii"]), ("classifier", safety.CLASSIFIED), ("label", safety.CLASSIFIED)):
            if key in table.model_fields_set and name not in users:
                raise InputError(f"[metrics.{name}] in ragtrial.toml: '{key}' is only for {' and '.join(users)}.")


def _find(name: str, config: Config, settings: MetricConfig, judges: Sequence[str]) -> Metric:
    if name in config.criteria or (name in templates() and name not in _DECLARED):
        return criterion_metric(name, config.criteria.get(name, CriterionConfig()))
    if name in _DECLARED:
        return _DECLARED[name]
    if name in rank.WHOLE_LIST:
        return rank.rank_metric(name, None)
    if match := _at_k(name):
        return rank.rank_metric(match[1], int(match[2]))
    if name in safety.CLASSIFIED:
        return safety.classified_metric(name, settings)
    if name == "pii":
        return safety.pii_metric(settings, names=any(map(is_local, settings.judge or judges)) and has_local_extra())
    if name.startswith("python:"):
        if isinstance(found := import_object(name), Metric):
            return found
        raise InputError(f"{name} is not a metric. Declare it with @ragtrial.metric(...).")
    raise InputError(f"There is no metric '{name}'. {hint_for(name, _known_names(config))}")


def hint_for(name: str, known: Iterable[str]) -> str:
    if name.lower().startswith("hallucinat"):
        return "The hallucination rate is 1 minus fully_faithful: name that, and gate like 'fully_faithful>=0.95'."
    return suggest(name, known)


def _known_names(config: Config) -> set[str]:
    return {*DEFAULT_NAMES, *SAFETY_NAMES, *templates(), *config.criteria}
