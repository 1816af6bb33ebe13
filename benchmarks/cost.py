"""Calls, tokens and time, counted at the rule-based server. It says nothing of accuracy.

    python benchmarks/cost.py WORKLOAD [--only evaluate faults synth corpus patterns]

WORKLOAD holds rows100.jsonl and docs/. Commands run in processes of their own, with default settings, and the server
waits 200 ms before each reply. A token is four characters of the messages.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from statistics import median

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.synth.settings import pattern_weights

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from model_faults import injecting, share_of_prompts
from model_replies import prompt_tokens
from model_server import ModelServer

CORE = "faithfulness,answer_relevancy,context_precision,context_recall,context_relevancy"
LATENCY = 0.2
PRICES = {"input_price": 1, "output_price": 4}


@dataclass
class Used:
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cpu_seconds: float
    out: Path
    printed: str


class Bench:
    def __init__(self, workload: Path, scratch: Path, server: ModelServer) -> None:
        self.rows, self.docs = workload / "rows100.jsonl", workload / "docs"
        self.scratch, self.server = scratch, server
        self._folders = (scratch / str(number) for number in count())

    def new_folder(self) -> Path:
        return next(self._folders)

    def run(self, *arguments: object, cache: Path | None = None, kill_at: int | None = None) -> Used:
        """One command, with an empty cache unless one is given."""
        out, server = self.new_folder(), self.server
        flags = ["--out", out, "--cache", cache or self.new_folder(), "--json"]
        command = [sys.executable, "-c", "from ragtrial.cli.main import main; main()", *map(str, [*arguments, *flags])]
        server.requests.clear()
        server.billed.clear()
        started, cpu = time.perf_counter(), _cpu_of_children()
        with subprocess.Popen(command, cwd=self.scratch, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            while kill_at and process.poll() is None:
                time.sleep(0.005)
                if len(server.requests) >= kill_at:
                    process.kill()
            printed, complaints = process.communicate()
        seconds = time.perf_counter() - started
        if process.returncode not in (0, 3) and not kill_at:
            sys.exit(complaints.decode())
        whole = [request for request in server.requests if request.body]  # a kill may cut one short
        tokens = sum(map(prompt_tokens, whole)), sum(usage["completion_tokens"] for usage in server.billed)
        return Used(len(whole), *tokens, seconds, _cpu_of_children() - cpu, out, printed.decode())

    def evaluate(self, *flags: str, rows: Path | None = None, **options: object) -> Used:
        return self.run("evaluate", rows or self.rows, "--metrics", CORE, "--judge", "openai:rules", *flags, **options)

    def synth(self, docs: Path, questions: int, *flags: str) -> Used:
        return self.run("synth", docs, "--count", questions, "--model", "openai:rules", *flags)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def show(what: str, measured: str, target: str = "") -> None:
    print(f"| {what} | {measured} | {target} |", flush=True)


def show_estimate(command: str, dry: Used, real: Used) -> None:
    usage = json.loads(dry.printed)["usage"]
    errors = [usage[name] / getattr(real, name) - 1 for name in ("calls", "input_tokens", "output_tokens")]
    estimate = sum(price * usage[name.replace("price", "tokens")] for name, price in PRICES.items())
    cost = sum(price * getattr(real, name.replace("price", "tokens")) for name, price in PRICES.items())
    figures = "; ".join(f"{error:+.0%}" for error in [*errors, estimate / cost - 1])
    show(f"`{command} --dry-run`, error in calls; tokens in; tokens out; cost at 1:4", figures, "25%")


def measure_evaluate(bench: Bench) -> None:
    lines, cache = bench.rows.read_text(encoding="utf-8").splitlines(keepends=True), bench.new_folder()
    dry = bench.evaluate("--dry-run")  # also compiles the source, as an installation would have
    runs = [bench.evaluate(cache=cache), bench.evaluate(), bench.evaluate()]
    used, rows = runs[0], len(lines)
    each = f"{used.calls / rows:g}; {used.input_tokens / rows:,.0f}; {used.output_tokens / rows:,.0f}"
    show("five core metrics: calls; prompt tokens; output tokens a row", each)
    seconds, cpu = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
    show(f"{rows} rows, whole process, median of 3", f"{seconds:.1f} s ({cpu:.1f} s of CPU)", "5 s")
    show_estimate("evaluate", dry, used)

    first = json.loads(lines[0])
    edited = bench.scratch / "edited.jsonl"
    edited.write_text("".join([json.dumps(first | {"output": f"Well, {first['output']}"}), "\n", *lines[1:]]), "utf-8")
    show("calls repeated after a one-word edit", f"{bench.evaluate(rows=edited, cache=cache).calls} of {used.calls}")

    cache = bench.new_folder()
    killed = bench.evaluate(cache=cache, kill_at=used.calls // 2)
    repeated = killed.calls + bench.evaluate(cache=cache).calls - used.calls
    show(
        "calls repeated after kill -9",
        f"{repeated} of {used.calls}",
        "those in flight: at most 32",
    )


def measure_faults(bench: Bench) -> None:
    clean = (bench.evaluate().out / "rows.jsonl").read_bytes()
    for fault, share in {"rate_limit": 0.1, "truncated_json": 0.05, "too_few_verdicts": 0.05}.items():
        bench.server.override = injecting(fault, share_of_prompts(share), times=1)
        used = bench.evaluate()
        verdict = "the same scores" if (used.out / "rows.jsonl").read_bytes() == clean else "OTHER SCORES"
        show(f"{share:.0%} of first replies are {fault}", f"{verdict}, in {used.calls} calls and {used.seconds:.1f} s")
    bench.server.override = None


def written(used: Used) -> int:
    manifest = json.loads((used.out / "manifest.json").read_text(encoding="utf-8"))
    return sum(pattern["written"] for pattern in manifest["patterns"].values())


def measure_synth(bench: Bench) -> None:
    questions = written(used := bench.synth(bench.docs, 50))
    each = (
        f"{used.calls / questions:.2f}; {used.input_tokens / questions:,.0f} ({questions} of 50, {used.seconds:.0f} s)"
    )
    show("a delivered, verified question: calls; prompt tokens", each, "4; 4,000")
    show_estimate("synth", bench.synth(bench.docs, 50, "--dry-run"), used)


def measure_corpus(bench: Bench) -> None:
    """Each document is copied a hundred times, about another product and with other figures."""
    originals, large = sorted(bench.docs.iterdir()), bench.new_folder()
    large.mkdir()
    syllables = [consonant + vowel for consonant in "bdkmr" for vowel in "ao"]
    for path, (shift, ending) in product(originals, enumerate(product(syllables, repeat=2))):
        text = path.read_text(encoding="utf-8")
        name = re.search(r"\w+", text)[0]
        text = re.sub(r"\d+", lambda found, shift=shift: str(int(found[0]) + shift), text)
        (large / f"{shift}-{path.name}").write_text(text.replace(name, name + "".join(ending)), encoding="utf-8")
    for docs, size in ((bench.docs, len(originals)), (large, 100 * len(originals))):
        used = bench.synth(docs, 10)
        measured = f"{used.calls} calls for {written(used)}, in {used.seconds:.0f} s"
        show(f"10 questions from {size:,} documents", measured, "no more calls" if docs == large else "")


def measure_patterns(bench: Bench) -> None:
    """The stand-in rejects little. With a real model, divide by the share of candidates that it gets through."""
    server = bench.server
    server.latency = 0
    for pattern in pattern_weights(None):
        server.requests.clear()
        options = {"count": 10, "patterns": pattern, "model": "openai:rules", "cache": bench.new_folder()}
        counts = ragtrial.synthesize(sample_folder(), bench.new_folder(), **options).patterns[pattern]
        calls, tokens = (
            used / counts["attempts"] for used in (len(server.requests), sum(map(prompt_tokens, server.requests)))
        )
        measured = f"{calls:.1f}; {tokens:,.0f} ({counts['written']} of {counts['attempts']} kept)"
        show(f"{pattern}, on the sample corpus: calls; prompt tokens a candidate", measured)
    server.latency = LATENCY


PARTS: dict[str, Callable[[Bench], None]] = {
    "evaluate": measure_evaluate,
    "faults": measure_faults,
    "synth": measure_synth,
    "corpus": measure_corpus,
    "patterns": measure_patterns,
}

if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    with ModelServer(latency=LATENCY) as running, tempfile.TemporaryDirectory() as folder:
        os.environ["OPENAI_BASE_URL"] = f"{running.url}/v1"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print("| | Measured | Target |\n|---|---|---|")
        for part in given.only:
            PARTS[part](Bench(given.workload.resolve(), Path(tempfile.mkdtemp(dir=folder)), running))
