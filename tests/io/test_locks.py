import subprocess
import sys
from pathlib import Path

import pytest

import ragtrial
from ragtrial.errors import InputError
from ragtrial.io.atomic_folder import FileGroup
from ragtrial.io.locks import hold_folder

ROWS = [{"input": "Who?", "output": "Ann", "reference": "Ann"}]
BUSY = "Another ragtrial command is working in"
HOLDER = """
from pathlib import Path
from ragtrial.io.locks import hold_folder
with hold_folder(Path("run")):
    print(flush=True)
    input()
"""


def test_a_held_run_is_read_but_not_written_and_a_kill_frees_it():
    ragtrial.score(ROWS, "run", metrics="similarity")
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert len(ragtrial.read_run("run").rows) == 1
        with pytest.raises(InputError, match=BUSY), hold_folder(Path("run")):
            pass
        holder.kill()
    with hold_folder(Path("run")):
        pass
    assert sorted(path.name for path in Path("run").iterdir()) == ["report.html", "rows.jsonl", "summary.json"]


@pytest.mark.parametrize(
    "command",
    [
        lambda: ragtrial.synthesize("docs", "held", model="openai:m"),
        lambda: ragtrial.refresh("held", "docs"),
        lambda: ragtrial.apply_review("held", "review.csv"),
    ],
)
def test_a_second_command_is_refused_before_it_reads_or_calls_anything(command):
    with hold_folder(Path("held")), pytest.raises(InputError, match=BUSY):
        command()


def test_a_command_that_wrote_nothing_leaves_no_folder():
    with hold_folder(Path("new/run")):
        assert Path("new/run").is_dir()
    assert not Path("new").exists()


def test_a_reader_reads_again_when_the_files_are_replaced_under_it():
    group, folder, waiting = FileGroup(("a", "b"), ".replacing"), Path("group"), [b"new", b"old"]

    def write():
        with group.writing(folder):
            group.replace(folder, dict.fromkeys("ab", (waiting.pop(),)))

    def reader():
        first = (folder / "a").read_text()
        if waiting:
            write()
        return first, (folder / "b").read_text()

    write()
    assert group.read(folder, reader) == ("new", "new")
