"""Which reader takes which file."""

from collections.abc import Callable

from ragtrial.corpus.readers.content import EMPTY, Content, Unreadable
from ragtrial.corpus.readers.html import read_html
from ragtrial.corpus.readers.markdown import read_markdown
from ragtrial.corpus.readers.pdf.document import read_pdf
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.corpus.readers.word.document import read_docx
from ragtrial.io import limits

NAMES = "Markdown, text, HTML, PDF, DOCX or JSONL"
READERS: dict[str, Callable[[bytes], Content]] = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], read_markdown),
    **dict.fromkeys([".txt", ".text", ".rst"], read_plain),
    **dict.fromkeys([".html", ".htm", ".xhtml"], read_html),
    ".pdf": read_pdf,
    ".docx": read_docx,
}
EXPORTS = (".jsonl", ".ndjson")  # hold many documents each


def is_slow(suffix: str, data: bytes) -> bool:
    """Whether it is worth a process of its own and a place in the cache."""
    reader = READERS.get(suffix)
    return reader in (read_pdf, read_docx, read_html) or (reader is read_markdown and len(data) > limits.MB // 4)


def size_limit(suffix: str) -> int:
    return limits.DOCUMENT_BYTES if suffix in (".pdf", ".docx", *EXPORTS) else limits.TEXT_BYTES


def parse(suffix: str, data: bytes, password: str | None = None) -> Content | str:
    """The file's content, or the reason that it has none."""
    try:
        content = read_pdf(data, password) if suffix == ".pdf" else READERS[suffix](data)
        limits.check_text(len(content.text))
    except (Unreadable, limits.OverLimit) as problem:
        return str(problem)
    except ImportError as error:
        return f"it needs a library that can't be loaded ({error}). Install ragtrial again."
    return content if content.text.strip() else EMPTY
