"""The `vary` function, which adds variants to a set as its next version."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.section import listed
from ragtrial.errors import InputError
from ragtrial.io.files import digest, user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import check_outputs
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls
from ragtrial.models.options import model_calls
from ragtrial.models.specs import load_chat_model
from ragtrial.records import Question
from ragtrial.tables.column_map import Pairs, as_flags
from ragtrial.tables.columns import field_of
from ragtrial.testset.save import read_set_for_update
from ragtrial.testset.store import QuestionSet, read_dropped, set_output
from ragtrial.text.display import counted
from ragtrial.text.words import words

from ..changes.updates import Change, Update, call_failure, save_update
from ..changes.variants import OUTSIDERS, Outsider, variant_id, variant_row
from ..evidence.languages import ENGLISH, language_of
from ..settings import Settings
from .checks import Draft, passed_checks
from .typos import with_typos
from .ways import Way, read_ways
from .writer import write_variants

_LOCAL_LANGUAGES = ("de", "en", "es", "fr", "it", "pt")  # those that the default local model was trained on


@takes_call_options
def vary(
    test_set: str | Path,
    ways: str | Sequence[str],
    *,
    restricted: str | Sequence[str] | None = None,
    values: Pairs = None,
    count: int | None = None,
    seed: int = 0,
    model: str | None = None,
    judge: str | None = None,
    **call_options: Unpack[CallOptions],
) -> Update:
    """Add rows that ask the set's questions in other ways. Each keeps its original's reference and evidence.

    A variant that the set already has, or that a review dropped, is not written again.

    Args:
        test_set: The set's folder.
        ways: Some of typos, keywords, reworded, follow_up, language:CODE and outsider.
        restricted: For outsider: globs of the documents that the person asking may not read.
        values: For outsider: the columns that tell your system who asks, such as {"role": "guest"}.
        count: Vary only this many questions in each way, drawn at random.
        seed: The same seed draws the same questions, and gives the same typos.
        model: The model that writes. The default is the one that wrote the set.
        judge: The model that checks. The default is the set's judge, or follows `model` if that is given.
    """
    path, wanted = user_path(test_set), read_ways(ways)
    outsider = _outsider(wanted, listed(restricted), values)
    if count is not None and count < 1:
        raise InputError(f"--count is {count}. Ask for at least one question.")
    with hold_folder(None if call_options.get("dry_run") else path), model_calls(**call_options) as calls:
        stored = read_set_for_update(path)
        check_outputs(set_output(path))
        settings = Settings.of_set(stored.manifest, path, model, judge)
        job = _Variants(stored, read_dropped(path), settings, calls, count, seed)
        for way in wanted:
            job.check(way, outsider)
        for way in wanted:
            job.add(way, outsider)
        return job.save(path, wanted, outsider)


def _outsider(ways: Sequence[Way], restricted: list[str] | None, values: Pairs) -> Outsider | None:
    if Way("outsider") not in ways:
        if restricted or values:
            raise InputError("--restricted and --set describe an outsider. Add outsider to --as, or leave them out.")
        return None
    if not restricted:
        raise InputError("An outsider needs the documents that they may not read, as in --restricted 'hr/**'.")
    columns = {}
    for pair in as_flags(values):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(f"--set '{pair}' is no column and value. Write it like --set role=guest.")
        if field_of(name):
            raise InputError(f"--set '{pair}': ragtrial reads '{name}' as its own '{field_of(name)}'. Rename it.")
        columns[name] = value
    return Outsider(restricted=restricted, values=columns)


class _Variants:
    """The variants that one command adds."""

    def __init__(
        self,
        stored: QuestionSet,
        dropped: Sequence[Question],
        settings: Settings,
        calls: Calls,
        count: int | None,
        seed: int,
    ) -> None:
        self._stored, self._settings, self._calls, self._count, self._seed = stored, settings, calls, count, seed
        self._taken = {each.id for each in (*stored.questions, *dropped)}
        self._texts = {each.doc_id: each.text for each in stored.documents}
        self._new: list[Question] = []
        self._warnings: list[str] = []
        self._failures: Counter[str] = Counter()

    def check(self, way: Way, outsider: Outsider | None) -> None:
        """Refuse a way that can give nothing, before any call is made."""
        if way.language:
            if all(self._language(each) == way.language for each in self._stored.originals):
                raise InputError(f"The questions are in '{way.language}' already. Name another language.")
            if "local" in (self._settings.model, self._settings.judge) and way.language not in _LOCAL_LANGUAGES:
                raise InputError(
                    f"The local model knows only {', '.join(_LOCAL_LANGUAGES)}. For {way}, give a multilingual one, "
                    "as in --model openai:<model>."
                )
        if outsider and way.kind == "outsider":
            outsider.check_globs(self._stored.documents)
            if not outsider.rows(self._stored.originals, self._stored.documents):
                raise InputError(
                    "No question is answered by the restricted documents alone. "
                    "Add some with `ragtrial synth --add`, or in a review."
                )

    def add(self, way: Way, outsider: Outsider | None) -> None:
        originals = [each for each in self._stored.originals if way.suits(each)]
        if outsider and way.kind == "outsider":
            rows = outsider.rows(originals, self._stored.documents)
            chosen = self._drawn([each for each in originals if each.id in rows])
            self._new += [rows[each.id] for each in chosen if rows[each.id].id not in self._taken]
            return
        drafts = [
            Draft(each, self._language(each))
            for each in self._drawn(originals)
            if variant_id(each, str(way)) not in self._taken and self._language(each) != way.language
        ]
        if not way.needs_model:
            for draft in drafts:
                draft.input = with_typos(draft.original.input, f"{self._seed} {draft.original.id}", self._words) or ""
                draft.fault = "" if draft.input else "it has no word to mistype"
        elif drafts:
            model = load_chat_model(self._settings.model, self._calls)
            write_variants(drafts, way, model, load_judge(self._settings.judge, self._calls), self._calls)
        checks = passed_checks(way) if way.needs_model else []
        self._new += [variant_row(d.original, str(way), d.input, d.history, checks) for d in drafts if not d.fault]
        self._failures.update(draft.fault for draft in drafts if draft.call_failed)
        if faults := Counter(draft.fault for draft in drafts if draft.fault and not draft.call_failed):
            reasons = "; ".join(f"{reason} ({count})" for reason, count in faults.most_common(3))
            self._warnings.append(f"{way}: {faults.total()} of {len(drafts)} questions got no variant: {reasons}.")

    def save(self, path: Path, ways: Sequence[Way], outsider: Outsider | None) -> Update:
        stored, manifest = self._stored, dict(self._stored.manifest)
        update = Update(path, manifest["version"], stored.questions, usage=self._calls.budget.usage)
        if self._calls.dry_run:
            return update
        if self._failures and not self._new:
            raise call_failure("No variant could be written", next(iter(self._failures)), "--model")
        if outsider:
            manifest[OUTSIDERS] = {**manifest.get(OUTSIDERS, {}), outsider.name: outsider.model_dump()}
        update = replace(
            update,
            questions=[*stored.questions, *self._new],
            changes=[Change.of(each, "varied", _about(each)) for each in self._new],
            warnings=self._warnings,
            shortfalls=[
                f"{counted(count, 'variant')}, because calls failed: {reason.rstrip('.')}. Run it again."
                for reason, count in self._failures.most_common(3)
            ],
        )
        if not self._new and manifest == stored.manifest:
            return update
        used = self._settings.model_dump(include={"model", "judge"}) if any(way.needs_model for way in ways) else {}
        return save_update(update, QuestionSet(update.questions, stored.documents, manifest), "vary", used)

    def _drawn(self, originals: list[Question]) -> list[Question]:
        """Choose `count` of the questions.

        The choice depends only on seed and ids, so each way varies the same ones.
        """
        chosen = set(sorted((each.id for each in originals), key=lambda id: digest([self._seed, id]))[: self._count])
        return [each for each in originals if each.id in chosen]

    def _language(self, question: Question) -> str:
        """Return the language of the question's first document, as the question itself is too short to identify."""
        names = [span.doc_id for span in question.evidence] or list(self._texts)
        return language_of(self._texts[names[0]]) if names else ENGLISH

    @cached_property
    def _words(self) -> set[str]:
        return {word for text in self._texts.values() for word in words(text)}


def _about(variant: Question) -> str:
    earlier = " ".join(turn.content for turn in variant.history if turn.role == "user")
    return f"After: {earlier}" if earlier else ""
