from pathlib import Path

from ragtrial.cli.output import say


def command() -> None:
    """Write a short, commented ragtrial.toml."""
    from importlib.resources import files

    from ragtrial.config import FILE_NAME
    from ragtrial.errors import InputError
    from ragtrial.io.files import write_text

    if Path(FILE_NAME).exists():
        raise InputError(f"{FILE_NAME} already exists. Edit it, or move it away first.")
    write_text(Path(FILE_NAME), (files("ragtrial.config") / "starter.toml").read_text(encoding="utf-8"))
    say(f"Wrote {FILE_NAME}. Describe your bot in it, then try: ragtrial evaluate SET --target bot --probe")
