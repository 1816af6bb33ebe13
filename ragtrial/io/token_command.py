"""Bearer tokens that a command supplies and refreshes."""

import subprocess
import threading

from ragtrial.errors import InputError
from ragtrial.secrets import looks_random, mask_message, remember

_TIMEOUT = 60


class CommandToken:
    """Runs the user's `token_command` when a token is needed, and keeps the token until it is refused."""

    def __init__(self, command: str | list[str]) -> None:
        self._command = command
        self._token: str | None = None
        self._lock = threading.Lock()

    def get(self) -> str:
        with self._lock:
            self._token = self._token or self._run()
            return self._token

    def expire(self, token: str) -> None:
        """Forget a token that was refused, unless another thread has already replaced it."""
        with self._lock:
            if self._token == token:
                self._token = None

    def _run(self) -> str:
        try:
            done = subprocess.run(
                self._command,
                shell=isinstance(self._command, str),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"token_command gave no token within {_TIMEOUT} s. It must not wait for input.") from None
        except OSError as error:
            raise InputError(f"token_command could not start: {error.strerror}. Check it in ragtrial.toml.") from error
        if done.returncode:
            said = mask_message(done.stderr, filter(looks_random, done.stdout.split())).strip()[-300:]
            raise InputError(f"token_command exited with status {done.returncode}: {said}")
        token = done.stdout.strip().removeprefix("Bearer ")
        if len(token.split()) != 1 or not token.isascii():
            raise InputError("token_command must print the token and nothing else.")
        remember(token)
        return token
