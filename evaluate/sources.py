"""Matching what a system retrieved to the corpus: by path, by URL, by the user's chunk ids or by text."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from urllib.parse import unquote

from ragtrial.errors import InputError
from ragtrial.evaluate.overlap import letters
from ragtrial.evaluate.targets.returned import source_of
from ragtrial.records import Document, Matching, Row
from ragtrial.tables.rows import read_records
from ragtrial.text import words

_EXTENSIONS = re.compile(r"(?i)(?:\.(?:md|mdx|markdown|txt|pdf|docx|html?))+$")
_ADDRESS = re.compile(r"(?i)https?://\S+|(?:[^\s.]+ ){0,12}\S+\.(?:md|mdx|txt|pdf|docx|html?)(?:#\S*)?")
_ELLIPSES = ("...", "…", "[...]", "[…]")
_PROBE = 40  # letters of a passage that must be found in a document


@dataclass(frozen=True)
class Chunk:
    text: str
    source: str | None


def read_chunks(path: str) -> dict[str, Chunk]:
    chunks = {}
    for place, record in read_records(path):
        name = next((record[key] for key in ("id", "chunk_id", "_id") if record.get(key) is not None), None)
        text = next((record[key] for key in ("text", "page_content", "content") if key in record), None)
        if name is None or not isinstance(text, str):
            raise InputError(f"{place} needs 'id' and 'text'. Add 'source', a path or URL, to rank by document.")
        if str(name) in chunks:
            raise InputError(f"{place}: the id '{name}' is used twice. Give each chunk its own.")
        source = source_of(record)
        chunks[str(name)] = Chunk(text, source and str(source))
    return chunks


def with_full_text(row: Row, chunks: Mapping[str, Chunk]) -> Row:
    ids = row.retrieved_ids
    if ids is None or row.contexts_given or row.error:
        return row
    if all(name in chunks for name in ids) and (ids or row.contexts is None):
        return row.model_copy(update={"contexts": [chunks[name].text for name in ids]})
    if row.contexts is None:
        unknown = next(name for name in ids if name not in chunks)
        raise InputError(f"Row {row.id} retrieved '{unknown}', which the --chunks file lacks. Add it, and run again.")
    if len(row.contexts) == len(ids):
        texts = [chunks[name].text if name in chunks else text for name, text in zip(ids, row.contexts, strict=True)]
        return row.model_copy(update={"contexts": texts})
    return row


def _segments(reference: str) -> tuple[str, ...]:
    """A path or URL's parts, without fragment, query or extension, and spelled as a site generator would."""
    path = re.split("[#?]" if "://" in reference else r"(?<=\w)#(?=\w)", reference)[0]
    parts = [part for part in re.split(r"[/\\]", unquote(path)) if part not in ("", ".")]
    parts[-1:] = [_EXTENSIONS.sub("", part) for part in parts[-1:]]
    slugs = ["-".join(words(part)) for part in parts]
    return tuple(slugs[:-1] if len(slugs) > 1 and slugs[-1] in ("index", "readme") else slugs)


class _Names:
    """Finds the one document that a path or URL ends in, or that ends in it."""

    def __init__(self, urls: Mapping[str, str | None]) -> None:
        self._exact = {url.partition("#")[0]: name for name, url in urls.items() if url} | {name: name for name in urls}
        self._whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._tails: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for spelling, name in self._exact.items():
            parts = _segments(spelling)
            self._whole[parts].add(name)
            for start in range(1, len(parts)):
                self._tails[parts[start:]].add(name)

    def find(self, reference: str) -> str | None:
        if exact := self._exact.get(reference) or self._exact.get(reference.partition("#")[0]):
            return exact
        parts = _segments(reference)
        endings = [parts[start:] for start in range(len(parts))]
        candidates = next((self._whole[ending] for ending in endings if ending in self._whole), None)
        # A site may drop the corpus's folders, but a path through another folder of ours is another document.
        tails = endings if "://" in reference else endings[:1]
        candidates = candidates or next((self._tails[ending] for ending in tails if ending in self._tails), set())
        if len(candidates) > 1:  # guide.md beside guide.pdf
            candidates = {name for name in candidates if name.rpartition("/")[2] in unquote(reference)}
        return next(iter(candidates)) if len(candidates) == 1 else None


