from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import glob_flags, progress, quoted, say, say_json, say_next, warn

if TYPE_CHECKING:
    from ragtrial.corpus.load import Corpus
    from ragtrial.records import Document

_WIDEST_ID = 60  # one long id must not push every line out


@options.with_call_flags("cache", "scheduler")
def command(
    docs: options.Docs,
    out: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Write each document's doc_id and text.")] = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    password: options.Password = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Show what is read from documents."""
    from ragtrial.corpus.listing import is_listing, write_listing
    from ragtrial.corpus.load import read_corpus
    from ragtrial.io.outputs import Output, check_outputs
    from ragtrial.models.options import model_calls
    from ragtrial.text.display import counted

    check_outputs(Output(out, "a list of documents", is_listing), inputs=docs)
    with progress() as display, model_calls(progress=display, **call_flags) as calls:
        corpus = read_corpus(docs, include=include, exclude=exclude, password=password, calls=calls, without=out)
        if out and (kept := write_listing(out, corpus.documents, calls.cache)):
            warn(f"The earlier {out} may have been edited, and is kept as {kept}.")
    if not as_json:
        _list(corpus.documents)
    for problem in corpus.problems:
        warn(problem)
    if as_json:
        say_json(_summary(corpus, out))
        return
    characters = sum(len(document.text) for document in corpus.documents)
    say(
        f"{counted(len(corpus.documents), 'document')} read ({counted(characters, 'character')}), "
        f"{counted(len(corpus.skipped), 'file')} skipped. "
        + (f"Their text is in {out}." if out else "To read their text, add --out documents.jsonl.")
    )
    globs = glob_flags(include, exclude)
    say_next(
        " ".join(["ragtrial synth", *map(quoted, docs), *globs, *["--password ..."] * bool(password), "--out set"])
    )


def _list(documents: list["Document"]) -> None:
    from ragtrial.text.display import counted

    ids = [" ".join(document.doc_id.splitlines()) for document in documents]
    width = min(max(map(len, ids)), _WIDEST_ID)
    for doc_id, document in zip(ids, documents, strict=True):
        parts = [(len(document.page_starts), "page"), (len(document.chunks), "chunk")]
        extent = "".join(f" ({counted(count, noun)})" for count, noun in parts if count)
        title = " ".join(document.title.split())
        say(f"{doc_id:<{width}}  {len(document.text):>9,} characters  {title}{extent}".rstrip())


def _summary(corpus: "Corpus", out: Path | None) -> dict[str, object]:
    return {
        "documents": [
            document.model_dump(include={"doc_id", "title", "url", "tags"})
            | {"characters": len(document.text), "pages": len(document.page_starts), "chunks": len(document.chunks)}
            for document in corpus.documents
        ],
        "skipped": [{"path": file.path, "reason": file.reason} for file in corpus.skipped],
        "warnings": corpus.warnings,
        "path": out,
    }
