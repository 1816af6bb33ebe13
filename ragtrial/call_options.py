"""The options of every function and command that calls models. `--help` imports this, so it imports little."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypedDict, TypeVar, get_args, get_type_hints

Params = ParamSpec("Params")
Result = TypeVar("Result")
# Called with a step's name, how many of its items are done, and their total.
Progress = Callable[[str, int, int], None]
VERIFIED_QUESTIONS = "Verified questions"  # the step that `synthesize` reports after each round


class CallFlags(TypedDict, total=False):
    """The call options that are also command-line flags, each with its help text."""

    config: Annotated[str | Path | None, "Use this file in place of ./ragtrial.toml."]
    cache: Annotated[str | Path | None, "The folder where finished calls are kept; also RAGTRIAL_CACHE."]
    max_cost: Annotated[float | None, "Stop before spending more than this. Needs prices in ragtrial.toml."]
    max_calls: Annotated[int | None, "Stop before making more endpoint calls than this."]
    max_tokens: Annotated[int | None, "Stop before using more tokens than this, in and out together."]
    concurrency: Annotated[int | None, "Calls at a time, to each endpoint and to the target."]
    scheduler: Annotated[str | None, "Parse, and run local models, on the Dask cluster at this address."]
    dry_run: Annotated[bool, "Check the input and estimate the calls, without making any."]


class CallOptions(CallFlags, total=False):
    progress: Annotated[Progress | None, "Called with a step's name, how many of its items are done, and their total."]


# Each option's type and help text, by name.
DECLARED = {name: get_args(hint) for name, hint in get_type_hints(CallOptions, include_extras=True).items()}


def takes_call_options(function: Callable[Params, Result]) -> Callable[Params, Result]:
    """Make a function's `**call_options` behave like named arguments: `help()` lists them, and a typo is refused.

    The function's docstring must end with its `Args:` section, to which the options are added.
    """
    signature = with_keywords(function, ((name, kind) for name, (kind, _) in DECLARED.items()))

    @wraps(function)
    def checked(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        from ragtrial.errors import suggest

        if unknown := [name for name in kwargs if name not in signature.parameters]:
            problem = f"{function.__name__}() got an unexpected keyword argument '{unknown[0]}'."
            raise TypeError(f"{problem} {suggest(unknown[0], signature.parameters)}")
        return function(*args, **kwargs)

    described = [f"    {name}: {text}" for name, (_, text) in DECLARED.items()]
    checked.__doc__ = "\n".join([inspect.getdoc(function) or "", *described])
    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def with_keywords(function: Callable[..., Any], options: Iterable[tuple[str, Any]]) -> inspect.Signature:
    """The function's signature, with these named and annotated options in place of its `**call_options`."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=False if DECLARED[name][0] is bool else None
        )
        for name, kind in options
    ]
    return signature.replace(parameters=[*own, *added])
