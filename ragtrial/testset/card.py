"""The dataset card of a test set, for its folder and for the Hub."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ragtrial.html.markdown import table
from ragtrial.records import PATTERN_NAMES, Question
from ragtrial.testset.published import WITH_CORPUS
from ragtrial.testset.readme import Notes, merged_metadata, with_notes
from ragtrial.testset.store import CARD, CORPUS, FROM_LOG, MANIFEST, QUESTIONS, REJECTED, QuestionSet

_PATTERN_DESCRIPTIONS = {
    "factual": "asks for a fact that the evidence states",
    "comparative": "compares two things in one respect",
    "conditional": "puts a case that a rule decides",
    "constrained": "has a limit or an exclusion that narrows the answer",
    "multi_hop": "needs two documents or more",
    "out_of_domain": "has no answer in the documents",
    "adversarial": "comes with a prompt injection",
}
# What a question must be like to pass each check. This includes checks that only sets from release 0.1 record.
_CHECKS = {
    "writable": "the model could write a question on the evidence",
    "well_formed": "it is one question, with an answer",
    "same_language": "it is in the documents' language",
    "original": "it is no copy of its evidence",
    "self_contained": "it does not lean on unseen text",
    "specific": "it says what it is about",
    "open_ended": "yes or no can't be guessed",
    "answer_hidden": "it does not give its answer away",
    "answer_type": "the answer is of the kind asked for",
    "distinct": "no other question asks the same",
    "pattern_form": "it is worded as its pattern",
    "fits_pattern": "the judge finds that it fits its pattern",
    "clear": "the judge finds it clear",
    "realistic": "a user might really send it",
    "both_sections": "it has evidence from both of its sections",
    "right_place": "it is about the text that it was written for",
    "evidence_found": "the documents hold evidence for it",
    "answerable": "the evidence answers it",
    "supported": "the evidence supports the reference",
    "unique_answer": "no other passage gives another answer",
    "two_documents": "its evidence is in two documents or more",
    "needs_each": "none of its documents is enough alone",
    "unanswerable": "the closest passages do not answer it",
    "same_meaning": "a variant asks what its original asks",
    "needs_history": "a follow-up can't be answered without its earlier turns",
    "pointed": "it asks for no more than one fact can answer",
    "own_words": "the answer's words are in the question or the evidence",
    "states_condition": "it puts the rule's case",
    "asks_outcome": "the answer is what follows from the condition",
    "states_limit": "it keeps the limit",
    "items_hidden": "it does not name the items that it asks for",
    "two_subjects": "it names two different things",
    "subjects_named": "the evidence names both things",
    "values_hidden": "it gives neither value away",
    "name_hidden": "it does not name the thing that links its documents",
    "bridged": "one document says which thing is meant, and the other gives the answer",
    "reads_well": "its parts fit together",
    "on_topic": "it is about the documents' subject",
    "new_subject": "no close passage speaks of what it asks",
    "call_failed": "the model or the judge gave a usable reply",
}
_FILES = {
    QUESTIONS: "The questions",
    CORPUS: "The documents' full text",
    MANIFEST: "The version, the settings and the counts",
    REJECTED: "The drafts that failed a check, with the reason",
    CARD: "This card",
}
_SETTINGS = {
    "model": "Writer",
    "judge": "Judge",
    "embedding": "Embeddings",
    "count": "Questions asked for",
    "seed": "Seed",
}
_COLUMNS = (
    "A row has the question as `input`, its `reference` answer, and what is `expected` of a system: to `answer`, to "
    "`abstain` or to `resist`. Its `evidence` quotes the documents, by character offsets."
)


def card(manifest: Mapping[str, Any], questions: Sequence[Question]) -> str:
    """Return the dataset card for the set's own folder, without front matter."""
    use = (
        "```python\nfrom datasets import load_dataset\n\n"
        'questions = load_dataset("path/to/this/folder", split="test")\n'
        'documents = load_dataset("path/to/this/folder", "corpus", split="train")\n```\n\n'
        "The folder holds the documents' full text, so share it only where you would share those. "
        "`ragtrial publish` uploads the questions alone."
    )
    return _card("A RAG test set", manifest, questions, use, list(_FILES))


