"""Detecting that a target has changed, so that a run is not resumed with a different system."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ragtrial.config import Config

from ..user_code import import_object


def version_of(spec: str | Callable[..., Any], config: Config) -> Any:
    """Return a value that changes when the target is edited.

    For an HTTP target this is its URL and headers as written, with no variable filled in. For a function it is the
    source code.
    """
    if not isinstance(spec, str):
        # Only the function counts, as the user may edit the rest of the script to raise a limit and resume.
        return _source(spec, whole_file=False)
    if settings := config.targets.get(spec):
        if settings.spec is None:
            return [settings.url, settings.headers]
        spec = settings.spec
    return _source(import_object(spec), whole_file=True) if spec.startswith("python:") else None


def _source(function: Any, *, whole_file: bool) -> Any:
    if isinstance(function, partial):
        given = [*enumerate(function.args), *function.keywords.items()]
        plain = [[name, value] for name, value in given if isinstance(value, str | int | float)]
        return [_source(function.func, whole_file=whole_file), plain]
    defined = inspect.unwrap(function)
    defined = defined if inspect.isroutine(defined) else type(defined)
    try:
        return Path(inspect.getfile(defined)).read_bytes().hex() if whole_file else inspect.getsource(defined)
    except (OSError, TypeError):  # built in, or typed at a prompt
        return None
