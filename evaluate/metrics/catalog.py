"""Finds metrics by name, and applies the user's settings to them.

Every `Metric` at the top level of a module in this package is built in, so no list has to be kept up to date.
"""

import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from ragtrial.config import Config
from ragtrial.config.scoring import CriterionConfig, MetricConfig
from ragtrial.errors import InputError, suggest

from ..user_code import import_object
from .criteria import criterion_metric, templates
from .declaration import STAGES, Metric, Traits


def _discover() -> dict[str, Metric]:
    """Return the built-in metrics in the scorecard's order: by stage, then by file name, then as declared."""
    names = [f"{__package__}.{module.name}" for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [import_module(name) for name in names if name != __name__]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Metric)]
    return {metric.name: metric for metric in sorted(found, key=lambda metric: STAGES.index(metric.stage))}


BUILT_IN = _discover()
DEFAULT_NAMES = tuple(name for name, metric in BUILT_IN.items() if metric.traits.default)
_ALIASES = {alias: name for name, metric in BUILT_IN.items() for alias in metric.traits.aliases}
_WITH_CUTOFF = {name.partition("@")[0]: make for name, m in BUILT_IN.items() if (make := m.traits.with_cutoff)}


@cache
def built_in(name: str) -> Metric | None:
    """Return the built-in metric with this canonical name, or None."""
    if (match := re.fullmatch(r"(\w+)@([1-9]\d*)", name)) and match[1] in _WITH_CUTOFF:
        return _WITH_CUTOFF[match[1]](int(match[2]))
    return BUILT_IN.get(name)


@cache
def traits_of(name: str) -> Traits:
    """Return a built-in metric's traits, or empty ones for any other name. Stored runs hold only the name."""
    return metric.traits if (metric := built_in(name)) else Traits()


def canonical(name: str) -> str:
    """Return a built-in metric's usual spelling, given any case or alias. Other names are only stripped of spaces."""
    lower = name.strip().lower()
    return usual if built_in(usual := _ALIASES.get(lower, lower)) else name.strip()


def is_default(entry: str | Metric) -> bool:
    """Whether this entry of --metrics stands for all the default metrics."""
    return isinstance(entry, str) and entry.strip() in ("default", "defaults")  # --gate uses the plural


def resolve_metrics(
    wanted: Sequence[str | Metric], config: Config, judges: Sequence[str], thresholds: Mapping[str, float]
) -> list[Metric]:
    """Return the wanted metrics with their thresholds and judges set.

    A string may hold several names separated by commas, and "default" stands for the default metrics.
    """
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
    """Raise an `InputError` for a setting that no metric would read, as it is probably a typo."""
    known = [*(metric.name for metric in metrics), *_known_names(config)]
    for name in map(canonical, (*config.metrics, *thresholds)):
        if name not in known and not built_in(name):
            raise InputError(f"There are settings for '{name}', which is no metric. {suggest(name, known)}")
    for name, table in config.metrics.items():
        for key in sorted(table.model_fields_set):
            users = [each for each, metric in BUILT_IN.items() if key in metric.traits.settings]
            if users and name not in users:
                raise InputError(f"[metrics.{name}] in ragtrial.toml: '{key}' is only for {' and '.join(users)}.")


def _find(name: str, config: Config, settings: MetricConfig, judges: Sequence[str]) -> Metric:
    if name in config.criteria or (name in templates() and name not in BUILT_IN):
        return criterion_metric(name, config.criteria.get(name, CriterionConfig()))
    if metric := built_in(name):
        return metric.traits.configure(settings, settings.judge or judges) if metric.traits.configure else metric
    if name.startswith("python:"):
        if isinstance(found := import_object(name), Metric):
            return found
        raise InputError(f"{name} is not a metric. Declare it with @ragtrial.metric(...).")
    raise InputError(f"There is no metric '{name}'. {hint_for(name, _known_names(config))}")


def hint_for(name: str, known: Iterable[str]) -> str:
    """Return a suggestion for a name that is not a known metric."""
    if name.lower().startswith("hallucinat"):
        return "The hallucination rate is 1 minus fully_faithful: name that, and gate like 'fully_faithful>=0.95'."
    return suggest(name, known)


def _known_names(config: Config) -> set[str]:
    return {*BUILT_IN, *templates(), *config.criteria}