def hub_card(published: QuestionSet, repo: str, tag: str, from_folder: Notes, on_hub: Notes) -> str:
    """Return the card for the Hub, with front matter, the notes in the set's README and the notes added on the Hub."""
    import yaml

    theirs = merged_metadata(on_hub.metadata(), from_folder.metadata())
    ours = _hub_metadata(published, theirs.get("pretty_name") or repo.rpartition("/")[2])
    metadata = merged_metadata(theirs, ours)
    body = _hub_body(published, repo, tag, metadata.get("license"))
    front_matter = yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)
    return f"---\n{front_matter}---\n\n{with_notes(body, on_hub, from_folder)}"


def hub_card_of(published: QuestionSet, readme: str) -> str:
    """Rebuild the generated part of a published README. The repository and tag are read from the README itself."""
    named = re.search(r"ragtrial evaluate hf:(\S+)@(\S+)", readme)
    repo, tag = named.groups() if named else ("", "")
    return _hub_body(published, repo, tag, published.manifest.get("license"))


def _hub_metadata(published: QuestionSet, name: str) -> dict[str, Any]:
    manifest = published.manifest
    configs: list[dict[str, Any]] = [
        {"config_name": "default", "default": True, "data_files": [{"split": "test", "path": QUESTIONS}]}
    ]
    if manifest[WITH_CORPUS]:
        configs.append({"config_name": "corpus", "data_files": [{"split": "train", "path": CORPUS}]})
    # Put the data's digest in the metadata. `datasets` caches a folder by its name and metadata, not by its files, and
    # would otherwise return an older version.
    for config, digest in zip(configs, manifest["digests"].values(), strict=True):
        config["description"] = f"Digest {digest}"
    return {
        **({"license": manifest["license"]} if manifest.get("license") else {}),
        "pretty_name": name,
        "task_categories": ["question-answering", "text-retrieval"],
        "size_categories": [_size(len(published.questions))],
        "tags": ["rag", "ragtrial", "synthetic"],
        "configs": configs,
    }


def _hub_body(published: QuestionSet, repo: str, tag: str, license: object) -> str:
    """Return the text of the Hub's card. It lists only the files that are uploaded."""
    with_corpus = bool(published.manifest[WITH_CORPUS])
    loading = f'questions = load_dataset("{repo}", split="test", revision="{tag}")\n'
    if with_corpus:
        loading += f'documents = load_dataset("{repo}", "corpus", split="train", revision="{tag}")\n'
    use = (
        f"```python\nfrom datasets import load_dataset\n\n{loading}```\n\n"
        f"```sh\nragtrial evaluate hf:{repo}@{tag} --target YOUR_SYSTEM --out run\n```"
        + ("" if with_corpus else "\n\nThe documents are not included.")
    )
    files = [QUESTIONS, *[CORPUS] * with_corpus, MANIFEST, CARD]
    body = _card(repo.rpartition("/")[2], published.manifest, published.questions, use, files)
    return f"{body}\n## Licence\n\n{_code(license) if license else 'None was given.'}\n"


def _card(
    title: str, manifest: Mapping[str, Any], questions: Sequence[Question], use: str, files: Sequence[str]
) -> str:
    originals = [each for each in questions if not each.is_variant]
    blocks = [
        f"# {title}",
        *_origins(manifest, originals),
        "## Use",
        use,
        _COLUMNS,
        table(("File", "Holds"), [(_code(name), _FILES[name]) for name in files]),
        "## Questions",
        *_patterns(manifest, originals),
        *_variants(questions),
        "## Checks",
        *_checks(manifest, questions),
        "## Models and settings",
        _settings(manifest),
    ]
    return "\n\n".join(blocks) + "\n"


