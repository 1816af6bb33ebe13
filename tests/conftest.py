import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hub_server import hub  # noqa: F401  (a fixture)
from model_server import ModelServer

import ragtrial
from ragtrial.cli.main import main
from ragtrial.corpora import sample_folder
from ragtrial.detectors import pii
from ragtrial.models.local import runtime


def pytest_collection_modifyitems(items):
    """Run the slow tests first, so that no worker is left with a long one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder and cache, and nobody's keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAGTRIAL_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    for provider in ("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.delenv(f"{provider}_API_KEY", raising=False)


@pytest.fixture(autouse=True)
def no_real_model(request, monkeypatch):
    """Fail a quick test that would load a model, since `make test` must download none.

    Skip a slow one that can't download the claim checker's encoders, which not every mirror of the Hub has.
    """
    load = runtime._load

    def load_or_skip(auto_class, name, **options):
        try:
            return load(auto_class, name, **options)
        except OSError:
            if name.startswith("MoritzLaurer/") and not options.get("local_files_only"):
                pytest.skip(f"{name} can't be downloaded here.")
            raise

    def refuse(auto_class, name, **options):
        pytest.fail(f"This test loads {name}. Mark it as slow.")

    monkeypatch.setattr(runtime, "_load", load_or_skip if request.node.get_closest_marker("slow") else refuse)


@pytest.fixture
def name_model(monkeypatch):
    """Replaces the model that finds people's names with one that knows only Orla Venn."""
    monkeypatch.setattr(
        pii, "name_spans", lambda texts, _: [[m.span() for m in re.finditer("Orla Venn", text)] for text in texts]
    )


@pytest.fixture
def server(monkeypatch):
    """Makes `openai:<anything>` the rule-based model."""
    with ModelServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        yield running


@pytest.fixture(scope="session")
def sample_set(tmp_path_factory):
    """35 questions about the sample knowledge base. Tests must not change it."""
    folder = tmp_path_factory.mktemp("sample")
    with ModelServer() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        return ragtrial.synthesize(sample_folder(), folder / "set", model="openai:rules", cache=folder / "cache")


@dataclass
class CommandResult:
    status: int
    text: str  # both streams, with lines joined, as wrapping may break a phrase


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ragtrial", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return CommandResult(exit.value.code or 0, " ".join("".join(capsys.readouterr()).split()))

    return run


@pytest.fixture
def jsonl():
    def write(name, rows):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return write
