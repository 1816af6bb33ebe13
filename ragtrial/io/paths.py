"""Shortening absolute paths in stored or shared text, since they name the user, and often a client."""

import os
import re
from functools import cache
from pathlib import Path, PurePath

ELIDED = "…/"
_USUAL_ROOTS = "home Users root tmp var private srv opt usr mnt media Volumes data app workspace workspaces builds"
_NOT_IN_A_NAME = r"\s\"'`<>|,;:()\[\]"


def short_path(path: str | os.PathLike[str]) -> str:
    """Keep a relative path. Make an absolute one relative to the working folder, or else keep only its last part."""
    text = os.fspath(path)
    if not (PurePath(text).is_absolute() or is_local_path(text)):
        return text
    here = Path.cwd()
    if here != here.parent and here not in Path.home().parents and PurePath(text).is_relative_to(here):
        return PurePath(text).relative_to(here).as_posix()
    if re.fullmatch(r"(?i).*[/\\](?:home|users)[/\\][^/\\]+[/\\]?", text):
        return "~"
    return ELIDED + re.split(r"[/\\]", text.rstrip("/\\"))[-1]


def short_spec(spec: str) -> str:
    """A target, model or metric, such as `python:/opt/bot.py:answer`, with its paths shortened."""
    return re.sub(r"(?:^|(?<=[:=]))(?:/(?!/)|[A-Za-z]:[\\/](?!/))[^:,]+", lambda path: short_path(path[0]), spec)


def without_paths(text: str) -> str:
    """A message with each absolute path in it shortened. A route, such as /v1/ask, is left."""
    return _path_in_text().sub(lambda found: short_path(found[0]), text) if "/" in text or "\\" in text else text


def is_local_path(text: str) -> bool:
    return bool(_start_of_path().match(text))


@cache
def _start_of_path() -> re.Pattern[str]:
    own = [folder.parts[1] for folder in (Path.cwd(), Path.home()) if folder.parts[1:]]
    roots = "|".join(map(re.escape, [*_USUAL_ROOTS.split(), *own]))
    return re.compile(rf"(?:file://)?/(?:{roots})/|(?:file:///)?[A-Za-z]:(?:\\|/(?!/))|\\\\+[\w.-]{{2,}}\\+(?=\w{{2}})")


@cache
def _path_in_text() -> re.Pattern[str]:
    """A pattern for an absolute path in a message.

    A quoted path may hold any spaces. An unquoted one may hold one space in each folder's name.
    """
    start, name = _start_of_path().pattern, rf"[^{_NOT_IN_A_NAME}/\\]+"
    quoted = rf"(?<=['\"])(?:{start})[^'\"\n]{{1,500}}(?=['\"])"
    return re.compile(rf"{quoted}|(?<![\w/\\.~…*\]-])(?:{start})(?:{name}(?: {name})?[/\\]+)*{name}")
