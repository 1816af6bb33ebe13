"""Printing and progress. Results go to standard output, and everything else to standard error."""

import json
import os
import re
import shlex
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from ragtrial.call_options import VERIFIED_QUESTIONS

if TYPE_CHECKING:
    from ragtrial.models.budget import Usage

GATE_FAILED, BAD_INPUT, INCOMPLETE, CRASHED = 1, 2, 3, 70
COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "plain": None}
_MAX_WIDTH = 110
_LOG_EVERY = 15  # seconds, where there is no terminal to draw a bar on


def say(text: str = "", *, err: bool = False, colour: str | None = None, bold: bool = False) -> None:
    """Print, with control characters shown as escapes. Colour is used only on a terminal, and not under NO_COLOR."""
    from ragtrial.text.display import printable

    line = printable(text)
    if (colour or bold) and not os.environ.get("NO_COLOR"):
        line = typer.style(line, fg=colour, bold=bold or None)
    try:
        typer.echo(line, err=err)
    except OSError as error:
        from ragtrial.errors import InputError

        setattr(sys, "stderr" if err else "stdout", None)
        if not (err or isinstance(error, BrokenPipeError)):  # after `| head`, the exit status is still the run's
            raise InputError(
                f"Can't write to standard output: {error.strerror}. Make room, or send it elsewhere."
            ) from error


def say_line(text: str, *, colour: str | None = None) -> None:
    """Print exactly one line, so that a line break in a user's text can't imitate a line of output."""
    from ragtrial.secrets import mask_urls

    say(mask_urls(text).replace("\n", "\\n"), colour=colour)


def say_wrapped(text: str, first: str = "", rest: str = "", *, colour: str | None = None, bold: bool = False) -> None:
    """Print a paragraph wrapped to the terminal. `first` and `rest` are the prefixes of its lines."""
    width = min(_MAX_WIDTH, max(40, shutil.get_terminal_size((_MAX_WIDTH, 0)).columns - 1))
    wrapper = textwrap.TextWrapper(width, first, rest, break_long_words=False, break_on_hyphens=False)
    say(wrapper.fill(text), colour=colour, bold=bold)


def say_json(value: Any) -> None:
    """Print JSON in ASCII, which is safe in any terminal and encoding."""
    from ragtrial.secrets import mask_urls

    say(mask_urls(json.dumps(value, allow_nan=False, default=str, indent=2)))


def say_next(*commands: str) -> None:
    """Print the commands that the user may want to run next."""
    for index, command in enumerate(commands):
        # cmd.exe has no # comments, and would pass one on as arguments.
        typed, *remarks = command.split("    # ") if sys.platform == "win32" else [command]
        say_line(f"{'  or:' if index else 'Next:'} {typed}")
        for remark in remarks:
            say_line(f"      ({remark})")


def quoted(path: object) -> str:
    """A path as it must be typed in a command. On Windows, cmd.exe and PowerShell both take double quotes."""
    text = str(path)
    if sys.platform != "win32":
        return shlex.quote(text)
    if re.fullmatch(r"[\w./:\\=+-]+", text):
        return text
    # Backslashes before a quote are doubled, or they would escape it.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    return f'"{escaped}"'


def glob_flags(include: list[str] | None, exclude: list[str] | None) -> list[str]:
    """The --include and --exclude flags for a suggested command.

    On Windows each glob is joined to its flag with =, or typer would expand it even in quotes.
    """
    given = [(flag, glob) for flag, globs in (("--include", include), ("--exclude", exclude)) for glob in globs or []]
    return [quoted(f"{flag}={glob}") if sys.platform == "win32" else f"{flag} {quoted(glob)}" for flag, glob in given]


def judge_flags(*specs: str | None) -> str:
    """The --judge flags for a suggested command, which would otherwise use the local judge."""
    return "".join(f" --judge {quoted(spec)}" for spec in specs if spec and specs != ("local",))


def warn(text: str) -> None:
    from ragtrial.secrets import mask_message

    say(mask_message(text), err=True)


def say_usage(usage: "Usage", dry_run: bool = False) -> None:
    cost = "cost unknown (set prices in ragtrial.toml)" if usage.cost is None else f"cost {usage.cost:.4f}"
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    if dry_run:
        say(f"Dry run: nothing was called or written. About {usage.calls} endpoint calls ({tokens}); {cost}.")
    elif usage.calls or usage.cached:
        say(f"{usage.calls} endpoint calls ({tokens}) and {usage.cached} from the cache; {cost}.")
        for line in usage.served_by():
            say(line)


class _Progress:
    """Shows progress as a bar on a terminal, and as an occasional log line elsewhere."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bar: Any = None
        self._logged = time.monotonic()

    def __call__(self, step: str, done: int, total: int) -> None:
        with self._lock:
            if step == VERIFIED_QUESTIONS:
                self.close()
                warn(f"{done} of {total} questions verified")
            elif sys.stderr and sys.stderr.isatty():
                self._draw(step, done, total)
            elif time.monotonic() - self._logged > _LOG_EVERY:
                self._logged = time.monotonic()
                warn(f"{step}: {done}/{total}")

    def _draw(self, step: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if self._bar is None or (self._bar.desc, self._bar.total) != (step, total) or done < self._bar.n:
            self.close()
            tqdm.monitor_interval = 0  # no monitor thread, which would outlive the bar
            self._bar = tqdm(desc=step, total=total, leave=False, miniters=1)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def progress() -> Iterator[_Progress]:
    display = _Progress()
    try:
        yield display
    finally:
        display.close()
