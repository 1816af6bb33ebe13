"""Reading files and folders into documents, and reporting everything that was left out."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ragtrial.corpus.discovery import File, Finder, Skipped, distinct_names, numbered, title_from_name
from ragtrial.corpus.extraction import extract
from ragtrial.corpus.readers.content import NO_EXPORT, Content, Part
from ragtrial.corpus.readers.jsonl import join_chunks
from ragtrial.corpus.readers.objects import is_document, read_objects
from ragtrial.corpus.readers.registry import BY_SUFFIX, EXPORTS, NAMES
from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.records import Document
from ragtrial.text.display import first_few

if TYPE_CHECKING:
    from ragtrial.models.calls import Calls

Docs = str | Path | Iterable[Any]  # files, folders and sites, or documents in memory

_IN_MEMORY = File(Path("memory"), 1)
_DATA = "it looks like data or test questions. To read it, give its path, or name it with --include."
_SHOWN = 5  # Examples to show of a problem that can occur thousands of times.


@dataclass(frozen=True)
class Corpus:
    """The documents that were read, the files that were skipped, and warnings about the rest."""

    documents: list[Document]
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [*(f"Skipped {line}" for line in _skipped_lines(self.skipped)), *self.warnings]


def listed_docs(docs: Docs) -> list[Any]:
    """Return the paths and the documents in memory as one list, given one of them, several, or a DataFrame."""
    if hasattr(docs, "iloc") and hasattr(docs, "to_dict"):
        return list(docs.to_dict("records"))
    return [docs] if isinstance(docs, str | os.PathLike) or is_document(docs) else list(docs)


def read_corpus(
    docs: Docs,
    *,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    password: str | None = None,
    calls: "Calls | None" = None,
    without: Path | None = None,
    stored: Sequence[Document] = (),
) -> Corpus:
    """Read files, folders, sites and documents in memory. What can't be read is listed, and does not stop the rest.

    `include` and `exclude` are globs, and `password` opens locked PDFs. `calls` supplies the cache, the cluster and the
    progress display. `without` is the caller's output file, which must not be read as a document. `stored` has the
    documents of the set that is being updated.
    """
    items = listed_docs(docs)
    given = [each for each in items if isinstance(each, str | os.PathLike)]
    in_memory = read_objects(each for each in items if not isinstance(each, str | os.PathLike))
    password = password or os.environ.get("RAGTRIAL_PASSWORD")
    finder = Finder(include, exclude, without)
    files = finder.files([_existing(path) for path in given if not _is_site(path)])
    outcomes = extract([file.path for file in files], password, calls, finder.unpacked)
    pages, site_warnings = _read_sites(list(filter(_is_site, given)), finder, stored, password, calls)
    admitted = {doc_id: parts for doc_id, parts in in_memory.parts.items() if finder.admits(doc_id)}
    corpus = Corpus([], finder.skipped, [*finder.unused_globs(), *in_memory.warnings, *site_warnings])
    contents: dict[File, Content] = {}
    exports: dict[File, dict[str, list[Part]]] = {_IN_MEMORY: admitted} if admitted else {}
    for file in files:
        outcome = outcomes[file.path]
        if isinstance(outcome, Content) and outcome.is_data and not file.is_named:
            outcome = _DATA
        if isinstance(outcome, str):
            holds_many = file.path.suffix.lower() in EXPORTS and outcome != NO_EXPORT
            corpus.skipped.append(Skipped(file.path, outcome, holds_many))
            continue
        corpus.warnings.extend(f"{file.path}: {warning}" for warning in outcome.warnings)
        if isinstance(outcome, Content):
            contents[file] = outcome
        else:
            exports[file] = outcome.parts
    if not contents and not exports and not pages:
        raise InputError(_nothing_readable(given, corpus))
    corpus.documents.extend([*_file_documents(contents, stored, corpus.warnings), *pages])
    corpus.documents.extend(_exported_documents(exports, corpus.documents, corpus.warnings))
    corpus.warnings.extend(_duplicate_warnings(corpus.documents))
    return corpus


def _is_site(given: object) -> bool:
    return isinstance(given, str) and bool(re.match(r"(?i)https?://", given))


def _read_sites(
    addresses: Sequence[Any], finder: Finder, stored: Sequence[Document], password: str | None, calls: "Calls | None"
) -> tuple[list[Document], list[str]]:
    pages: dict[str, Document] = {}
    warnings = []
    for address in dict.fromkeys(addresses):
        from ragtrial.corpus.site.crawl import read_site  # The HTTP client is slow to import.

        documents, problems = read_site(address, finder, stored, password, calls)
        pages |= {document.doc_id: document for document in documents}
        warnings += problems
    return list(pages.values()), warnings


def _existing(given: str | os.PathLike[str]) -> Path:
    path = os.fspath(given)
    if "\n" in path:
        raise InputError("A string among the documents is read as a path. Give text as {'doc_id': ..., 'text': ...}.")
    if path == "" or not os.path.exists(user_path(path)):  # noqa: PTH110  (Path.exists raises without permission)
        remedy = "For a pattern, give its folder and --include." if "*" in str(path) else "Check the path."
        raise InputError(f"There is no file or folder '{path}'. {remedy}")
    return user_path(path)


def _file_documents(contents: dict[File, Content], stored: Sequence[Document], warnings: list[str]) -> list[Document]:
    """Make a document of each single-document file, with a unique id."""
    documents, renamed = [], []
    earlier = {document.doc_id: document.text for document in stored}
    for doc_id, (file, content) in zip(distinct_names(list(contents)), contents.items(), strict=True):
        if doc_id != file.name:
            renamed.append(f"{file.path}: another document is also named {file.name}, so its id is {doc_id}.")
        content = _as_stored(content, earlier.get(doc_id, ""))
        document = Document(
            doc_id=doc_id,
            text=content.text,
            title=content.title or title_from_name(doc_id),
            url=content.url,
            tags=content.tags,
            page_starts=content.page_starts,
        )
        documents.append(document)
    warnings += _capped(renamed, "documents have their folder's name in their id")
    return documents


def _as_stored(content: Content, stored: str) -> Content:
    """Keep a document's markup if the set holds it with its markup, because the set's evidence quotes that text."""
    if content.as_written is None:
        return content
    lines = set(stored.splitlines())
    marked, plain = (len(lines.intersection(text.splitlines()) - {""}) for text in (content.as_written, content.text))
    return Content(content.as_written) if marked > plain or stored == content.as_written != content.text else content


def _exported_documents(
    exports: dict[File, dict[str, list[Part]]], others: Sequence[Document], warnings: list[str]
) -> list[Document]:
    """Make documents from the files that hold many.

    Chunks of one document are joined even across files. Different documents with the same id get their file's name as a
    prefix.
    """
    groups: defaultdict[str, list[tuple[str, list[Part]]]] = defaultdict(list)
    for name, export in zip(distinct_names(list(exports)), exports.values(), strict=True):
        for doc_id, parts in export.items():
            groups[doc_id].append((name, parts))
    taken = {document.doc_id: document.text for document in others}
    documents, names, renamed = [], [], []
    for doc_id, found in groups.items():
        chunk_ids = Counter(part.chunk_id for _, parts in found for part in parts)
        if None not in chunk_ids and max(chunk_ids.values()) == 1:
            found = [(found[0][0], [part for _, parts in found for part in parts])]
        versions = {(document := join_chunks(parts)).text: (name, document) for name, parts in reversed(found)}
        versions.pop(taken.get(doc_id, ""), None)  # A copy of a file's document, as `corpus --out` writes.
        for name, document in reversed(versions.values()):
            documents.append(document)
            names.append(f"{name}/{doc_id}" if doc_id in taken or len(versions) > 1 else doc_id)
            if names[-1] != doc_id:
                renamed.append(f"{name}: another document is also named {doc_id}, so its id is {names[-1]}.")
    warnings += _capped(renamed, "documents have their file's name in their id")
    ids = numbered([*taken, *names])[len(taken) :]
    return [each.model_copy(update={"doc_id": doc_id}) for each, doc_id in zip(documents, ids, strict=True)]


def _duplicate_warnings(documents: Sequence[Document]) -> list[str]:
    """Warn about duplicate documents. They stay in the corpus, as the system under test may retrieve any of them."""
    by_text: defaultdict[int, list[str]] = defaultdict(list)
    for document in documents:
        by_text[hash("".join(document.text.split()))].append(document.doc_id)
    found = [f"The same text is in {first_few(ids, _SHOWN)}." for ids in by_text.values() if len(ids) > 1]
    return _capped(found, "texts are in several documents")


def _capped(lines: list[str], what: str) -> list[str]:
    """Keep the first few lines, and count the rest."""
    return lines if len(lines) <= _SHOWN + 1 else [*lines[:_SHOWN], f"{len(lines) - _SHOWN:,} more {what}."]


def _skipped_lines(skipped: Sequence[Skipped]) -> Iterator[str]:
    """One line for each skipped document, then one for each type of unsupported file, such as pictures."""
    others: defaultdict[str, list[str]] = defaultdict(list)
    for file in skipped:
        if file.path.suffix.lower() in BY_SUFFIX and file.reason not in (_DATA, NO_EXPORT):
            yield f"{file.path}: {file.reason}"
        else:
            others[file.reason].append(str(file.path))
    yield from (f"{first_few(paths, _SHOWN)}: {reason}" for reason, paths in others.items())


def _nothing_readable(given: Sequence[object], corpus: Corpus) -> str:
    place = f" in {', '.join(map(str, given))}" if given else ""
    causes = [*corpus.warnings, *_skipped_lines(corpus.skipped)]
    lines = [f"No readable documents{place}. Give {NAMES} files, or folders or zips of them."]
    lines += [f"  {cause}" for cause in causes[:20]]
    if len(causes) > 20:
        lines.append(f"  and {len(causes) - 20} more")
    return "\n".join(lines)
