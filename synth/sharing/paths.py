"""Taking the paths of the author's machine out of what is published. A JSONL export often names documents by them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ragtrial.errors import InputError
from ragtrial.records import Document, Question, Record
from ragtrial.tables.sets import QuestionSet

# /help/billing and /help/billing.html are a site's paths, and stay.
_LOCAL = re.compile(
    r"(?is)file:[/\\].*|[a-z]:[/\\].*|\\\\.*|(?:~\w*|\.\.?)[/\\].*"
    r"|/(?:home|root|tmp|var|mnt|nfs|opt|srv|usr|workspace\w*|volumes|private)/.*"
    r"|/(?:users|media|data|app|work\w*|content)/.*\.\w+(?:[#:].*)?"
    r"|/.*\.(?:mdx?|markdown|txt|rst|pdf|docx?|jsonl?|csv|xlsx?|pptx?)(?:[#:].*)?"
)

_R = TypeVar("_R", bound=Record)


def model_name(spec: str) -> str:
    """A model from a folder or a file is named by the path's last part."""
    provider, colon, rest = spec.partition(":") if re.match(r"\w\w+:", spec) else ("", "", spec)
    parts = _parts(rest)
    is_path = rest.startswith(("/", ".", "~")) or "\\" in rest or bool(_LOCAL.fullmatch(rest))
    is_path = is_path or (provider in ("local", "") and len(parts) > 2)  # a Hub id has two
    return provider + colon + parts[-1] if is_path and parts else spec


def without_local_paths(question_set: QuestionSet) -> tuple[QuestionSet, dict[str, str]]:
    """Also gives the new names of the documents that had a path for an id."""
    questions, documents = question_set.questions, question_set.documents
    ids = _short_names([*(each.doc_id for each in documents), *(name for q in questions for name in q.relevant_ids)])
    chunk_ids = _short_names(chunk.chunk_id for document in documents for chunk in document.chunks)

    def renamed(record: _R, field: str, names: dict[str, str]) -> _R:
        return record.model_copy(update={field: names.get(getattr(record, field), getattr(record, field))})

    def question(each: Question) -> Question:
        evidence = [renamed(span, "doc_id", ids) for span in each.evidence]
        relevant = [ids.get(name, name) for name in each.relevant_ids]
        tags = list(map(_last_part, each.tags))
        return each.model_copy(update={"evidence": evidence, "relevant_ids": relevant, "tags": tags})

    def document(each: Document) -> Document:
        return renamed(each, "doc_id", ids).model_copy(
            update={
                "title": _last_part(each.title),
                "url": None if _LOCAL.fullmatch(each.url or "") else each.url,
                "tags": list(map(_last_part, each.tags)),
                "chunks": [renamed(chunk, "chunk_id", chunk_ids) for chunk in each.chunks],
            }
        )

    return replace(
        question_set, questions=list(map(question, questions)), documents=list(map(document, documents))
    ), ids


def _short_names(names: Iterable[str]) -> dict[str, str]:
    """For each local path, its shortest ending that no other name has."""
    distinct = list(dict.fromkeys(names))
    endings = {name: _endings(name) for name in distinct if _LOCAL.fullmatch(name)}
    uses = Counter(ending for name in distinct for ending in endings.get(name, [name]))
    short = {name: next((each for each in found if uses[each] == 1), "") for name, found in endings.items()}
    if stuck := next((name for name, ending in short.items() if not ending), None):
        raise InputError(
            f"The id '{stuck}' is a local path, and no part of it tells it from the other ids. "
            "Give that document another id, and run `ragtrial refresh`."
        )
    return short


def _endings(path: str) -> list[str]:
    parts = _parts(re.sub(r"(?i)^.*?[/\\](?:home|users)[/\\][^/\\]+(?=[/\\].)", "", path))  # never a user's name
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _last_part(name: str) -> str:
    return "".join(_parts(name)[-1:]) if _LOCAL.fullmatch(name) else name


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part.strip(".")]
