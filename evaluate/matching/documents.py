"""Finding the document that a path, a URL or a passage comes from."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from urllib.parse import parse_qsl, unquote

import numpy as np

from ragtrial.corpus.readers.registry import BY_SUFFIX, EXPORTS
from ragtrial.io.files import digest
from ragtrial.records import Document
from ragtrial.secrets import MASK
from ragtrial.text.words import words

from .overlap import letters

DOCUMENT_SUFFIX = f"(?:{'|'.join(re.escape(suffix) for suffix in BY_SUFFIX if suffix not in EXPORTS)})"
_EXTENSIONS = re.compile(rf"(?i)(?:{DOCUMENT_SUFFIX})+$")
_QUERY = re.compile(r"\?(?=[^/]*=)")  # outside a URL, a question mark may be part of a file's name
_ROUTE = re.compile(r"#!?/")  # a single-page site names its pages in the fragment
# Parameters that track a visit or sign a link, and so differ between two links to one document.
_INCIDENTAL = re.compile(
    r"(?i)utm_.*|x-(?:amz|goog|oss)-.*|gclid|fbclid|usp|expires|key-pair-id|(?:aws|oss)accesskeyid|googleaccessid"
    r"|signature|sig|se|st|sv|sp|sr|spr|sk(?:oid|tid|[tesv])"
)
_PROBE = 40  # letters of a passage that must be found in a document
_SHORTEST = 12  # a passage with fewer letters could be from anywhere
# The corpus is indexed by the _KEY letters at every _STEP-th position, so any _PROBE letters contain a whole key.
_KEY, _STEP = 24, 16


def _without_anchor(reference: str) -> str:
    return _ROUTE.sub("/", reference).partition("#")[0]


def _path_and_query(reference: str) -> tuple[str, str]:
    if "://" in reference:
        path, _, query = _without_anchor(reference).partition("?")
        return path, query
    path, *rest = _QUERY.split(re.split(r"(?<=\w)#(?=\w)", reference)[0], maxsplit=1)
    return path, _EXTENSIONS.sub("", "".join(rest))


def _query(reference: str) -> set[tuple[str, str]]:
    """The query parameters that may say which document is meant."""
    path, query = _path_and_query(reference)
    pairs = {pair for pair in parse_qsl(query, keep_blank_values=True) if not _INCIDENTAL.fullmatch(pair[0])}
    # After a file's name, a masked key or token only grants access. After a path such as /get, it may name the file.
    return {pair for pair in pairs if not pair[1].startswith(MASK)} if _EXTENSIONS.search(path) else pairs


def _segments(reference: str) -> tuple[str, ...]:
    """The parts of a path or URL as lower-case slugs, without the fragment, query and extension."""
    parts = [part for part in re.split(r"[/\\]", unquote(_path_and_query(reference)[0])) if part not in ("", ".")]
    parts[-1:] = [_EXTENSIONS.sub("", part) for part in parts[-1:]]
    slugs = ["-".join(words(part)) for part in parts]
    return tuple(slugs[:-1] if len(slugs) > 1 and slugs[-1] in ("index", "readme") else slugs)


class Copies:
    """Documents whose text differs only in spacing. Retrieving one is as good as retrieving another."""

    def __init__(self, documents: Sequence[Document]) -> None:
        first: dict[str, str] = {}
        self._originals = {
            document.doc_id: first.setdefault(digest(text), document.doc_id)
            for document in documents
            if (text := "".join(document.text.split()))
        }

    def original(self, name: str) -> str:
        """The first document with this one's text."""
        return self._originals.get(name, name)

    def as_gold(self, retrieved: Sequence[str | None], gold: Collection[str]) -> list[str | None]:
        """The retrieved documents, with each copy of a gold document under the gold one's name."""
        by_original = {self.original(name): name for name in gold}
        return [
            name if name is None or name in gold else by_original.get(self.original(name), name) for name in retrieved
        ]


class Names:
    """Finds the document that a path or URL means, by comparing the ends of their paths and then their queries."""

    def __init__(self, urls: Mapping[str, str | None], copies: Copies) -> None:
        self._copies = copies
        self._exact = {_without_anchor(url): name for name, url in urls.items() if url} | {name: name for name in urls}
        self._queries = {name: _query(url or name) for name, url in urls.items()}
        self._whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._tails: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for spelling, name in self._exact.items():
            parts = _segments(spelling)
            self._whole[parts].add(name)
            for start in range(1, len(parts)):
                self._tails[parts[start:]].add(name)

    def find(self, reference: str) -> str | None:
        if exact := self._exact.get(reference) or self._exact.get(_without_anchor(reference)):
            return exact
        parts = _segments(reference)
        endings = [parts[start:] for start in range(len(parts))]
        candidates = next((self._whole[ending] for ending in endings if ending in self._whole), None)
        # A website may leave out the corpus's folders. A file path with a different folder is a different document.
        tails = endings if "://" in reference else endings[:1]
        candidates = candidates or next((self._tails[ending] for ending in tails if ending in self._tails), set())
        if not candidates and re.fullmatch(r"\w+://[^/]+/?", _path_and_query(reference)[0]):  # a site's home page
            candidates = self._whole.get(("index",)) or self._whole.get(("readme",), set())
        if query := _query(reference):  # either address may have extra parameters, but get?id=A is not get?id=B
            agreeing = {name for name in candidates if self._queries[name] <= query or query <= self._queries[name]}
            most_shared = max((len(self._queries[name] & query) for name in agreeing), default=0)
            candidates = {name for name in agreeing if len(self._queries[name] & query) == most_shared}
        if len(set(map(self._copies.original, candidates))) > 1:  # guide.md beside guide.pdf
            candidates = {name for name in candidates if name.rpartition("/")[2] in unquote(reference)}
        return min(candidates) if len(set(map(self._copies.original, candidates))) == 1 else None


class Texts:
    """Finds the first document that holds a passage, without reading the whole corpus for each."""

    def __init__(self, documents: Sequence[Document]) -> None:
        texts = [letters(document.text) + " " for document in documents]
        self._names, self._all = [document.doc_id for document in documents], "".join(texts)
        self._starts = list(accumulate(map(len, texts), initial=0))
        keys = np.fromiter((hash(self._all[at : at + _KEY]) for at in range(0, len(self._all), _STEP)), np.int64)
        self._order = keys.argsort(kind="stable")
        self._keys = keys[self._order]
        self.find = lru_cache(maxsize=16_384)(self._find)

    def _find(self, passage: str) -> str | None:
        """Also tries the middle, end and start alone, as a chunker may add a title or cut the passage short."""
        text = letters(passage)
        parts = [text[start : start + _PROBE] for start in (len(text) // 2, max(0, len(text) - _PROBE), 0)]
        for probe in [text, *(part for part in parts if len(part) == _PROBE)]:
            if len(probe) >= _SHORTEST and (place := self._place(probe)) >= 0:
                return self._names[bisect_right(self._starts, place) - 1]
        return None

    def _place(self, probe: str) -> int:
        if len(probe) < _PROBE:
            return self._all.find(probe)
        keys = [hash(probe[shift : shift + _KEY]) for shift in range(_STEP)]
        ranges = zip(
            self._keys.searchsorted(keys).tolist(), self._keys.searchsorted(keys, "right").tolist(), strict=True
        )
        places = []
        for shift, (first, end) in enumerate(ranges):
            starts = (int(self._order[index]) * _STEP - shift for index in range(first, end))
            places.append(next((at for at in starts if at >= 0 and self._all.startswith(probe, at)), -1))
        return min((place for place in places if place >= 0), default=-1)
