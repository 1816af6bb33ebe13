"""Finding the documents among the paths given, naming them and reading them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ragtrial.corpus.content import Content, Unreadable
from ragtrial.corpus.markdown import read_markdown
from ragtrial.corpus.pdf import read_pdf
from ragtrial.corpus.plain import read_plain
from ragtrial.corpus.word import read_docx
from ragtrial.errors import InputError
from ragtrial.records import Document

if TYPE_CHECKING:
    from ragtrial.models.calls import Calls

READERS: dict[str, Callable[[bytes], Content]] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".mdx": read_markdown,
    ".txt": read_plain,
    ".text": read_plain,
    ".rst": read_plain,
    ".pdf": read_pdf,
    ".docx": read_docx,
}
_FORMATS = "Markdown, text, PDF or DOCX"
_OUR_OUTPUT = (("manifest.json", "data/questions.parquet"), ("summary.json", "rows.jsonl"))
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [*(f"Skipped {file.path}: {file.reason}" for file in self.skipped), *self.warnings]


def read_corpus(
    paths: Sequence[str | Path],
    *,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    password: str | None = None,
    calls: "Calls | None" = None,
) -> Corpus:
    """Read files and folders. A file that gives no text is listed with its reason, and does not stop the rest."""
    given = [paths] if isinstance(paths, str | Path) else paths
    skipped: list[Skipped] = []
    warnings: list[str] = []
    read: list[tuple[Path, int, Content]] = []
    for path, depth in _files(given, skipped):
        try:
            read.append((path, depth, _read(path)))
        except Unreadable as problem:
            skipped.append(Skipped(path, str(problem)))
    if not read:
        raise InputError(_nothing_readable(given, skipped))

    documents = []
    doc_ids = _distinct_ids([(path, depth) for path, depth, _ in read])
    for doc_id, (path, depth, content) in zip(doc_ids, read, strict=True):
        if doc_id != _doc_id(path, depth):
            warnings.append(f"{path}: another document is also named {_doc_id(path, depth)}, so its id is {doc_id}.")
        warnings += [f"{path}: {warning}" for warning in content.warnings]
        title = content.title or Path(_doc_id(path, 1)).stem
        documents.append(
            Document(doc_id=doc_id, text=content.text, title=title, url=content.url, page_starts=content.page_starts)
        )
    return Corpus(documents, skipped, warnings)


def user_path(path: str | Path) -> Path:
    """With `~` expanded. Path.expanduser raises on a name such as `~$lock.docx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _files(given: Sequence[str | Path], skipped: list[Skipped]) -> Iterator[tuple[Path, int]]:
    """Each file once, with the number of its path's last parts that make its id."""
    roots = [user_path(path) for path in given]
    for path, root in zip(given, roots, strict=True):
        if path == "" or not os.path.exists(root):  # noqa: PTH110  (Path's own raises on a closed folder)
            raise InputError(f"There is no file or folder '{path}'. Check the path.")
    seen: set[str] = set()
    for root in roots:
        for file in _walk(root, seen, skipped):
            yield file, max(1, len(file.relative_to(root).parts))


def _walk(path: Path, seen: set[str], skipped: list[Skipped]) -> Iterator[Path]:
    real = os.path.realpath(path)
    if real in seen:  # given twice, or reached again through a link
        return
    seen.add(real)
    try:
        if not path.is_dir():
            yield path
            return
        if any(all((path / name).is_file() for name in names) for names in _OUR_OUTPUT):
            skipped.append(Skipped(path, "it is a test set or a run that ragtrial wrote."))
            return
        # Links go last, so that a file keeps its own name when a link beside it leads there too.
        children = sorted(path.iterdir(), key=lambda child: (child.is_symlink(), child.name))
    except OSError as error:
        skipped.append(Skipped(path, f"it can't be opened ({error.strerror}). Check its permissions."))
        return
    for child in children:
        if not child.name.startswith((".", "~$")) and child.name.lower() not in _CLUTTER:
            yield from _walk(child, seen, skipped)


def _read(path: Path) -> Content:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        kind = f"{path.suffix} files" if path.suffix else "files with no extension"
        raise Unreadable(f"{kind} are not read. Convert it to {_FORMATS}.")
    if not path.is_file():
        raise Unreadable("it is a broken link or no ordinary file. Put the document itself there.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(f"it can't be opened ({error.strerror}). Check its permissions.") from error
    if data.startswith(b"version https://git-lfs"):
        raise Unreadable("it is a Git LFS pointer. Fetch the document with `git lfs pull`.")
    content = reader(data) if data else Content("")
    if not content.text.strip():
        raise Unreadable("it holds no text.")
    return content


def _doc_id(path: Path, depth: int) -> str:
    parts = Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100  (links keep their own names)
    name = os.fsencode("/".join(parts[-depth:])).decode("utf-8", "backslashreplace")
    return unicodedata.normalize("NFC", name)  # macOS spells accents apart; ids must match across machines


def _distinct_ids(files: Sequence[tuple[Path, int]]) -> list[str]:
    """Ids that collide take in more of their folders' names, so they don't depend on the order of the paths."""
    ids = [_doc_id(path, depth) for path, depth in files]
    while True:
        counts = Counter(ids)
        longer = [
            _doc_id(path, doc_id.count("/") + 2) if counts[doc_id] > 1 else doc_id
            for doc_id, (path, _) in zip(ids, files, strict=True)
        ]
        if longer == ids:
            break
        ids = longer
    met: Counter[str] = Counter()
    for index, doc_id in enumerate(ids):  # what is left differs only by drive, or by how an accent is spelled
        met[doc_id] += 1
        if met[doc_id] > 1:
            ids[index] = f"{doc_id}~{met[doc_id]}"
    return ids


def _nothing_readable(given: Sequence[str | Path], skipped: Sequence[Skipped]) -> str:
    place = f" in {', '.join(map(str, given))}" if given else ""
    telling_first = sorted(skipped, key=lambda file: file.path.suffix.lower() not in READERS)
    lines = [f"No readable documents{place}. Give {_FORMATS} files, or folders of them."]
    lines += [f"  {file.path}: {file.reason}" for file in telling_first[:5]]
    if len(skipped) > 5:
        lines.append(f"  and {len(skipped) - 5} more")
    return "\n".join(lines)
