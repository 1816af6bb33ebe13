"""The layout, the packaging and the public surface."""

import ast
import inspect
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest

import ragtrial
from ragtrial.config import load_config

ROOT = Path(__file__).parent.parent
FOLDERS = ("ragtrial", "synth", "evaluate", "prompts", "corpora")


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.fixture(scope="module")
def imports():
    """Every (importer, imported) pair as tuples of installed names, late imports and those for type checking too."""
    pairs = set()
    for folder in FOLDERS:
        for file in set((ROOT / folder).rglob("*.py")) - {ROOT / "ragtrial/__init__.py"}:
            parts = file.relative_to(ROOT).with_suffix("").parts
            module = parts if folder == "ragtrial" else ("ragtrial", *parts)
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    pairs |= {(module, tuple(alias.name.split("."))) for alias in node.names}
                elif isinstance(node, ast.ImportFrom):
                    base = (*module[: -node.level], *(node.module.split(".") if node.module else ()))
                    pairs |= {(module, (*base, alias.name)) for alias in node.names}
    return pairs


@pytest.mark.parametrize(
    ("package", "allowed"),
    [("ragtrial.synth", {"synth", "cli", "exports"}), ("ragtrial.evaluate", {"evaluate", "cli", "exports"})]
    + [(package, {"cli"}) for package in ("ragtrial.cli", "typer", "tqdm")],
)
def test_only_the_commands_import_the_top_layers(imports, package, allowed):
    importers = {importer for importer, imported in imports if f"{'.'.join(imported)}.".startswith(f"{package}.")}
    assert importers
    assert {importer for importer in importers if importer[1] not in allowed} == set()


def test_no_siblings_import_each_other(imports):
    """Between modules and sub-packages with the same parent, at every level, directly or by way of others."""
    modules = {importer for importer, _ in imports}
    graph, examples = defaultdict(set), {}
    for importer, name in imports:
        # `name` is a module, a package, or something defined in one.
        candidates = (name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__"))
        imported = next((each for each in candidates if each in modules), importer)
        if imported != importer:
            depth = next(n for n in range(1, len(importer) + 1) if importer[:n] != imported[:n])
            graph[importer[:depth]].add(imported[:depth])
            examples[imported[:depth], importer[:depth]] = f"{'.'.join(importer)} imports {'.'.join(name)}"
    assert ("ragtrial", "errors") in graph["ragtrial", "io"]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail("An import cycle:\n" + "\n".join(examples[pair] for pair in pairwise(error.args[1])))


def test_help_loads_nothing_heavy():
    code = "import sys\nfrom ragtrial.cli.main import main\ntry: main()\nfinally: print(*sys.modules)"
    loaded = set(python(code, "--help").stdout.split())
    assert "typer" in loaded
    assert not loaded & {"pydantic", "openai", "datasets", "torch", "numpy", "jinja2"}


def test_the_public_names():
    assert ragtrial.__all__ == sorted(ragtrial._MODULES)
    assert [getattr(ragtrial, name).__name__ for name in ragtrial.__all__] == ragtrial.__all__


def test_without_the_extra_the_error_gives_both_ways_forward():
    code = "import sys\nsys.modules['torch'] = None\nfrom ragtrial.cli.main import main\nmain()"
    done = python(code, "demo")
    assert done.returncode == 2
    assert ".[local]" in done.stderr
    assert "openai:<model>" in done.stderr


def test_init_writes_a_valid_file_once(cli):
    assert [cli("init").status, cli("init").status] == [0, 2]
    file = Path("ragtrial.toml")
    assert load_config().evaluations["nightly"].target == "bot"
    lines = [
        line.removeprefix("# ") if " = " in line or line.startswith("# [") else line
        for line in file.read_text().splitlines()
    ]
    file.write_text("\n".join(lines))
    assert load_config().criteria["tone"].judge == ["team"]


@pytest.mark.slow
def test_the_wheel_is_one_whole_package_and_works_outside_the_checkout(tmp_path, server):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "sources"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        "/".join(["ragtrial", *file.relative_to(source).parts]).replace("ragtrial/ragtrial/", "ragtrial/")
        for folder in FOLDERS
        for file in (source / folder).rglob("[!.]*")
        if file.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(tmp_path / "installed")

    code = "import ragtrial.cli.main as cli\nprint(cli.__file__)\ncli.main()"
    done = python(code, "demo", "--model", "openai:rules", PYTHONPATH=str(tmp_path / "installed"))
    assert (done.returncode, str(tmp_path / "installed") in done.stdout) == (0, True)


def test_the_base_install_has_no_torch():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert not any(name.startswith(("torch", "transformers")) for name in project["dependencies"])


@pytest.mark.parametrize("name", ["score", "synthesize", "audit", "calibrate", "refresh", "apply_review"])
def test_functions_list_the_call_options_and_refuse_a_typo(name):
    function = getattr(ragtrial, name)
    parameters = inspect.signature(function).parameters
    assert (parameters["max_calls"].default, parameters["dry_run"].default) == (None, False)
    assert [each for each in parameters if f"\n    {each}: " not in function.__doc__] == []
    with pytest.raises(TypeError, match=rf"{name}\(\) .* 'max_call'. Did you mean 'max_calls'"):
        function("a", "b", max_call=1)


def test_the_list_of_commands_cuts_no_summary(cli):
    assert "..." not in cli("--help").text.partition("Commands:")[2]
