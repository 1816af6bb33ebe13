"""The expected errors: bad input, and a job that stopped early. Any other exception is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError

from ragtrial.secrets import mask_message


class RagtrialError(Exception):
    """An expected failure, whose message tells the user what to do. It never shows a secret."""

    def __init__(self, message: str = "") -> None:
        super().__init__(mask_message(message))


class InputError(RagtrialError):
    """Bad input or configuration, a refused key included (exit status 2)."""


class Stopped(RagtrialError):
    """The job stopped early; its finished work is kept and running it again resumes (exit status 3)."""


class Unreadable(Exception):
    """A file can't be read. The message says why and what to do; the caller adds the file's name."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or lists them all."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else ""


def describe_invalid(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without the values, which may be secrets."""
    problems = []
    for problem in error.errors():
        place = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)
