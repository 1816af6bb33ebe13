"""Finding a run's set again. The run holds no absolute path, so this machine's cache folder keeps it."""

from contextlib import suppress
from pathlib import Path

from ragtrial.evaluate.runs import Run
from ragtrial.files import digest, user_path
from ragtrial.models.cache import default_folder
from ragtrial.paths import ELIDED, short_path
from ragtrial.records import Row
from ragtrial.tables.sets import is_set


def note_origin(dataset: str, first_row: Row) -> None:
    if short_path(dataset) != dataset and is_set(Path(dataset)):
        with suppress(OSError):  # without the note, the set is still found in the working folder or beside the run
            note = _note(short_path(dataset), first_row)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(dataset, encoding="utf-8")


def possible_origins(run: Run) -> list[Path]:
    """The folders that may be the run's set, the likeliest first."""
    dataset = run.summary.setup.options.dataset
    name = user_path(dataset.removeprefix(ELIDED))
    places = [name, *([run.path.parent / name] if run.path else [])]
    with suppress(OSError):
        places.insert(0, Path(_note(dataset, run.rows[0]).read_text(encoding="utf-8")))
    return [place for place in dict.fromkeys(places) if is_set(place)]


def _note(dataset: str, first_row: Row) -> Path:
    return user_path(default_folder()) / "sets" / digest([dataset, first_row.id])
