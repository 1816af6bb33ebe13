"""Saving a system's answers as they arrive, so that an interrupted run can be resumed.

The answers belong to this run alone. They never enter the shared cache, since the system may change between runs.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from ragtrial.errors import InputError
from ragtrial.io.files import FORMAT, digest, write_jsonl, writing
from ragtrial.io.json_lines import BadJson, json_lines

from ..targets.protocol import Response
from .origins import with_folders_noted, with_folders_restored
from .store import JOURNAL, is_run, read_summary

Reuse = Literal["nothing", "same version", "any version"]
_ENDED = {"ended": True}


class Journal:
    """The file of saved answers. It has a header that identifies the target, a line per answer, and an end marker."""

    def __init__(self, folder: Path, identity: Any, version: Any, reuse: Reuse) -> None:
        """`identity` says which target is asked, and `version` which state of its code and settings."""
        self._path = folder / JOURNAL
        self._header = {"format": FORMAT, "target": digest(identity), "version": digest(version)}
        header, *lines = (_read(self._path) if reuse != "nothing" else []) or [{}]
        self._lines = [line for line in lines if line != _ENDED]
        if self._lines and any(header.get(key) != self._header[key] for key in ("format", "target")):
            raise InputError(
                f"{folder} holds an unfinished run of another target, or of another release. "
                "Repeat that command to finish it, or give another folder, or --overwrite."
            )
        self.responses = {line["key"]: with_folders_restored(Response(**line["response"])) for line in self._lines}
        changed = header.get("version") not in (None, self._header["version"])
        if changed and reuse == "same version" and any(not each.error for each in self.responses.values()):
            raise InputError(
                f"The target's code or settings have changed since the unfinished run in {folder} began. "
                "Give --overwrite to ask it afresh, or --resume to keep the earlier answers."
            )
        self._is_open = False

    def add(self, key: str, response: Response) -> None:
        if not self._is_open:
            write_jsonl(self._path, [self._header, *self._lines])
            self._is_open = True
        _append(self._path, {"key": key, "response": asdict(with_folders_noted(response))})


def has_ended(folder: Path) -> bool:
    """Whether the folder holds a run that was scored and stored, with no later attempt under way."""
    if not is_run(folder) or not (folder / JOURNAL).exists():
        return is_run(folder)
    lines = _read(folder / JOURNAL)
    if lines and "version" not in lines[0]:  # journals of release 0.1 have no last line
        return not read_summary(folder).complete
    return lines[-1:] == [_ENDED]


def end_journal(folder: Path, *, keep: bool) -> None:
    """Delete the journal once the run is stored. With `keep`, mark it as ended so that failed rows can be retried."""
    path = folder / JOURNAL
    if keep and path.exists():
        _append(path, _ENDED, "\n")  # on a line of its own, even after one that a crash cut short
    else:
        with writing(path):
            path.unlink(missing_ok=True)


def _read(path: Path) -> list[Any]:
    """The journal's entries, without any line that a crash cut short."""
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.exists() else []
    return [value for _, value in json_lines(lines) if not isinstance(value, BadJson)]


def _append(path: Path, line: Any, before: str = "") -> None:
    with writing(path), path.open("a", encoding="utf-8") as file:
        file.write(f"{before}{json.dumps(line)}\n")
