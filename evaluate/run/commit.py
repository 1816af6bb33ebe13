"""Reads the git commit of the working folder, which a run records."""

import subprocess

from .schema import Commit

_TIMEOUT_SECONDS = 10


def current_commit() -> Commit | None:
    """Return the checked-out commit, or None outside a repository, before its first commit, or without git."""
    if not (head := _git("rev-parse", "--verify", "HEAD")):
        return None
    return Commit(id=head, modified=bool(_git("status", "--porcelain", "--untracked-files=no")))


def _git(*arguments: str) -> str | None:
    try:
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
