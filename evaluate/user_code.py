"""Loading the user's own Python objects by name."""

import importlib
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError


def import_object(spec: str) -> Any:
    """Import the object that `python:module:name` names.

    The module may be on the path, in the working folder, or given as a path to a .py file.
    """
    module, _, name = spec.removeprefix("python:").rpartition(":")
    if not module or not name:
        raise InputError(f"'{spec}' is incomplete. Write python:module:function, such as python:my_app:answer.")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        loaded = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Can't import '{module}' for {spec}: {type(error).__name__}: {error}. "
            "Run from the folder that holds it, in an environment that has what it imports."
        ) from error
    try:
        return reduce(getattr, name.split("."), loaded)
    except AttributeError as error:
        raise InputError(f"'{module}' has no '{name}'. Check the name in {spec}.") from error
