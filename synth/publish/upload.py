"""Uploading files to the Hub as one tagged commit."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, RagtrialError, Stopped
from ragtrial.testset import hub
from ragtrial.testset.readme import Notes, read_notes
from ragtrial.testset.save import written_card
from ragtrial.testset.store import CARD, CORPUS, MANIFEST, QUESTIONS

_IN_A_NEW_REPOSITORY = {".gitattributes", CARD}
_TIMEOUT = 30  # seconds for the first reply; the client would wait for ever


@dataclass(frozen=True)
class Uploaded:
    url: str
    commit: str
    card: str
    notes: list[str]


def upload(
    files: Mapping[str, bytes], card_with: Callable[[Notes], str], repo: str, tag: str, message: str, public: bool
) -> Uploaded:
    """Commit and tag the files. This is safe to repeat: it finishes an interrupted upload, and skips a finished one.

    `card_with` builds the card from the notes that people added on the Hub.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, get_token

    if not get_token():
        raise InputError("Publishing needs a Hugging Face token that may write. Set HF_TOKEN, or run `hf auth login`.")
    api = hub.hub_client()
    url = f"{api.endpoint}/datasets/{repo}"
    with hub.quiet_hub():
        with _explained_errors(repo, "Nothing was committed"):
            if (head := _revision(api, repo, None)) is None:
                api.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
                head = api.dataset_info(repo)  # it may have existed after all, and then `private` was ignored
            present = {file.rfilename for file in head.siblings or ()}
            _check_repository(repo, head.private, public, present)
            if tagged := _revision(api, repo, tag):
                _check_same(tagged, files, repo, tag)
                return Uploaded(
                    url,
                    tagged.sha,
                    files[CARD].decode(),
                    [f"{tag} was there already, so nothing was uploaded, nor any new notes."],
                )
            card = card_with(_notes_on_hub(api, repo, head.sha, present))
            files = {**files, CARD: card.encode()}
            stale = [CORPUS] if CORPUS in present and CORPUS not in files else []
            commit = api.create_commit(
                repo,
                [*(CommitOperationAdd(name, data) for name, data in files.items()), *map(CommitOperationDelete, stale)],
                commit_message=message,
                repo_type="dataset",
                parent_commit=head.sha,
            ).oid
        with _explained_errors(repo, f"The files are committed, but the tag {tag} is missing"):
            api.create_tag(repo, tag=tag, revision=commit, repo_type="dataset")
    kept = "An earlier version went up with its documents. They are not in this one, but stay in the history."
    return Uploaded(url, commit, card, [kept] if stale else [])


def _notes_on_hub(api: Any, repo: str, commit: str, present: set[str]) -> Notes:
    if CARD not in present:
        return Notes()
    readme = Path(api.hf_hub_download(repo, CARD, repo_type="dataset", revision=commit)).read_bytes()

    def written() -> str:
        return written_card(hub.download(f"{hub.PREFIX}{repo}@{commit}").folder, readme) if MANIFEST in present else ""

    return read_notes(readme, written, copied=False)


def _revision(api: Any, repo: str, name: str | None) -> Any:
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    try:
        return api.dataset_info(repo, revision=name, files_metadata=bool(name), timeout=_TIMEOUT)
    except (RepositoryNotFoundError, RevisionNotFoundError):
        return None


def _check_repository(repo: str, is_private: bool | None, public: bool, present: set[str]) -> None:
    if not is_private and not public:
        raise InputError(
            f"{repo} already exists and is public, so nothing was uploaded. "
            "Give --public to publish there, or make it private on the Hub, or choose another name."
        )
    if is_private and public:
        raise InputError(
            f"{repo} already exists and is private, so nothing was uploaded. Opening it would expose its history, "
            "which is not scanned. Leave out --public, or make it public on the Hub, or choose another name."
        )
    if not present >= {MANIFEST, QUESTIONS} and any(
        name not in _IN_A_NEW_REPOSITORY and not name.upper().startswith("LICEN") for name in present
    ):
        raise InputError(f"{repo} holds another dataset, whose card would be replaced. Choose a new or empty one.")


def _check_same(tagged: Any, files: Mapping[str, bytes], repo: str, tag: str) -> None:
    """Refuse a tag that exists with other content. The manifest holds the data's digests, so only it is compared."""
    ours = hashlib.sha1(b"blob %d\0%s" % (len(files[MANIFEST]), files[MANIFEST]), usedforsecurity=False).hexdigest()
    if not any((file.rfilename, file.blob_id) == (MANIFEST, ours) for file in tagged.siblings or ()):
        raise InputError(
            f"{repo} already has {tag}, with other questions, documents or licence. Runs may be pinned to it, "
            "so it is never moved. Give another name with --tag."
        )


@contextmanager
def _explained_errors(repo: str, state: str) -> Iterator[None]:
    """Turn any upload failure into an error that says what happened and what to do."""
    try:
        yield
    except RagtrialError:
        raise
    except Exception as error:  # the Hub, the network and the client each raise their own kinds
        status = hub.status_of(error)
        if status == 401:
            raise InputError(f"The Hub does not accept the token (HTTP 401). {state}. Renew HF_TOKEN.") from error
        if status in (403, 404):
            raise InputError(
                f"The Hub refused to write to {repo} (HTTP {status}: {hub.reason_of(error)}). {state}. "
                f"Check the name, and that the token may write to {repo.partition('/')[0]}."
            ) from error
        if status == 400 and isinstance(error, ValueError) and "metadata" in str(error):
            complaint = " ".join(str(error).split())[:300]
            raise InputError(f"The Hub refused the card: {complaint}. {state}. Check --license.") from error
        raise Stopped(f"The upload to {repo} broke off: {hub.reason_of(error)}. {state}. Run it again.") from error
