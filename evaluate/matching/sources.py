"""Matching what a system retrieved to the corpus: by path, by URL, by the user's chunk ids or by text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ragtrial.errors import InputError
from ragtrial.records import Document, Matching, Row

from .documents import DOCUMENT_SUFFIX, Copies, Names, Texts
from .restricted import Restricted

_ADDRESS = re.compile(r"(?i)https?://\S+|(?:[^\s.]+ ){0,12}\S+" + DOCUMENT_SUFFIX + r"(?:#\S*)?")
_ELLIPSES = ("...", "…", "[...]", "[…]")
_LONGEST_PREVIEW = 300


@dataclass(frozen=True)
class Chunk:
    text: str
    source: str | None


def with_full_text(row: Row, chunks: Mapping[str, Chunk]) -> Row:
    """Return the row with the full text of each retrieved chunk, taken from the --chunks file."""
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


class _Survey:
    """Counts of what the rows retrieved, from which the way to match is chosen."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.ids: dict[str, None] = {}
        self.gold: set[str] = set()
        self.has_evidence = False
        self.passages = self.with_ellipsis = 0
        self._kinds: dict[int, tuple[int, bool, bool]] = {}  # by the hash of a passage
        for row in rows:
            self.gold.update(row.relevant_ids, row.relevance_grades or ())
            self.has_evidence = self.has_evidence or bool(row.evidence)
            if row.contexts_given:
                continue
            self.ids.update(dict.fromkeys(row.retrieved_ids or ()))
            for passage in row.contexts or ():
                marked = (text := passage.rstrip()).endswith(_ELLIPSES)
                self.passages += 1
                self.with_ellipsis += marked
                self._kinds[hash(passage)] = len(passage), marked, text[-1:] not in '.!?。।"|)'

    def preview_note(self) -> str | None:
        """Return a warning if many of the retrieved passages look like truncated previews."""
        kinds = Counter(self._kinds.values())
        longest = max((length for length, _, _ in kinds), default=0)
        marked = sum(count for (_, ellipsis, _), count in kinds.items() if ellipsis)
        # Previews may also be cut at one short length, in the middle of a sentence.
        level = sum(count for (length, _, unended), count in kinds.items() if unended and length >= longest - 2)
        cut = max(marked, level if level >= 3 and longest <= _LONGEST_PREVIEW else 0)
        if not _mostly(cut, kinds.total()):
            return None
        return (
            f"{cut} of {kinds.total()} retrieved passages look like cut-off previews. Faithfulness is strict, "
            "and will call right answers invented. Return the full text, or give --chunks FILE.jsonl."
        )


def source_matcher(
    rows: Sequence[Row], documents: Sequence[Document], chunks: Mapping[str, Chunk]
) -> tuple[Callable[[Row], Row], list[str]]:
    """Decide once, from all the rows, whether to match by id or by text.

    Returns a function that fills in one row's `matching`, and notes for the user.
    """
    only_addresses = _contexts_are_addresses(rows)
    survey = _Survey(map(_with_contexts_as_ids, rows) if only_addresses else rows)
    ids, gold, passages = survey.ids, survey.gold, survey.passages
    copies = Copies(documents)
    names = Names({document.doc_id: document.url for document in documents} or dict.fromkeys(gold), copies)
    locate = Texts(documents).find if documents and passages else lambda passage: None

    def resolve(name: str) -> str | None:
        reference = chunks[name].source or name if name in chunks else name
        # Outside a set, ids are the user's own and are compared as they are; only a full address is shortened.
        is_address = "://" in reference or reference.startswith("/") or reference.partition("#")[0] in gold
        loose = documents or survey.has_evidence or is_address
        return name if name in gold else reference if reference in gold else names.find(reference) if loose else None

    found = {name: resolve(name) for name in ids}
    foreign = bool(documents and passages) and not any(map(locate, _passages(rows)))
    by_id = any(found.values()) or (not documents and bool(_shapes(ids) & _shapes(gold)))
    by_text = bool(documents and passages) and not foreign
    unmatched = [name for name in ids if not found[name]]
    # A system may index more than the corpus, so many unknown ids are fine if the gold documents do turn up.
    turned_up = gold.intersection(copies.as_gold(list(found.values()), gold))
    if documents and len(unmatched) > len(ids) / 2 and (by_text or len(turned_up) < len(gold) / 2):
        by_id = False
    unusable = foreign or _mostly(survey.with_ellipsis, passages)

    def matched(row: Row) -> Row:
        row = _with_contexts_as_ids(row) if only_addresses else row
        if row.contexts_given or (row.retrieved_ids is None and row.contexts is None):
            return row
        relevant = [name for name, grade in (row.relevance_grades or {}).items() if grade > 0] or row.answering_ids
        if row.retrieved_ids is not None and (by_id or not (ids or passages)):
            aligned = row.contexts if row.contexts and len(row.contexts) == len(row.retrieved_ids) else None
            located = [
                found[name] or (locate(aligned[rank]) if aligned else None)
                for rank, name in enumerate(row.retrieved_ids)
            ]
            matching = Matching(by="id", documents=copies.as_gold(located, relevant), text_unusable=unusable)
        else:
            located = copies.as_gold([locate(passage) for passage in row.contexts or ()], relevant)
            matching = Matching(by="text" if by_text else None, documents=located, text_unusable=unusable)
        return row.model_copy(update={"matching": matching})

    notes = []
    example = f"It returned '{next(iter(unmatched or ids))}', where the set has '{min(gold)}'." if ids and gold else ""
    if gold and (ids or passages) and not (by_id or by_text) and (foreign or not (passages and survey.has_evidence)):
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
    restricted = Restricted(documents, found)
    return lambda row: restricted.marked(matched(row)), [*notes, *filter(None, [survey.preview_note()])]


def _passages(rows: Iterable[Row]) -> Iterator[str]:
    return (passage for row in rows if not row.contexts_given for passage in row.contexts or ())


def _contexts_are_addresses(rows: Iterable[Row]) -> bool:
    """Whether every passage is only a URL or a file name, and so no text to judge an answer by."""
    addresses = map(_ADDRESS.fullmatch, _passages(rows))
    return bool(next(addresses, None)) and all(addresses)


def _with_contexts_as_ids(row: Row) -> Row:
    if row.contexts_given or row.contexts is None:
        return row
    return row.model_copy(update={"retrieved_ids": row.retrieved_ids or row.contexts, "contexts": None})


def _mostly(count: int, total: int) -> bool:
    """Whether `count` is at least 40% of `total`, which is enough to treat it as the system's usual behaviour."""
    return count > 0 and count >= 0.4 * total


def _shapes(ids: Iterable[str]) -> set[str]:
    """The punctuation used in each id, which tells URLs, paths and UUIDs apart."""
    return {"".join(sorted(set(re.findall(r"[:/.]|(?<=\w{8})-(?=\w{4}-)", name)))) for name in ids}