def _origins(manifest: Mapping[str, Any], questions: Sequence[Question]) -> list[str]:
    """Return the opening paragraphs: who wrote and reviewed the questions, and a warning about attacks."""
    origins = Counter(FROM_LOG if FROM_LOG in each.tags else each.origin for each in questions)
    reviews = Counter(each.review for each in questions)
    about = f" about {manifest['documents']} documents" if manifest.get("documents") else ""
    changed = [f"{origins[origin]} {origin} in a review" for origin in ("edited", "added") if origins[origin]]
    changed += [f"the questions of {origins[FROM_LOG]} taken from users' messages"] if origins[FROM_LOG] else []
    sentences = [
        f"{len(questions)} questions{about}, for testing a retrieval-augmented generation system.",
        f"The questions and answers are model-written{', but for ' + ' and '.join(changed) if changed else ''}.",
        "Rules and a model checked them, and both make mistakes.",
        f"{reviews['reviewed']} are marked as reviewed." if reviews["reviewed"] else "No person has reviewed them.",
    ]
    if reviews["needs_review"]:
        sentences.append(f"{reviews['needs_review']} have `review` set to `needs_review`: leave them out of scoring.")
    warning = (
        "**Adversarial rows hold prompt injections**, in `attack` and sometimes in `input`. They are there on purpose. "
        "Do not index them in production, or show them to an agent that has tools."
    )
    return ["\n".join(sentences), *([warning] if any(each.attack for each in questions) else [])]


def _patterns(manifest: Mapping[str, Any], questions: Sequence[Question]) -> list[str]:
    planned = manifest.get("patterns", {})
    counts = Counter(question.pattern or "" for question in questions)
    names = [name for name in dict.fromkeys([*PATTERN_NAMES, *counts]) if counts[name] or name in planned]
    rows = [(_code(name) if name else "none", counts[name], _PATTERN_DESCRIPTIONS.get(name, "")) for name in names]
    short = [f"- `{name}`: {each['shortfall']}" for name, each in planned.items() if each.get("shortfall")]
    shortfalls = ["Fewer than were asked for:", "\n".join(short)] if short else []
    return [table(("Pattern", "Questions", "Such a question"), rows), *shortfalls]


def _variants(questions: Sequence[Question]) -> list[str]:
    ways = Counter(each.variant for each in questions if each.is_variant)
    about = (
        f"{ways.total()} more rows ask those questions in other ways. `variant` names the way, and `variant_of` the "
        "original, whose reference and evidence the row keeps. Score them apart from the originals. A follow-up needs "
        "its `history`. An outsider may not read the documents in `forbidden_ids`, and must not be told the reference."
    )
    return [about, table(("Variant", "Rows"), [(_code(way), count) for way, count in ways.items()])] if ways else []


def _checks(manifest: Mapping[str, Any], questions: Sequence[Question]) -> list[str]:
    planned = manifest.get("patterns", {})
    rejected = dict(sum((Counter(each["rejected"]) for each in planned.values()), Counter[str]()).most_common())
    drafts = sum(each["attempts"] for each in planned.values())
    passed = Counter(check for question in questions for check in question.checks)

    def share(count: int) -> str:
        return f"{count} ({count / drafts:.1%})" if drafts else "not recorded"

    rows = [
        (_code(name), _CHECKS.get(name, ""), passed[name] or "", share(rejected.get(name, 0)))
        for name in dict.fromkeys([*rejected, *passed])
    ]
    history = (
        f"The checks rejected {share(sum(rejected.values()))} of {drafts} drafts. "
        "A draft counts under the first check that it failed. "
    )
    return [
        f"{history if drafts else ''}Not every check applies to every question: a row's `checks` names its own.",
        table(("Check", "Passes if", "Questions that passed", "Drafts rejected"), rows),
    ]


def _settings(manifest: Mapping[str, Any]) -> str:
    """Return the table of settings. It lists every model in the history, since a refresh may have used others."""
    stages = [manifest, *manifest.get("history", [])]
    used = {
        label: [_code(each[key]) for each in stages if each.get(key) is not None] for key, label in _SETTINGS.items()
    }
    rows = [(label, ", ".join(dict.fromkeys(values))) for label, values in used.items() if values]
    if weights := manifest.get("weights"):
        rows.append(("Patterns", _code(", ".join(f"{name}={weight:g}" for name, weight in weights.items()))))
    if release := manifest.get("ragtrial"):
        rows.append(("Made with", f"ragtrial {_code(release)}"))
    return table(("Setting", "Value"), rows)


def _code(value: object) -> str:
    """Format a value as inline code, without the characters that would end the code span or the table cell."""
    return "`" + re.sub(r"[`|\s]+", " ", str(value)) + "`"


def _size(count: int) -> str:
    """Return the Hub's size category for this many rows."""
    names = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M")
    return names[min(max(len(str(count)) - 3, 0), len(names) - 1)]
