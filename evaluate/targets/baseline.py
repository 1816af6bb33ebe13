"""A small RAG system over a set's own corpus, for a first trial and for comparing chunk sizes and embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from ragtrial.config.section import Section, checked
from ragtrial.corpus.passages import split
from ragtrial.corpus.search import Method, Search
from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.models.local.embeddings import DEFAULT_EMBEDDER
from ragtrial.models.local.runtime import require_local_extra
from ragtrial.records import Document, Question
from ragtrial.text.conversation import search_text
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain, share_found

from .generator import GeneratorTarget
from .protocol import Ask, Response

# The share of the question's terms that a sentence needs to count as its answer. It is low because real questions have
# many words that no answer repeats.
_ENOUGH_OF_THE_QUESTION = 0.3


class BaselineOptions(Section):
    chunk_size: PositiveInt = 800
    overlap: NonNegativeInt = 0
    k: PositiveInt = 3
    retriever: Method | None = None  # bm25, or dense if an embedding model is named
    embedding: str | None = None
    model: str | None = None
    guarded: bool = False
    turns: NonNegativeInt = 1  # how many of the user's earlier messages are searched for with the question


class BaselineTarget:
    takes_contexts: Literal["attacks"] = "attacks"
    takes_history = True
    provides = frozenset({"output", "contexts", "retrieved_ids"})

    def __init__(self, spec: str, documents: Sequence[Document], calls: Calls, concurrency: int | None) -> None:
        if not documents:
            raise InputError("The baseline searches a set's corpus, and these rows have none. Give a SET folder.")
        options = self._options = _parse(spec)
        method = options.retriever or ("dense" if options.embedding else "bm25")
        if method != "bm25":
            require_local_extra()
        elif options.embedding:
            raise InputError(f"{spec}: bm25 uses no embedding model. Add retriever=dense or retriever=hybrid.")
        self.identity = options.model_dump(exclude={"turns"} - options.model_fields_set)
        self._passages = split(documents, options.chunk_size, options.overlap)
        texts = [passage.text for passage in self._passages]
        self._search = Search(texts, method, calls, options.embedding or DEFAULT_EMBEDDER)
        self._generator = GeneratorTarget(options.model, calls, concurrency, options.guarded) if options.model else None

    def values_of(self, question: Question) -> dict[str, Any]:
        return {}

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        queries = [search_text(ask.question, ask.history, self._options.turns) for ask in asks]
        rankings = self._search.top(queries, self._options.k)
        found = [[self._passages[index] for index in ranking] for ranking in rankings]
        prompts = [
            ask if ask.contexts is not None else replace(ask, contexts=[passage.text for passage in passages])
            for ask, passages in zip(asks, found, strict=True)
        ]
        for index, response in (
            self._generator.answer(prompts) if self._generator else enumerate(map(_extract, prompts))
        ):
            ids = [passage.doc_id for passage in found[index]] if asks[index].contexts is None else None
            yield index, replace(response, contexts=list(prompts[index].contexts or ()), retrieved_ids=ids)


def _parse(spec: str) -> BaselineOptions:
    pairs = [option.partition("=") for option in spec.partition(":")[2].split(",") if option.strip()]
    try:
        if bare := [key for key, equals, _ in pairs if not equals]:
            raise InputError(f"'{bare[0]}' has no value. Write options like baseline:k=5,retriever=hybrid.")
        return checked(BaselineOptions, {key.strip(): value.strip() for key, _, value in pairs})
    except InputError as error:
        raise InputError(f"{spec}: {error}") from error


def _extract(ask: Ask) -> Response:
    """The sentence that has most of the question's words, if it has enough of them."""
    candidates = [part for passage in ask.contexts or () for part in sentences(passage) if not part.startswith("#")]
    topic = search_text(ask.question, ask.history)  # decides between sentences that fit a follow-up equally well
    best = max(
        candidates, key=lambda sentence: (share_found(ask.question, sentence), share_found(topic, sentence)), default=""
    )
    answer = plain(best) if share_found(ask.question, best) >= _ENOUGH_OF_THE_QUESTION else "I don't know."
    return Response(answer, raw=answer)
