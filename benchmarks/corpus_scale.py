"""Time and peak memory to read, index and plan a large corpus, and to parse PDFs with and without the cache.

    python benchmarks/corpus_scale.py [--documents 1000 10000] [--pdfs 200] [--keep FOLDER]

A document is 5 KB of Markdown with headings, rules, names, figures, a list and at times a table. Words follow Zipf's
law, over a vocabulary that grows with the corpus. One document in five has a near-identical section, which differs in
a name and a figure, and all end in the same boilerplate. Planning is `synth --dry-run`: no model is called.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from run_scale import measure

from ragtrial.corpora import sample_folder
from ragtrial.text.words import STOP_WORDS, words

DOCUMENT_BYTES = 5000
COMMAND = ["-c", "from ragtrial.cli.main import main; main()"]
SEARCH = """
import sys
from ragtrial.corpus.passages import split
from ragtrial.corpus.load import read_corpus
from ragtrial.corpus.search import Search
texts = [passage.text for passage in split(read_corpus(sys.argv[1:]).documents)]
assert all(Search(texts).top([text[-100:] for text in texts[:: len(texts) // 1000 + 1]], 10))
"""
SENTENCES = [
    "The {0} {1} of the {name} {2} costs {figure} euros for each {3} {4}.",
    "If a {0} {1} is more than {figure} days late, the {name} {2} must {3} the {4} and its {5}.",
    "Only a {0} with {1} {2} may {3} the {4}, unless {name} has a {5} for it.",
    "{name} {0} is run by {other}, which keeps the {1} {2} in a {3} {4}.",
    "Every {0} {1} has a {2} that is {3} from the {4} to the {5} of {name}.",
    "A {0} can {1} at most {figure} {2} {3} with the {4} {5}.",
    "It is also the {0} {1} for any {2} and {3} in the {4}.",
]
NEAR_COPY = """## Returning a device

A device from the {name} store can be returned within {figure} days of its delivery. The parcel must hold the charger,
the cable and the printed receipt. If the seal is broken, the store keeps a fee of 15 euros. Refunds go to the card that
paid for the order, and take five working days. Gift cards and engraved devices can't be returned."""
BOILERPLATE = "Our support team answers every message within two working days. All prices include sales tax."


class Writer:
    def __init__(self, count: int) -> None:
        self._chance = random.Random(0)
        known = {word for path in sample_folder().rglob("*.md") for word in words(path.read_text("utf-8"))}
        self._vocabulary = sorted(word for word in known - STOP_WORDS if word.isalpha())
        self._chance.shuffle(self._vocabulary)
        self._vocabulary += [self._coined() for _ in range(count * 10)]
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self._vocabulary))))
        self._names = [f"{self._coined()} {self._coined()}".title() for _ in range(count * 2)]

    def document(self, number: int) -> str:
        blocks = [f"# {self._names[number]}"]
        if number % 5 == 0:
            blocks.append(NEAR_COPY.format(name=self._names[number], figure=self._chance.randint(10, 90)))
        if number % 3 == 0:
            blocks.append("\n".join(self._table()))
        while sum(len(block) + 2 for block in blocks) < DOCUMENT_BYTES - 450:
            blocks.append(f"## {' '.join(self._words(2)).capitalize()}")
            blocks.append(" ".join(self._sentence(number) for _ in range(self._chance.randint(3, 7))))
            blocks.append("\n".join(f"- {self._sentence(number)}" for _ in range(2)))
        return "\n\n".join([*blocks, BOILERPLATE]) + "\n"

    def _sentence(self, number: int) -> str:
        chance = self._chance
        name = self._names[number] if chance.random() < 0.7 else chance.choice(self._names)
        parts = {"name": name, "other": chance.choice(self._names), "figure": chance.randint(2, 400)}
        return chance.choice(SENTENCES).format(*self._words(6), **parts)

    def _table(self) -> Iterator[str]:
        yield "| Plan | Monthly fee | Notice |\n| --- | --- | --- |"
        for word in self._words(4):
            yield f"| {word.title()} | {self._chance.randint(5, 200)} euros | {self._chance.randint(7, 60)} days |"

    def _words(self, count: int) -> list[str]:
        return self._chance.choices(self._vocabulary, cum_weights=self._weights, k=count)

    def _coined(self) -> str:
        return "".join(self._chance.choice("bdfgklmnprstvz") + self._chance.choice("aeiou") for _ in range(3))


def markdown_corpus(count: int, folder: Path) -> None:
    docs, writer, size = folder / f"docs-{count}", Writer(count), 0
    for number in range(count):
        path = docs / f"section-{number % 40}" / f"article-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(writer.document(number).encode())
    print(f"{count:,} documents, {size / 1e6:.0f} MB, {-(-count // 5):,} near-identical sections", flush=True)
    cache = ["--cache", folder / "cache"]
    measure("read", *COMMAND, "corpus", docs, *cache)
    measure("+ search", "-c", SEARCH, docs)
    measure("+ plan", *COMMAND, "synth", docs, "--out", folder / "set", "--count", "100", "--dry-run", *cache)


def pdf_corpus(count: int, folder: Path) -> None:
    """A comment after the end makes each copy another file for the cache."""
    import pypdfium2

    sources = [pypdfium2.PdfDocument(path) for path in sorted(sample_folder().rglob("*.pdf"))]
    book, docs, cache = pypdfium2.PdfDocument.new(), folder / "pdfs", folder / "pdf-cache"
    while len(book) < 20:
        book.import_pages(sources[len(book) % len(sources)])
    book.save(folder / "book.pdf")
    pages = len(book)
    for document in (book, *sources):
        document.close()
    for earlier in (docs, cache):
        shutil.rmtree(earlier, ignore_errors=True)
    docs.mkdir()
    for number in range(count):
        (docs / f"{number}.pdf").write_bytes((folder / "book.pdf").read_bytes() + b"\n%% %d\n" % number)
    print(f"{count:,} PDFs of {pages} pages", flush=True)
    for name in ("parsed", "cached"):
        measure(name, *COMMAND, "corpus", docs, "--cache", cache)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--pdfs", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the documents")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        place = given.keep or Path(scratch)
        place.mkdir(parents=True, exist_ok=True)
        for documents in given.documents:
            markdown_corpus(documents, place)
        if given.pdfs:
            pdf_corpus(given.pdfs, place)
