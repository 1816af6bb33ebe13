"""Chat-style claims about invented documents, each right or with one planted error. The text is in written/."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_CHOICE = re.compile(r"<<(.*?)\|(.*?)>>")


@dataclass(frozen=True)
class WrittenClaim:
    question: str
    passages: tuple[str, ...]
    text: str
    error: str | None  # the words at fault
    place: int  # of its line in the answer


def written_claims() -> Iterator[WrittenClaim]:
    for path in sorted((Path(__file__).parent / "written").glob("support_*.txt")):
        for entry in path.read_text(encoding="utf-8").split("\n===\n")[1:]:
            document, answer = entry.split("\nQ: ")
            question, *lines = answer.strip().split("\n> ")
            for place, line in enumerate(lines):
                for text, error in wordings(line):
                    yield WrittenClaim(question, tuple(document.split("\n---\n")), text, error, place)


def wordings(line: str) -> Iterator[tuple[str, str | None]]:
    """Each text that a line stands for, with its words at fault."""
    if line.startswith("! "):
        yield line[2:], line[2:]
        return
    yield _CHOICE.sub(r"\1", line), None
    for choice in _CHOICE.finditer(line):
        yield _CHOICE.sub(r"\1", line[: choice.start()] + choice[2] + line[choice.end() :]), choice[2].strip()
