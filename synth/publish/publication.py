"""The `publish` function: checking a set for leaks, then uploading it to the Hugging Face Hub."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any

from ragtrial.call_options import Progress
from ragtrial.config.section import listed
from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.models.calls import Calls
from ragtrial.secrets import mask_urls
from ragtrial.testset import hub
from ragtrial.testset.card import hub_card
from ragtrial.testset.portable_paths import without_local_paths
from ragtrial.testset.published import read_published
from ragtrial.testset.readme import Notes
from ragtrial.testset.save import folder_notes
from ragtrial.testset.store import CARD, QuestionSet

from .package import pack
from .scan import describe, scan
from .upload import upload


@dataclass(frozen=True)
class Publication:
    repo: str
    tag: str
    public: bool
    questions: int
    files: dict[str, int]  # their sizes in bytes
    card: str
    notes: list[str]
    url: str | None = None  # None after a dry run, as is the commit
    commit: str | None = None

    @property
    def source(self) -> str:
        """The `hf:` name to pass to `score` or `export`."""
        return f"{hub.PREFIX}{self.repo}@{self.tag}"


def publish(
    test_set: str | PathLike[str],
    repo: str,
    *,
    public: bool = False,
    with_corpus: bool = False,
    license: str | None = None,
    tag: str | None = None,
    allow: str | Sequence[str] = (),
    scan_names: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Publication:
    """Upload the set in one commit, and tag it with its version.

    Args:
        test_set: The set's folder.
        repo: The dataset's name on the Hub, as `org/name`.
        public: Make the dataset public. It is then scanned for personal data as well as secrets.
        with_corpus: Also upload the documents' full text.
        license: The Hub's id of the licence, such as `cc-by-4.0`.
        tag: The Git tag. The default is `v` and the set's version.
        allow: Values, glob patterns or kinds that the scan should let through.
        scan_names: Also scan for people's names, with a local model. It needs `public`.
        dry_run: Build and scan the files, but send nothing. It needs no token.
        progress: A function that is called as the scan advances.
    """
    repo, license, folder = hub.repository(repo), license and license.strip().lower(), user_path(fspath(test_set))
    if license and not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", license):
        raise InputError(f"--license is '{license}'. Give the Hub's id for it, such as mit, cc-by-4.0 or other.")
    if tag is not None and (not re.fullmatch(r"\w+(?:[.-]\w+)*", tag, re.ASCII) or tag == "main"):
        raise InputError(f"--tag is '{tag}'. Use letters, digits, dots and hyphens, as in v2-corpus; not main.")
    if scan_names and not public:
        raise InputError(
            "Only a public upload is scanned for personal data. Leave out --scan-names, or try --public --dry-run."
        )
    found = read_published(folder)
    if not found.questions:
        raise InputError(f"{folder} holds no question. Make a set with `ragtrial synth`.")
    if with_corpus and not found.documents:
        raise InputError(f"{folder} has no documents. Leave out --with-corpus.")
    version = found.manifest["version"]
    tag = tag or f"v{version}"
    own = folder_notes(folder)
    package = pack(found, repo, tag, with_corpus, license, own)
    notes = list(package.notes)
    records = package.records | (_signed_addresses(found) if public and with_corpus else {})
    _refuse_leaks(records, listed(allow), public, scan_names, progress)
    if public:
        notes += [] if scan_names else ["People's names were not looked for; --scan-names does that."]
        notes += (
            [] if license or own.metadata().get("license") else ["The card states no licence; --license gives one."]
        )
    sizes = {name: len(data) for name, data in package.files.items()}
    result = Publication(repo, tag, public, len(found.questions), sizes, package.files[CARD].decode(), notes)
    if dry_run:
        return result

    def card_with(on_hub: Notes) -> str:
        return hub_card(package.published, repo, tag, own, on_hub)

    done = upload(package.files, card_with, repo, tag, f"Version {version}: {len(found.questions)} questions", public)
    return replace(result, card=done.card, url=done.url, commit=done.commit, notes=notes + done.notes)


def _signed_addresses(question_set: QuestionSet) -> dict[str, Any]:
    """Return the signed URLs, for the scan. Signatures are never uploaded, but they show that a document is private."""
    documents = without_local_paths(question_set)[0].documents
    return {
        f"the source of {each.doc_id}": {"url": each.url}
        for each in documents
        if each.url and mask_urls(each.url) != each.url
    }


def _refuse_leaks(
    records: Mapping[str, Any], allow: Sequence[str], public: bool, names: bool, progress: Progress | None
) -> None:
    if leaks := scan(records, allow, Calls(cache=None, progress=progress), personal=public, names=names):
        raise InputError(
            f"Nothing was uploaded. These look like personal data or secrets:{describe(leaks)}\n"
            "Remove them with `ragtrial review`, or from the documents and then `ragtrial refresh`. To publish them, "
            "give --allow with a value, a pattern such as '*@example.com', a kind such as phone, or '*' for all."
        )
