"""Comparing two versions of a corpus: which documents changed, and which sentences are new or gone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from ragtrial.records import Document
from ragtrial.text.words import words

from .tokens import Sentence, TokenizedCorpus, TokenizedDocument

_SAME_DOCUMENT = 0.6  # two documents with this share of phrases in common are one renamed document
_PHRASE = 6  # the length, in tokens, of the phrases by which documents are compared
_SAME_SENTENCE = 0.6  # a rewritten sentence keeps at least this share of its words, in order
_BOILERPLATE = 20  # a phrase in more documents than this is ignored when matching renamed documents


@dataclass(frozen=True)
class DocumentChange:
    doc_id: str
    change: Literal["edited", "added", "removed", "renamed", "renamed and edited"]
    was: str | None = None  # the old id, if it was renamed


class CorpusDiff:
    """How two corpora differ. `successor` maps old document ids to new ones, and `predecessor` is its inverse."""

    def __init__(self, old: Sequence[Document], new: Sequence[Document]) -> None:
        self.old, self.new = TokenizedCorpus(old), TokenizedCorpus(new)
        self.successor = {doc_id: doc_id for doc_id in self.old.documents if doc_id in self.new.documents}
        self._pair_copies()
        self._pair_by_phrases()
        self.predecessor = {after: before for before, after in self.successor.items()}
        self.removed = sorted(self.old.documents.keys() - self.successor.keys())
        self.same_text = {
            before
            for before, after in self.successor.items()
            if self.old.documents[before].text == self.new.documents[after].text
        }
        # The ids of the documents whose text changed, in the old corpus and in the new.
        self.old_changed = [doc_id for doc_id in self.old.documents if doc_id not in self.same_text]
        self.new_changed = [
            doc_id for doc_id in self.new.documents if self.predecessor.get(doc_id) not in self.same_text
        ]

    @cached_property
    def documents(self) -> list[DocumentChange]:
        changes = [DocumentChange(doc_id, "removed") for doc_id in self.removed]
        for doc_id, document in self.new.documents.items():
            was = self.predecessor.get(doc_id)
            if was is None:
                changes.append(DocumentChange(doc_id, "added"))
            elif was != doc_id:
                changes.append(
                    DocumentChange(doc_id, "renamed" if was in self.same_text else "renamed and edited", was)
                )
            elif document != self.old.documents[doc_id]:
                changes.append(DocumentChange(doc_id, "edited"))
        return sorted(changes, key=lambda change: change.doc_id)

    @cached_property
    def new_sentences(self) -> dict[str, list[Sentence]]:
        """The added sentences, by document id. A moved sentence is not new, but an extra copy of one is."""
        return _unmatched(self.new, self.new_changed, self.old, self.old_changed, self.predecessor)

    @cached_property
    def lost_sentences(self) -> dict[str, list[Sentence]]:
        """The deleted sentences, by old document id."""
        return _unmatched(self.old, self.old_changed, self.new, self.new_changed, self.successor)

    def rewritten_as(self, doc_id: str, text: str) -> list[Sentence]:
        """Return the new sentences that replaced `text`, which was in the old document `doc_id`."""
        successor = self.successor.get(doc_id)
        options = self.new_sentences.get(successor, []) if successor else []
        lost = [sentence for sentence in self.lost_sentences.get(doc_id, []) if sentence.text in text]
        found = (_closest(part, options) for part in [sentence.text for sentence in lost] or [text])
        return sorted({sentence for sentence in found if sentence}, key=lambda sentence: sentence.start)

    def rewritten_from(self, sentence: Sentence) -> Sentence | None:
        """Return the old sentence that this new one replaced, if there is one."""
        return _closest(sentence.text, self.lost_sentences.get(self.predecessor.get(sentence.doc_id, ""), []))

    def _unpaired(self) -> tuple[list[str], list[str]]:
        taken = set(self.successor.values())
        removed = [doc_id for doc_id in self.old.documents if doc_id not in self.successor]
        return removed, [doc_id for doc_id in self.new.documents if doc_id not in taken]

    def _pair_copies(self) -> None:
        """Detect documents that were renamed without an edit."""
        removed, added = self._unpaired()
        by_text = defaultdict(list)
        for doc_id in added:
            by_text[self.new.documents[doc_id].text].append(doc_id)
        for doc_id in removed:
            if copies := by_text[self.old.documents[doc_id].text]:
                namesakes = [copy for copy in copies if PurePosixPath(copy).name == PurePosixPath(doc_id).name]
                self.successor[doc_id] = (namesakes or copies)[0]
                copies.remove(self.successor[doc_id])

    def _pair_by_phrases(self) -> None:
        """Detect documents that were both renamed and edited."""
        removed, added = self._unpaired()
        keys = {doc_id: _phrases(self.new[doc_id]) for doc_id in added if removed}
        holders = defaultdict(list)
        for doc_id, held in keys.items():
            for key in held:
                holders[key].append(doc_id)
        pairs = []
        for before in removed if added else []:
            own = _phrases(self.old[before])
            shared = Counter(after for key in own if len(holders[key]) <= _BOILERPLATE for after in holders[key])
            pairs += [(-count / max(len(own), len(keys[after])), before, after) for after, count in shared.items()]
        for similarity, before, after in sorted(pairs):
            if -similarity >= _SAME_DOCUMENT and before not in self.successor and after in keys:
                self.successor[before] = after
                del keys[after]


def _phrases(document: TokenizedDocument) -> set[int]:
    tokens = document.tokens
    return {hash(tuple(tokens[start : start + _PHRASE])) for start in range(max(1, len(tokens) - _PHRASE + 1))}


def _unmatched(
    these: TokenizedCorpus,
    doc_ids: Sequence[str],
    those: TokenizedCorpus,
    other_ids: Sequence[str],
    partner: dict[str, str],
) -> dict[str, list[Sentence]]:
    """Return the sentences of `these` that are not in the same document of `those`, and did not move from another."""
    keys = {doc_id: these.keys_in(doc_id) for doc_id in doc_ids}
    spare = Counter(key for doc_id in other_ids for key in those.keys_in(doc_id).values())
    candidates = []
    for doc_id in doc_ids:
        other = partner.get(doc_id)
        known = Counter(those.keys_in(other).values() if other else ())
        for sentence, key in keys[doc_id].items():
            if known[key] > 0:
                known[key] -= 1
                spare[key] -= 1
            # The sentence's text may still be there, split into sentences differently.
            elif key in known or not (other and those[other].find(key)):
                candidates.append((sentence, key))
    unmatched = defaultdict(list)
    for sentence, key in candidates:
        spare[key] -= 1
        if spare[key] < 0:
            unmatched[sentence.doc_id].append(sentence)
    return dict(unmatched)


def _closest(text: str, options: Sequence[Sentence]) -> Sentence | None:
    matcher = SequenceMatcher(b=words(text), autojunk=False)
    best, best_similarity = None, _SAME_SENTENCE
    for option in options:
        matcher.set_seq1(words(option.text))
        if matcher.quick_ratio() <= best_similarity and text not in option.text:
            continue
        similarity = max(matcher.ratio(), 0.9 * (text in option.text))
        if similarity > best_similarity:
            best, best_similarity = option, similarity
    return best
