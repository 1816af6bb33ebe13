"""Reading Jupyter notebooks: the text and the code, without the outputs of whoever ran them last."""

import re

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.jsonl import storable, whole_json
from ragtrial.corpus.readers.markdown import read_markdown
from ragtrial.errors import Unreadable
from ragtrial.io.text import TextFile


def read_notebook(data: bytes) -> Content:
    values = whole_json(TextFile.of(data).whole())
    try:
        cells = [(cell["cell_type"], "".join(cell["source"]).strip("\n")) for cell in values[0]["cells"]]
    except (LookupError, TypeError) as error:
        raise Unreadable("it is damaged, or no notebook of format 4. Open it in Jupyter, and save it again.") from error
    blocks = [
        _fenced(text) if kind == "code" else _closed(text) for kind, text in cells if kind != "raw" and text.strip()
    ]
    return read_markdown(storable("\n\n".join(blocks) + "\n").encode("utf-8-sig"))


def _closed(markdown: str) -> str:
    """A cell's end also ends its code block. Left open, it would turn the later code into prose and prose into code."""
    fences = re.findall(r"(?m)^ *(`{3,})[^`\n]*$", markdown)
    return f"{markdown}\n{fences[-1]}" if len(fences) % 2 and len(set(fences)) == 1 else markdown


def _fenced(code: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}\n{code}\n{fence}"
