from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import progress, say, say_json, say_next


def command(
    test_set: options.SetFolder,
    repo: Annotated[str, Argument(metavar="REPO", help="org/name on the Hugging Face Hub.")],
    public: Annotated[bool, Option("--public", help="For anyone to see, after a scan for personal data.")] = False,
    with_corpus: Annotated[bool, Option("--with-corpus", help="Also upload the documents' full text.")] = False,
    license: Annotated[str | None, Option(metavar="ID", help="For the card, such as cc-by-4.0.")] = None,
    tag: Annotated[str | None, Option(metavar="NAME", help="By default v and the set's version.")] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A finding to publish anyway: its text, a pattern, or its kind.")
    ] = None,
    scan_names: Annotated[bool, Option("--scan-names", help="Also look for people's names, by a local model.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Scan, and list the upload, without sending anything.")] = False,
    as_json: options.Json = False,
) -> None:
    """Upload a test set to the Hugging Face Hub, privately unless you say otherwise."""
    from ragtrial.synth.publish.publication import publish

    with progress() as display:
        result = publish(
            test_set,
            repo,
            public=public,
            with_corpus=with_corpus,
            license=license,
            tag=tag,
            allow=allow or (),
            scan_names=scan_names,
            dry_run=dry_run,
            progress=display,
        )
    if as_json:
        say_json(asdict(result) | {"source": result.source, "dry_run": dry_run})
        return
    what = f"{result.questions} questions as {result.tag}, {'public' if public else 'private'}"
    if result.commit:
        say(f"Published {what}: {result.url} (commit {result.commit[:8]})")
    else:
        say(f"Dry run: nothing was sent. {result.repo} would get {what}:")
    for name, size in result.files.items():
        say(f"  {name:<24} {size:>11,} bytes")
    for note in result.notes:
        say(note)
    say_next("the same without --dry-run" if dry_run else f"ragtrial evaluate {result.source} --target SPEC --out RUN")
