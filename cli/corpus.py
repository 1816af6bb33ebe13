from pathlib import Path
from typing import Annotated

from typer import Option

from ragtrial.cli import options
from ragtrial.cli.output import say, warn


def command(
    docs: options.Docs,
    out: Annotated[Path | None, Option(metavar="FILE.jsonl", help="Write each document's doc_id and text.")] = None,
) -> None:
    """Show what is read from documents."""
    from ragtrial.corpus.reading import read_corpus
    from ragtrial.errors import InputError
    from ragtrial.files import write_jsonl

    if out and out.exists() and out.suffix != ".jsonl":
        raise InputError(f"{out} exists and is no .jsonl file. Give another --out.")
    corpus = read_corpus(docs)
    for document in corpus.documents:
        say(f"{document.doc_id}  ({len(document.text):,} characters)  {document.title}")
    for problem in corpus.problems:
        warn(problem)
    if out:
        write_jsonl(out, (document.model_dump() for document in corpus.documents))
    say(f"{len(corpus.documents)} documents read, {len(corpus.skipped)} files skipped.")
