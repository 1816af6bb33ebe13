"""What a user chose for a set. The manifest keeps it, so that a refresh writes in the same way."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from ragtrial.corpus.load import Corpus, Docs
from ragtrial.errors import InputError, describe_invalid, suggest
from ragtrial.models.calls import Calls
from ragtrial.models.local.embeddings import DEFAULT_EMBEDDER
from ragtrial.models.specs import default_judge, is_local, is_local_chat, load_chat_model
from ragtrial.records import Document, Record
from ragtrial.testset.portable_paths import with_model_paths
from ragtrial.testset.save import read_documents
from ragtrial.text.display import first_few

from .evidence.languages import ENGLISH, language_of
from .evidence.pool import Pool
from .patterns import PATTERNS
from .patterns.declaration import Pattern
from .write.writer import Writer

Patterns = str | Sequence[str] | Mapping[str, float] | None


class Settings(Record):
    count: int = 0
    weights: dict[str, float] = {}
    model: str = "local"
    judge: str = "local"
    seed: int = 0
    embedding: str | None = None
    audience: str | None = None
    examples: list[str] = []
    include: list[str] | None = None
    exclude: list[str] | None = None

    @classmethod
    def of_set(
        cls, manifest: Mapping[str, Any], folder: Path, model: str | None = None, judge: str | None = None, **given: Any
    ) -> Self:
        """The settings that a set was made with, except for those given."""
        given |= {"model": model, "judge": judge or (model and default_judge(model))}  # A model brings its judge.
        chosen = {name: value for name, value in given.items() if value or value == 0}
        try:
            return cls.model_validate({**with_model_paths(manifest, folder), **chosen})
        except ValidationError as error:
            raise InputError(f"The set's manifest.json: {describe_invalid(error)}. Correct it.") from error

    def shares(self, count: int) -> list[tuple[Pattern, int]]:
        """How many of `count` questions each pattern gets, by weight. Ties go to the earlier patterns."""
        if count < 1:
            raise InputError(f"--count is {count}. Ask for at least one question.")
        weights = self.weights or pattern_weights(None)
        exact = {name: count * weight / sum(weights.values()) for name, weight in weights.items()}
        whole = {name: math.floor(share + 1e-9) for name, share in exact.items()}
        for name in sorted(exact, key=lambda name: round(whole[name] - exact[name], 9))[: count - sum(whole.values())]:
            whole[name] += 1
        return [(PATTERNS[name], share) for name, share in whole.items() if share]

    def read(self, docs: Docs, password: str | None, calls: Calls | None, stored: Sequence[Document] = ()) -> Corpus:
        """Read the documents that the set's globs admit. `stored` has those that the set holds now."""
        return read_documents(
            docs, include=self.include, exclude=self.exclude, password=password, calls=calls, stored=stored
        )

    def pool(self, documents: Sequence[Document], calls: Calls, prefer: Collection[str] = ()) -> tuple[Pool, list[str]]:
        """The sections to write from, and warnings about documents that the models can't read."""
        skip, warnings = self._unreadable(documents)
        embedding = self.embedding or (DEFAULT_EMBEDDER if is_local(self.judge) else None)
        return Pool(documents, self.seed, calls, embedding, prefer, skip, self.count), warnings

    def writer(self, pool: Pool) -> Writer:
        return Writer(load_chat_model(self.model, pool.calls), pool, self.audience, self.examples)

    def _unreadable(self, documents: Sequence[Document]) -> tuple[set[str], list[str]]:
        only_english = {
            "writer": self.model == "local",
            "judge": is_local(self.judge) and not is_local_chat(self.judge),
        }
        limited = [name for name in only_english if only_english[name]]
        languages = {each.doc_id: language_of(each.text) for each in documents} if limited else {}
        foreign = [name for name, language in languages.items() if language != ENGLISH]
        if not foreign:
            return set(), []
        found = ", ".join(dict.fromkeys(languages[name] for name in foreign))
        problem = f"The local {' and '.join(limited)} can handle English only"
        remedy = "Give a multilingual model, as in --model openai:<model> --judge openai:<model>."
        if 2 * len(foreign) > len(documents):
            raise InputError(f"{problem}, and most of the documents are in another language ({found}). {remedy}")
        return set(foreign), [f"{problem}, so no question is about {first_few(foreign, 5)} ({found}). {remedy}"]


def pattern_weights(patterns: Patterns) -> dict[str, float]:
    """Parse pattern weights from text such as "factual=3,multi_hop", a list of such parts, or a mapping."""
    if isinstance(patterns, Mapping):
        patterns = [f"{name}={weight}" for name, weight in patterns.items()]
    parts = patterns.split(",") if isinstance(patterns, str) else PATTERNS if patterns is None else patterns
    weights = {}
    for part in [part for part in parts if part.strip()] or [""]:
        spelled, *given = re.split("[=:]", part, maxsplit=1)
        if (name := spelled.strip().lower().replace("-", "_")) not in PATTERNS:
            raise InputError(f"There is no pattern '{name}'. {suggest(name, PATTERNS)}")
        if given and not re.fullmatch(r"\s*(?:\d{1,9}\.?\d*|\.\d+)\s*", given[0]):
            raise InputError(f"The weight in '{part.strip()}' is no number of 0 or more. Write it as {name}=2.")
        weights[name] = float(given[0]) if given else 1.0
    if not any(weights.values()):
        raise InputError("Every pattern has the weight 0. Give one of them more.")
    return weights
