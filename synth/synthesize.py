"""The `synthesize` function: read the documents, write and check questions, and store the set."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

from ragtrial.call_options import VERIFIED_QUESTIONS, CallOptions, takes_call_options
from ragtrial.config.section import listed
from ragtrial.corpus.load import Docs
from ragtrial.errors import InputError, RagtrialError, Stopped
from ragtrial.io.files import digest, user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import check_outputs
from ragtrial.judges import load_judge
from ragtrial.models.options import model_calls
from ragtrial.records import Document, Question
from ragtrial.tables.column_map import Pairs
from ragtrial.testset.save import folder_notes, read_set_for_update, save_set
from ragtrial.testset.store import (
    REPLACED_CELLS,
    TIMES_ASKED,
    QuestionSet,
    is_set,
    read_dropped,
    read_manifest,
    read_set,
    set_output,
)
from ragtrial.text.display import counted

from .changes.anchors import track_evidence
from .changes.diff import CorpusDiff
from .changes.variants import OUTSIDERS, follow_originals
from .grow.log import Log, read_log
from .grow.pipeline import Grower
from .refresh.triage import triage_questions
from .settings import Patterns, Settings, pattern_weights
from .synthesis import Synthesis
from .write.examples import read_examples
from .write.loop import Rounds
from .write.stats import coverage, pattern_counts

_DEFAULT_COUNT = 35


@takes_call_options
def synthesize(
    docs: Docs,
    out: str | Path,
    *,
    count: int | None = None,
    add: int | None = None,
    questions: Log | None = None,
    map: Pairs = None,
    allow: str | Sequence[str] = (),
    patterns: Patterns = None,
    model: str | None = None,
    judge: str | None = None,
    embedding: str | None = None,
    audience: str | None = None,
    examples: str | Path | Sequence[str] | None = None,
    seed: int | None = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    password: str | None = None,
    overwrite: bool = False,
    **call_options: Unpack[CallOptions],
) -> Synthesis:
    """Write a verified test set about the documents into the folder `out`, or add to the one that is there.

    Too few questions are no error: see `complete` and `patterns`. If the job is stopped early, the questions so far
    are written before `Stopped` is raised, and the same call goes on from there.

    Args:
        docs: Files, folders, sites or documents in memory: dicts, or LangChain's or LlamaIndex's documents.
        out: The folder for the test set.
        count: How many questions a new set gets; 35 by default.
        add: Add this many questions to the set in `out`. Its own settings are the defaults.
        questions: Add real users' questions from this log: a table, a trace file, or a list of messages. With `add`,
            only that many of the most frequent.
        map: The log's names for the columns, as {"input": "text", "times_asked": "count"}.
        allow: Values, glob patterns or kinds of personal data in the log or the examples to leave unmasked.
        patterns: The kinds of question and their weights, as "factual=3,multi_hop". All alike by default.
        model: The model that writes, such as "openai:<model>"; "local" by default.
        judge: The judge that checks; as `model` by default.
        embedding: A local model that finds passages by meaning as well as by words.
        audience: Who asks, such as "new employees".
        examples: Questions to imitate, or a file of them.
        seed: The same documents and seed give the same plan; 0 by default.
        include: Read only the files that match these globs.
        exclude: Leave out the files that match these globs.
        password: Opens locked PDFs; also RAGTRIAL_PASSWORD.
        overwrite: Replace a finished set in `out`.
    """
    if questions is None and (map or (allow and examples is None)):
        raise InputError("--map applies to --questions, and --allow to that or --examples. Leave them out.")
    if questions is not None and patterns is not None:
        raise InputError("Real questions keep their own wording, so --patterns does not apply. Leave it out.")
    folder = user_path(out)
    given: dict[str, Any] = {
        "weights": None if patterns is None else pattern_weights(patterns),
        "model": model,
        "judge": judge,
        "seed": seed,
        "embedding": embedding,
        "audience": audience,
        "examples": read_examples(examples, listed(allow), call_options.get("dry_run", False)),
        "include": listed(include),
        "exclude": listed(exclude),
    }
    if add is None and questions is None:
        defaults = {"count": _DEFAULT_COUNT if count is None else count, "weights": pattern_weights(None)}
        return _write_new(docs, folder, Settings.of_set(defaults, folder, **given), password, overwrite, call_options)
    if count is not None or overwrite:
        raise InputError("--count and --overwrite make a new set. To grow one, leave them out, and use --add N.")
    if add is not None and add < 1:
        raise InputError(f"--add is {add}. Ask for at least one question.")
    warnings: list[str] = []
    messages = None if questions is None else read_log(questions, map, warnings)
    if messages is None and not is_set(folder):
        raise InputError(f"{folder} holds no test set to add to. Make one with --count in place of --add.")
    check_outputs(set_output(folder))
    with hold_folder(None if call_options.get("dry_run") else folder), model_calls(**call_options) as calls:
        stored = read_set_for_update(folder) if is_set(folder) else None
        settings = Settings.of_set(stored.manifest if stored else {}, folder, **given)
        grower = Grower(folder, stored, docs, password, settings, calls, warnings)
        return grower.generate(add or 0) if messages is None else grower.take_log(messages, add, listed(allow))


def _write_new(
    docs: Docs, folder: Path, settings: Settings, password: str | None, overwrite: bool, call_options: CallOptions
) -> Synthesis:
    dry_run, shares = call_options.get("dry_run", False), settings.shares(settings.count)
    check_outputs(set_output(folder))
    with hold_folder(None if dry_run else folder):
        with model_calls(**call_options) as calls:
            corpus = settings.read(docs, password, calls)
            inputs = digest([settings.model_dump(), [[each.doc_id, each.text] for each in corpus.documents]])
            if is_set(folder) and not overwrite and not dry_run:
                _check_resumable(folder, inputs)
            folder_notes(folder)  # a README that can't be kept stops the command before any call
            stored = _replaced_set(folder)
            own = _teams_rows(stored, corpus.documents)
            pool, warnings = settings.pool(corpus.documents, calls)
            existing = [*own, *read_dropped(folder)]
            rounds = Rounds(settings.writer(pool), load_judge(settings.judge, calls), shares, existing=existing)
            interruption: BaseException | None = None
            try:
                while rounds.run_round() and not dry_run:
                    calls.report(VERIFIED_QUESTIONS, len(rounds.questions), settings.count)
            except (RagtrialError, KeyboardInterrupt) as error:
                interruption = error

        taken, counts = {question.id for question in own}, pattern_counts(rounds.quotas)
        questions = [*(question for question in rounds.questions if question.id not in taken), *own]
        covered = coverage(questions, [document.doc_id for document in corpus.documents])
        carried = _carried_settings(stored, questions)
        variants = follow_originals(stored, QuestionSet(questions, corpus.documents, carried), [], [])
        questions += variants.kept
        if variants.removed and not dry_run:
            lost = counted(len(variants.removed), "variant")
            warnings.append(f"Removed {lost} of replaced questions. Run `ragtrial vary` to write new ones.")
        result = Synthesis(folder, questions, counts, covered, [*corpus.problems, *warnings], calls.budget.usage)
        # Save the set, unless it is empty and would replace an existing one or the job was interrupted.
        if not dry_run and (rounds.questions or not (interruption or is_set(folder))):
            manifest = {"ragtrial": version("ragtrial"), "complete": result.complete, "inputs": inputs}
            manifest |= {**settings.model_dump(), "documents": len(corpus.documents)}
            manifest |= {"patterns": counts, "usage": result.usage.model_dump(), **carried}
            save_set(folder, QuestionSet(questions, corpus.documents, manifest), rounds.rejected)
        elif not dry_run and not interruption:
            causes = "; ".join(f"{name}: {each['shortfall']}" for name, each in counts.items())
            raise Stopped(f"No question passed the checks, so {folder} is left as it was. {causes}.")
    if interruption:
        raise interruption
    return result


def _replaced_set(folder: Path) -> QuestionSet:
    try:
        return read_set(folder)
    except InputError:  # there is no set, or a damaged one
        return QuestionSet([], [], {})


def _teams_rows(stored: QuestionSet, documents: Sequence[Document]) -> list[Question]:
    """Return the replaced set's edited and added rows, and the originals of its edited variants.

    No model could write these again.
    """
    reworded = {variant.variant_of for variant in stored.variants if variant.origin == "edited"}
    if not (own := [each for each in stored.originals if each.origin in ("edited", "added") or each.id in reworded]):
        return []
    diff = CorpusDiff(stored.documents, documents)
    return triage_questions([track_evidence(question, diff) for question in own], [], diff).kept


def _carried_settings(stored: QuestionSet, questions: Sequence[Question]) -> dict[str, Any]:
    """Return the parts of the replaced set's manifest that its remaining rows need."""
    ids = {question.id for question in questions}
    ids |= {variant.id for variant in stored.variants if variant.variant_of in ids}
    carried = {
        key: {name: value for name, value in stored.manifest.get(key, {}).items() if name in ids}
        for key in (TIMES_ASKED, REPLACED_CELLS)
    }
    return {key: value for key, value in (carried | {OUTSIDERS: stored.manifest.get(OUTSIDERS)}).items() if value}


def _check_resumable(folder: Path, inputs: str) -> None:
    """Raise InputError unless the folder holds an unfinished, unedited set that was made from the same inputs.

    Resuming replays the cached calls, so it would be wrong in any other case.
    """
    manifest = read_manifest(folder)
    if manifest.get("complete", True) or "inputs" not in manifest:
        raise InputError(
            f"{folder} already holds a finished test set. Give another folder, or --overwrite; "
            "or bring it up to date with `ragtrial refresh`."
        )
    if manifest["inputs"] != inputs:
        raise InputError(
            f"{folder} holds an unfinished set, made from other documents or settings. "
            "Repeat that command to resume it, or give another folder, or --overwrite."
        )
