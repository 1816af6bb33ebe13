"""Parsing a TOML file, with hints for common typing mistakes."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, Unreadable
from ragtrial.io.text import TextFile

# Common mistakes, and a hint for each. The faulty line itself is never shown, as it may hold a secret.
_HINTS = {
    r"=\s*\[?\s*[“”„‘’]|^\s*[“”„‘’]": "Use straight quotes.",
    r"[\xa0\u200b\u202f]": "It has a no-break or invisible space: type it again.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true or false in lower case.",
    r'=.*"[^"]*\\[^"]': "Put text with a \\ in 'single quotes'.",
    r"^\s*```": "Remove the code fence.",
    r"=\s*\d+,\d": "Write a decimal with a point, and thousands without a comma.",
    r"=\s*(?!true|false)[A-Za-z$./]": "Put text in quotes.",
}


def read_toml(file: Path) -> dict[str, Any]:
    try:
        source = TextFile.of(file.read_bytes())
        if source.is_guess:  # A wrong guess would silently change a criterion or a refusal.
            raise InputError(f"{file} is not UTF-8. Save it again as UTF-8.")
        return tomllib.loads(text := source.whole())
    except OSError as error:
        raise InputError(f"Can't read {file}: {error.strerror}. `ragtrial init` writes one.") from error
    except Unreadable as error:
        raise InputError(f"{file}: {error}") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, line)), "")
        raise InputError(f"{file} is not valid TOML: {error}. {hint}".strip()) from error
