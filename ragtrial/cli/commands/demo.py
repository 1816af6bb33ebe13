from pathlib import Path
from typing import Annotated, Unpack

import typer
from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import INCOMPLETE, progress, say, say_json, say_usage, warn

_QUESTIONS = 10
_PATTERNS = "factual=2,comparative,conditional,constrained,multi_hop,out_of_domain=3,adversarial"


@options.with_call_flags("cache", "max_cost", "concurrency", "dry_run")
def command(
    out: Annotated[Path, Option(metavar="DIR", help="Gets set/ and run/, replacing an earlier demo's.")] = Path(
        "demo-output"
    ),
    model: Annotated[str, Option(metavar="SPEC", help="The model that writes and answers.")] = "local",
    judge: Annotated[str | None, Option(metavar="SPEC", help="The judge; as --model by default.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Write questions about a sample knowledge base, and score a small RAG system on them."""
    from ragtrial.cli import scorecard
    from ragtrial.cli.commands import synth
    from ragtrial.corpora import sample_folder
    from ragtrial.errors import InputError
    from ragtrial.evaluate.score import score
    from ragtrial.io.files import write_text
    from ragtrial.models.specs import default_judge
    from ragtrial.synth.synthesize import synthesize

    dry_run = call_flags["dry_run"]
    mark = out / ".ragtrial-demo"  # only an earlier demo is replaced without --overwrite
    overwrite, judge = overwrite or mark.exists(), judge or default_judge(model)
    if not (overwrite or dry_run) and any(out.glob("run/*")):
        raise InputError(f"{out / 'run'} is not an earlier demo's. Give another --out, or --overwrite.")
    warn(f"Writing {_QUESTIONS} questions about the sample knowledge base. The first run takes minutes.")
    with progress() as display:
        made = synthesize(
            sample_folder(),
            out / "set",
            count=_QUESTIONS,
            patterns=_PATTERNS,
            model=model,
            judge=judge,
            overwrite=overwrite,
            progress=display,
            **call_flags,
        )
    if dry_run:
        if as_json:
            say_json({"dry_run": True, "set": synth.as_dict(made)})
        else:
            say_usage(made.usage, dry_run=True)
        return
    write_text(mark, "")
    if not as_json:
        synth.show(made)
        for question in {question.pattern: question for question in made.questions}.values():
            say(f"  {question.pattern}: {question.input}")
    warn("\nScoring a small bot: BM25 finds two passages, and the same model answers from them.\n")
    if (max_cost := call_flags["max_cost"]) is not None:  # the cap covers both halves of the demo
        call_flags["max_cost"] = max(0.0, max_cost - (made.usage.cost or 0))
    with progress() as display:
        run = score(
            made.path,
            out / "run",
            target=f"baseline:k=2,chunk_size=500,model={model}",
            judge=judge,
            overwrite=overwrite,
            progress=display,
            **call_flags,
        )
    if as_json:
        say_json({"set": synth.as_dict(made), "run": scorecard.as_dict(run)})
    else:
        scorecard.show(run)
    if not made.complete:
        raise typer.Exit(INCOMPLETE)
    scorecard.conclude(run)
