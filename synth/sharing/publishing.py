"""Putting a version of a set on the Hugging Face Hub."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath

from ragtrial.errors import InputError
from ragtrial.files import user_path
from ragtrial.models.calls import Calls, Progress
from ragtrial.synth.sharing.packing import Package, pack
from ragtrial.synth.sharing.scanning import describe, scan
from ragtrial.synth.sharing.uploading import upload
from ragtrial.tables import hub
from ragtrial.tables.published import read_published
from ragtrial.tables.sets import CARD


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
        """What `score` and `export` take."""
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
    """Upload the set in one commit, and tag it with its version. A dry run needs no token, and sends nothing."""
    repo, license, folder = hub.repository(repo), license and license.strip().lower(), user_path(fspath(test_set))
    if license and not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", license):
        raise InputError(f"--license is '{license}'. Give the Hub's id for it, such as mit, cc-by-4.0 or other.")
    if tag is not None and (not re.fullmatch(r"\w+(?:[.-]\w+)*", tag, re.ASCII) or tag == "main"):
        raise InputError(f"--tag is '{tag}'. Use letters, digits, dots and hyphens, as in v2-corpus; not main.")
    if scan_names and not public:
        raise InputError("Only a public upload is scanned. Leave out --scan-names, or try --public --dry-run.")
    found = read_published(folder)
    if not found.questions:
        raise InputError(f"{folder} holds no question. Make a set with `ragtrial synth`.")
    if with_corpus and not found.documents:
        raise InputError(f"{folder} has no documents. Leave out --with-corpus.")
    version = found.manifest["version"]
    tag = tag or f"v{version}"
    package = pack(found, repo, tag, with_corpus, license)
    notes = list(package.notes)
    if public:
        _refuse_leaks(package, [allow] if isinstance(allow, str) else allow, scan_names, progress)
        notes += [] if scan_names else ["People's names were not looked for; --scan-names does that."]
        notes += [] if license else ["The card states no licence; --license gives one."]
    sizes = {name: len(data) for name, data in package.files.items()}
    result = Publication(repo, tag, public, len(found.questions), sizes, package.files[CARD].decode(), notes)
    if dry_run:
        return result
    done = upload(package.files, repo, tag, f"Version {version}: {len(found.questions)} questions", public)
    return replace(result, url=done.url, commit=done.commit, notes=notes + done.notes)


def _refuse_leaks(package: Package, allow: Sequence[str], names: bool, progress: Progress | None) -> None:
    if leaks := scan(package.records, allow, names, Calls(cache=None, progress=progress)):
        raise InputError(
            f"Nothing was uploaded. These look like personal data or secrets:{describe(leaks)}\n"
            "Remove them with `ragtrial review`, or from the documents and then `ragtrial refresh`. To publish them, "
            "give --allow with a value, a pattern such as '*@example.com', a kind such as phone, or '*' for all."
        )
