"""Where a command may write. An output replaces only an earlier output of its own kind, and never an input.

Each kind is recognised by its content, so a copied or checked-out file is known too, whichever release wrote it.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.io.files import replacing, user_path
from ragtrial.io.json_lines import json_lines

_HEAD_BYTES = 2**18  # how much is read to recognise a file; enough to get past an HTML page's styles


@dataclass(frozen=True)
class Output:
    """A path that a command is about to write, or None if the user gave none."""

    path: str | os.PathLike[str] | None
    kind: str  # for messages, with its article: "a calibration"
    is_ours: Callable[[Path], bool]  # whether the existing file or folder is of this kind
    is_folder: bool = False


def check_outputs(*outputs: Output, inputs: Iterable[object] = (), overwrite: bool = True) -> None:
    """Refuse, before any work is done, an output that can't be written or would replace something else.

    Inputs that are not paths are ignored. Without `overwrite`, an earlier file of the same kind is refused too.
    """
    read = [user_path(os.fspath(each)) for each in inputs if isinstance(each, str | os.PathLike)]
    written: dict[Path, Output] = {}
    for output in outputs:
        if not output.path:
            continue
        path = user_path(os.fspath(output.path))
        try:
            if output.is_folder:
                _check_folder(path, output)
            elif path.exists() and not (path.is_file() or path.is_dir()):
                continue  # a pipe or a device holds nothing to lose
            else:
                _check_file(path, output, read, overwrite)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror}. Choose another place.") from error
        place = Path(os.path.realpath(path).casefold())  # many file systems ignore case
        for other_place, other in written.items():
            inside_a_file = (other_place in place.parents and not other.is_folder) or (
                place in other_place.parents and not output.is_folder
            )
            if place == other_place or inside_a_file:
                raise InputError(f"{path} would hold both {other.kind} and {output.kind}. Give each its own name.")
        written[place] = output


def starts_with(pattern: str) -> Callable[[Path], bool]:
    """Make a test of whether a text file begins with a match for the regular expression."""

    def matches(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL))

    return matches


def first_keys(path: Path) -> list[str]:
    """The keys of a JSONL file's first line; none for any other file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        _, record = next(json_lines([file.readline(limits.DOCUMENT_BYTES)]), (0, None))
    return list(record) if isinstance(record, dict) else []


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def keep_copy(path: Path) -> Path:
    """Back up a file under an unused name in its folder, and return that name."""
    names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with replacing(copy) as scratch:
        shutil.copyfile(path, scratch)
    return copy


def _check_folder(folder: Path, output: Output) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for {output.kind}.")
    visible = (path for path in folder.rglob("[!.]*") if path.is_file())
    if folder.is_dir() and not output.is_ours(folder) and any(visible):
        raise InputError(f"{folder} holds other files, and is not {output.kind}. Give a new or empty folder.")
    _check_can_create(folder)


def _check_file(path: Path, output: Output, inputs: Iterable[Path], overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")
    if not path.is_symlink():  # a link's target is written in place, so no new file is created
        _check_can_create(path.parent)
    if not has_content(path):
        return
    if any(os.path.isfile(each) and path.samefile(each) for each in inputs):  # noqa: PTH113 (it takes any text)
        raise InputError(f"{path} is the input, and would be replaced. Give another name.")
    if not output.is_ours(path):
        raise InputError(
            f"{path} is another kind of file: ragtrial did not write it as {output.kind}, and won't replace it. "
            "Give another name, or delete it."
        )
    if not overwrite:
        raise InputError(f"{path} already holds {output.kind}. Give another name, or --overwrite.")


def _check_can_create(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Can't write in {nearest}. Choose another place.")
