"""A test set in Python: `read_set`, and the tables and displays of every result that holds a set."""

from collections import Counter
from dataclasses import dataclass
from os import PathLike, fspath

from ragtrial.html.notebook import display
from ragtrial.records import Document, Question
from ragtrial.tables.flat import Columns, Tabular, flat_columns
from ragtrial.testset.published import open_set
from ragtrial.text.display import counted


class SetViews(Tabular):
    """Adds tables and short displays to a dataclass that has `questions`.

    Declare the dataclass with `repr=False`, or its own `repr` would print every question.
    """

    questions: list[Question]

    def to_columns(self) -> Columns:
        return flat_columns(self.questions)

    def _remarks(self) -> list[str]:
        """Return the remarks to add to the short display, such as the version or a shortfall."""
        return []

    def __repr__(self) -> str:
        title = f"Test set of {counted(len(self.questions), 'question')}"
        return f"<{'; '.join([title, *self._remarks()])}>"

    def _repr_html_(self) -> str:
        kinds = [(each.variant if each.is_variant else each.pattern) or "other" for each in self.questions]
        examples = dict(zip(reversed(kinds), reversed(self.questions), strict=True))
        rows = [
            [kind, f"{count:,}", examples[kind].input, examples[kind].reference or f"({examples[kind].expected})"]
            for kind, count in Counter(kinds).most_common(15)
        ]
        title = f"Test set of {counted(len(self.questions), 'question')}"
        return display(title, self._remarks(), ["Kind", "Questions", "Example", "Its reference"], rows)


@dataclass(frozen=True, repr=False)
class StoredSet(SetViews):
    name: str
    version: int
    questions: list[Question]
    documents: list[Document]

    def _remarks(self) -> list[str]:
        return [f"{self.name}, version {self.version}, with {counted(len(self.documents), 'document')}"]

    def __fspath__(self) -> str:
        return self.name


def read_set(test_set: str | PathLike[str]) -> StoredSet:
    """Open a stored test set.

    Args:
        test_set: The set's folder, or `hf:org/name[@revision]`.
    """
    found = open_set(fspath(test_set))
    return StoredSet(fspath(test_set), found.manifest["version"], found.questions, found.documents)
