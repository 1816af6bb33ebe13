"""Finding all the steps of a procedure, or all the items of a list, which a section may hold only a part of."""

import re
from collections.abc import Iterator, Sequence

from .sections import Line

# Text that was copied from a page has lost the numbers of its steps. Most still give one of a few commands.
_COMMAND = re.compile(
    r"(?i)(?:^|^\(optional\):? |^then |, )(?:go|click|tap|select|choose|enter|type|open|press|scroll|hover|drag|toggle"
    r"|enable|disable|add|edit|set|save|review|copy|paste|sign in|log in|navigate|run|create|download)\b(?!:| and )"
)
_MOST_NOTES = 3  # sentences between two unnumbered steps


def procedures(lines: Sequence[Line]) -> list[list[Line]]:
    """Each run of two or more steps among the lines under one heading, with the notes and code that go with them."""
    numbered = list(_numbered(lines))
    return [steps for steps in numbered or _unnumbered(lines) if sum(map(is_step, steps)) > 1]


def is_step(line: Line) -> bool:
    return line.number is not None or (not line.level and bool(_COMMAND.search(line.text)))


def _numbered(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Code or a note that is not indented interrupts a list. The list goes on if its numbers do."""
    steps: list[Line] = []
    between: list[Line] = []
    for line in lines:
        if line.number is not None and line.level == 1:
            if steps and between and line.number <= 1:
                yield steps
                steps = []
            steps, between = [*steps, *between, line] if steps else [line], []
        elif steps and not between and (line.level or line.kind == "code"):
            steps.append(line)
        else:
            between.append(line)
    yield from [steps] if steps else []


def _unnumbered(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """A sentence that ends with a colon, and is no step itself, introduces the next procedure."""
    steps: list[Line] = []
    between: list[Line] = []
    for line in lines:
        if is_step(line):
            steps, between = [*steps, *between, line] if steps else [line], []
        elif steps and not between and (line.level or line.kind == "code"):
            steps.append(line)
        elif len(between := [*between, line]) > _MOST_NOTES or line.text.endswith(":"):
            yield steps
            steps, between = [], []
    yield steps