class _Texts:
    def __init__(self, documents: Sequence[Document]) -> None:
        texts = [letters(document.text) + " " for document in documents]
        self._names, self._all = [document.doc_id for document in documents], "".join(texts)
        self._starts = list(accumulate(map(len, texts), initial=0))
        self.find = cache(self._find)

    def _find(self, passage: str) -> str | None:
        """Tries parts too, as a chunker may add a title or a preview may end in an ellipsis."""
        text = letters(passage)
        parts = [text[start : start + _PROBE] for start in (len(text) // 2, max(0, len(text) - _PROBE), 0)]
        for probe in [text, *(part for part in parts if len(part) == _PROBE)]:
            if len(probe) >= 12 and (place := self._all.find(probe)) >= 0:
                return self._names[bisect_right(self._starts, place) - 1]
        return None


def match_sources(
    rows: Sequence[Row], documents: Sequence[Document], chunks: Mapping[str, Chunk]
) -> tuple[list[Row], list[str]]:
    """The rows with their `matching`, and notes for the user. How to match is decided once, for the whole run."""
    rows = _with_addresses_as_ids(rows)
    retrieving = [row for row in rows if not row.contexts_given and (row.retrieved_ids or row.contexts)]
    ids = dict.fromkeys(name for row in retrieving for name in row.retrieved_ids or ())
    gold = {name for row in rows for name in (*row.relevant_ids, *(row.relevance_grades or ()))}
    names = _Names({document.doc_id: document.url for document in documents} or dict.fromkeys(gold))

    def resolve(name: str) -> str | None:
        reference = chunks[name].source or name if name in chunks else name
        # With no corpus, ids are the user's own and are compared as they are; only a full address is shortened.
        loose = documents or "://" in reference or reference.startswith("/") or reference.partition("#")[0] in gold
        return name if name in gold else reference if reference in gold else names.find(reference) if loose else None

    found, texts = {name: resolve(name) for name in ids}, _Texts(documents)
    passages = [passage for row in retrieving for passage in row.contexts or ()]
    foreign = bool(documents and passages) and not any(map(texts.find, passages))
    by_id = any(found.values()) or (not documents and bool(_shapes(ids) & _shapes(gold)))
    by_text = bool(documents and passages) and not foreign
    unmatched = [name for name in ids if not found[name]]
    # A system may index more than the corpus, so many unknown ids are fine if the gold documents do turn up.
    if documents and len(unmatched) > len(ids) / 2 and (by_text or len(gold & set(found.values())) < len(gold) / 2):
        by_id = False
    unusable = foreign or _mostly(sum(passage.rstrip().endswith(_ELLIPSES) for passage in passages), len(passages))

    def matched(row: Row) -> Row:
        if row.contexts_given or (row.retrieved_ids is None and row.contexts is None):
            return row
        if row.retrieved_ids is not None and (by_id or not (ids or passages)):
            aligned = row.contexts if row.contexts and len(row.contexts) == len(row.retrieved_ids) else None
            located = [
                found[name] or (texts.find(aligned[rank]) if aligned else None)
                for rank, name in enumerate(row.retrieved_ids)
            ]
            matching = Matching(by="id", documents=located, text_unusable=unusable)
        else:
            located = [texts.find(passage) for passage in row.contexts or ()]
            matching = Matching(by="text" if by_text else None, documents=located, text_unusable=unusable)
        return row.model_copy(update={"matching": matching})

    notes = []
    example = f"It returned '{next(iter(unmatched or ids))}', where the set has '{min(gold)}'." if ids and gold else ""
    has_evidence = any(row.evidence for row in rows)
    if gold and retrieving and not by_id and not by_text and (foreign or not (passages and has_evidence)):
        notes.append(
            f"{'Too little' if any(found.values()) else 'Nothing'} that the system retrieved maps to the corpus, "
            "so metrics that rest on it are not scored. "
            f"{example} Return paths, URLs or the passages' own text, or give --chunks FILE.jsonl."
        )
    elif by_id and not any(found.values()):
        notes.append(f"No retrieved id is a relevant id of any row. Check that both are the same kind. {example}")
    elif foreign:
        notes.append("No retrieved passage is text from the corpus, so evidence_recall is not scored.")
    if documents and by_id and unmatched:
        notes.append(f"{len(unmatched)} of {len(ids)} retrieved ids map to no document of the corpus. {example}")
    return [matched(row) for row in rows], [*notes, *filter(None, [_preview_note(set(passages))])]


def _with_addresses_as_ids(rows: Sequence[Row]) -> Sequence[Row]:
    """ "Sources" that are all URLs or file names are no text to judge an answer by."""
    passages = [passage for row in rows if not row.contexts_given for passage in row.contexts or ()]
    if not passages or not all(map(_ADDRESS.fullmatch, passages)):
        return rows
    return [
        row
        if row.contexts_given
        else row.model_copy(update={"retrieved_ids": row.retrieved_ids or row.contexts, "contexts": None})
        for row in rows
    ]


def _mostly(count: int, total: int) -> bool:
    return count > 0 and count >= 0.4 * total


def _shapes(ids: Iterable[str]) -> set[str]:
    """Ids of one kind have their punctuation in common."""
    return {"".join(sorted(set(re.findall(r"[:/.]|(?<=\w{8})-(?=\w{4}-)", name)))) for name in ids}


def _preview_note(passages: set[str]) -> str | None:
    longest = max(map(len, passages), default=0)
    marked = [text for text in passages if text.rstrip().endswith(_ELLIPSES)]
    # Cut at a fixed, short length, and so in mid-sentence.
    level = [
        text
        for text in passages
        if longest <= 300 and len(text) >= longest - 2 and text.rstrip()[-1:] not in '.!?。।"|)'
    ]
    cut = max(len(marked), len(level) if len(level) >= 3 else 0)
    if not _mostly(cut, len(passages)):
        return None
    return (
        f"{cut} of {len(passages)} retrieved passages look like cut-off previews. Faithfulness is strict, and will "
        "call right answers invented. Return the full text, or give --chunks FILE.jsonl."
    )
