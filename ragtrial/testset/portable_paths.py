"""Removing local file paths from a set, so that it can be shared. JSONL exports often use paths as document ids."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ragtrial.corpus.discovery import numbered
from ragtrial.io.paths import is_local_path
from ragtrial.records import Document, Question, Record
from ragtrial.secrets import mask_urls
from ragtrial.testset.store import QuestionSet

# Paths such as /help/billing and /help/billing.html belong to a website, so they do not match.
_LOCAL = re.compile(
    r"(?is)file:[/\\].*|[a-z]:[/\\].*|\\\\.*|(?:~\w*|\.\.?)[/\\].*"
    r"|/(?:home|root|tmp|var|mnt|nfs|opt|srv|usr|workspace\w*|volumes|private)/.*"
    r"|/(?:users|media|data|app|work\w*|content)/.*\.\w+(?:[#:].*)?"
    r"|/.*\.(?:mdx?|markdown|txt|rst|pdf|docx?|jsonl?|[ct]sv|xlsx?|pptx?|ipynb)(?:[#:].*)?"
)
MODELS = ("model", "judge", "embedding")  # the settings that may name a folder
_SET = "$SET"  # stands for the set's folder in such a setting

_R = TypeVar("_R", bound=Record)


def model_name(spec: str) -> str:
    """Return the model spec with any local path shortened to its last part."""
    provider, colon, rest = spec.partition(":") if re.match(r"\w\w+:", spec) else ("", "", spec)
    parts = _parts(rest)
    is_path = rest.startswith(("/", ".", "~", _SET)) or "\\" in rest or bool(_LOCAL.fullmatch(rest))
    is_path = is_path or (provider in ("local", "") and len(parts) > 2)  # a Hub id has only two parts, org/name
    return provider + colon + parts[-1] if is_path and parts else spec


def portable_manifest(manifest: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Store each local model's path relative to the home folder or the set, so that a refresh can still find it."""
    models = {key: _portable(manifest[key], folder) for key in MODELS if isinstance(manifest.get(key), str)}
    history = (
        {"history": [portable_manifest(each, folder) for each in manifest["history"]]} if "history" in manifest else {}
    )
    return {**manifest, **models, **history}


def with_model_paths(manifest: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Reverse `portable_manifest`. A leading `~` is left for the model loaders to expand."""

    def located(spec: str) -> str:
        provider, found, rest = spec.partition(f"{_SET}/")
        return provider + os.path.normpath(folder.resolve() / rest) if found else spec

    return {**manifest, **{key: located(manifest[key]) for key in MODELS if isinstance(manifest.get(key), str)}}


def _portable(spec: str, folder: Path) -> str:
    provider = "local:" if spec.startswith("local:") else ""
    if not (path := Path(spec.removeprefix(provider))).is_absolute():
        return spec
    if path.is_relative_to(Path.home()):
        return f"{provider}~/{path.relative_to(Path.home()).as_posix()}"
    if path.drive != folder.resolve().drive:
        return model_name(spec)
    return f"{provider}{_SET}/{Path(os.path.relpath(path, folder.resolve())).as_posix()}"


def renamed_drafts(rejected: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Shorten document ids that are local paths in the lines of rejected.jsonl, where release 0.1 left them."""
    ids = _short_names(span["doc_id"] for line in rejected for span in line.get("evidence") or [])

    def renamed(line: Mapping[str, Any]) -> Mapping[str, Any]:
        spans = [{**span, "doc_id": ids.get(span["doc_id"], span["doc_id"])} for span in line["evidence"]]
        return {**line, "evidence": spans}

    return [renamed(line) if ids and line.get("evidence") else line for line in rejected]


def renaming_warnings(ids: Mapping[str, str]) -> list[str]:
    first = next(iter(ids.values()), None)
    return [f"{len(ids)} document ids are local paths or signed URLs, and are shortened, as to {first}."] if ids else []


def without_local_paths(question_set: QuestionSet) -> tuple[QuestionSet, dict[str, str]]:
    """Return the set without local paths and signed URLs, and a map from each changed document id to its new id."""
    questions, documents = question_set.questions, question_set.documents
    named = (name for each in questions for name in (*each.answering_ids, *each.forbidden_ids))
    ids = _short_names([*(each.doc_id for each in documents), *named])
    chunk_ids = _short_names(chunk.chunk_id for document in documents for chunk in document.chunks)

    def renamed(record: _R, field: str, names: dict[str, str]) -> _R:
        return record.model_copy(update={field: names.get(getattr(record, field), getattr(record, field))})

    def question(each: Question) -> Question:
        spans = {
            name: [renamed(span, "doc_id", ids) for span in getattr(each, name)]
            for name in ("evidence", "alternatives")
        }
        lists = {key: [ids.get(name, name) for name in getattr(each, key)] for key in ("relevant_ids", "forbidden_ids")}
        tags = list(map(_last_part, each.tags))
        return each.model_copy(update={**spans, **lists, "tags": tags})

    def document(each: Document) -> Document:
        return renamed(each, "doc_id", ids).model_copy(
            update={
                "title": _last_part(each.title),
                "url": None if _is_local(each.url or "") else each.url,
                "tags": list(map(_last_part, each.tags)),
                "chunks": [renamed(chunk, "chunk_id", chunk_ids) for chunk in each.chunks],
            }
        )

    return replace(
        question_set, questions=list(map(question, questions)), documents=list(map(document, documents))
    ), ids


def _short_names(names: Iterable[str]) -> dict[str, str]:
    """Map each local path to its shortest unique ending, and each signed URL to its masked form."""
    distinct = list(dict.fromkeys(names))
    endings = {name: _endings(name) for name in distinct if _is_local(name)}
    endings |= {name: [unsigned] for name in distinct if name not in endings and (unsigned := mask_urls(name)) != name}
    uses = Counter(ending for name in distinct for ending in endings.get(name, [name]))
    short = [next((each for each in found if uses[each] == 1), found[-1]) for found in endings.values()]
    others = [name for name in distinct if name not in endings]
    return dict(zip(endings, numbered([*others, *short])[len(others) :], strict=True))


def _is_local(name: str) -> bool:
    return bool(_LOCAL.fullmatch(name)) or is_local_path(name)


def _endings(path: str) -> list[str]:
    parts = _parts(re.sub(r"(?i)^.*?[/\\](?:home|users)[/\\][^/\\]+(?=[/\\].)", "", path))  # drop the user name
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))] or ["document"]


def _last_part(name: str) -> str:
    return "".join(_parts(name)[-1:]) if _is_local(name) else mask_urls(name)


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part.strip(".")]
