"""Building the files to upload. They are built from an allowlist of fields, never copied from the set's folder."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ragtrial.io.files import digest
from ragtrial.secrets import mask_urls
from ragtrial.testset.card import hub_card
from ragtrial.testset.portable_paths import MODELS, model_name, renaming_warnings, without_local_paths
from ragtrial.testset.published import WITH_CORPUS
from ragtrial.testset.readme import Notes
from ragtrial.testset.schema import corpus_parquet, digested, questions_parquet
from ragtrial.testset.store import CARD, CORPUS, MANIFEST, QUESTIONS, QuestionSet

# The manifest keys that are uploaded. The audience, examples, globs, usage and any future key stay private.
_PUBLIC = ("format", "version", "ragtrial", "complete", "documents", "count", "weights", "seed")
_COUNTS = ("wanted", "written", "attempts", "rejected")


@dataclass(frozen=True)
class Package:
    files: dict[str, bytes]
    records: dict[str, Any]  # all the text in the files, for scanning, keyed by a label for messages
    notes: list[str]
    published: QuestionSet  # what the files hold


def pack(
    question_set: QuestionSet, repo: str, tag: str, with_corpus: bool, license: str | None, own: Notes | None = None
) -> Package:
    """Build the files for one upload. `own` holds the notes from the set's README."""
    own = own or Notes()
    cleaned, renamed = without_local_paths(question_set)
    questions = cleaned.questions
    documents = [
        each.model_copy(update={"url": each.url and mask_urls(each.url)}) for each in cleaned.documents if with_corpus
    ]
    asked = {f"question {each.id}": digested(each) for each in questions}
    read = {f"document {each.doc_id}": each.model_dump() for each in documents}
    settings = _public_settings(question_set.manifest) | {"license": license, WITH_CORPUS: with_corpus}
    digests = {"questions": digest(list(asked.values()))} | ({"corpus": digest(list(read.values()))} if read else {})
    manifest = settings | {"digests": digests}

    files = {QUESTIONS: questions_parquet(questions)} | ({CORPUS: corpus_parquet(documents)} if with_corpus else {})
    files[MANIFEST] = (json.dumps(manifest, indent=2) + "\n").encode()
    published = QuestionSet(questions, documents, manifest)
    files[CARD] = hub_card(published, repo, tag, own, Notes()).encode()
    notes = [] if with_corpus else _quoted_share_note(cleaned)
    if own.text:
        notes.append(f"Your notes in {CARD} go up in the card.")
    readme = {"notes": own.text, "front matter": str(own.metadata() or "")}
    return Package(
        files, asked | read | {MANIFEST: settings, CARD: readme}, notes + renaming_warnings(renamed), published
    )


def _public_settings(manifest: Mapping[str, Any]) -> dict[str, Any]:
    patterns = {name: {key: each[key] for key in _COUNTS} for name, each in manifest.get("patterns", {}).items()}
    history = [
        {key: value for key, value in entry.items() if key == "by" or isinstance(value, int)} | _models(entry)
        for entry in manifest["history"]
    ]
    public = {key: manifest[key] for key in _PUBLIC if key in manifest}
    return public | _models(manifest) | {"patterns": patterns, "history": history}


def _models(settings: Mapping[str, Any]) -> dict[str, str]:
    return {key: model_name(settings[key]) for key in MODELS if settings.get(key)}


def _quoted_share_note(question_set: QuestionSet) -> list[str]:
    """Say how much of the documents the evidence quotes, since quotes are uploaded even without the corpus."""
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for question in question_set.questions:
        for span in (*question.evidence, *question.alternatives):
            spans[span.doc_id].append((span.start, span.end))
    sizes = {each.doc_id: len(each.text.strip()) for each in question_set.documents}
    if not (total := sum(sizes.values())):
        return []
    quoted = {name: min(_covered(found), sizes[name]) for name, found in spans.items()}
    note = f"The documents stay here, but the evidence quotes {sum(quoted.values()) / total:.1%} of their text"
    whole = [name for name, count in quoted.items() if count >= 0.9 * sizes[name]]
    return [note + (f", and all or nearly all of {len(whole)} of them, such as {whole[0]}." if whole else ".")]


def _covered(spans: Sequence[tuple[int, int]]) -> int:
    """Count the characters that at least one span covers."""
    count = reached = 0
    for start, end in sorted(spans):
        count += max(0, end - max(start, reached))
        reached = max(reached, end)
    return count
