"""The `ragtrial` command, and its exit statuses. Commands import the library late, so that --help is quick."""

import atexit
import errno
import gc
import os
import signal
import sys
import threading
import traceback
from importlib import import_module
from typing import Annotated

import typer

from ragtrial.cli.help import GroupedHelpCommand
from ragtrial.cli.output import BAD_INPUT, CRASHED, INCOMPLETE, warn

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_CLEANUP_SECONDS = 0.5
_CANT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_ABOUT_SETS = ("init", "demo", "corpus", "synth", "vary", "audit", "review", "refresh", "export", "publish")
_ABOUT_RUNS = ("evaluate", "label", "calibrate", "report", "compare", "history")
for name in (*_ABOUT_SETS, *_ABOUT_RUNS):
    command = import_module(f"ragtrial.cli.commands.{name}").command
    summary = (command.__doc__ or "").partition("\n")[0]  # Left to itself, the list of commands would cut it short.
    app.command(name, cls=GroupedHelpCommand, short_help=summary)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"ragtrial {version('ragtrial')}")
        raise typer.Exit


@app.callback()
def _ragtrial(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Verified test sets from your documents, and honest scores for your RAG system."""


def main() -> None:
    # Collect garbage rarely: scanning the imported modules costs half a second at start, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as exit:
        if exit.code != 130:  # typer's exit status for Ctrl-C
            raise
        owns_process = sys.stderr is sys.__stderr__  # A program that embeds the command must go on.
        if owns_process:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Another Ctrl-C would end in a traceback.
        warn("Interrupted. Finished work is kept: run the same command, without --overwrite, to go on.")
        if owns_process:
            _force_exit_soon(INCOMPLETE)
        sys.exit(INCOMPLETE)
    except Exception as error:
        from ragtrial.errors import InputError, Stopped

        if isinstance(error, InputError | Stopped):
            warn(f"Error: {error}")
            sys.exit(BAD_INPUT if isinstance(error, InputError) else INCOMPLETE)
        if isinstance(error, OSError) and error.errno in _CANT_WRITE:  # in a library, as when it saves a download
            warn(f"Error: Can't write {error.filename or 'a file'}: {error.strerror}. Make room, and run again.")
            sys.stdout = None  # stdout may be what is full, and flushing it at exit would fail again
            sys.exit(BAD_INPUT)
        warn(f"{traceback.format_exc()}ragtrial crashed. This is a bug; please report it with the lines above.")
        sys.exit(CRASHED)


def _force_exit_soon(status: int) -> None:
    """Exit by force after a short delay. Python joins thread pools at exit, and a hung target would block that."""
    sys.stdout.flush()
    deadline = threading.Timer(_CLEANUP_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
