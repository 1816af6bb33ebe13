"""A real scheduler and two worker processes give what one machine gives."""

import os
import signal
import socket
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from dask_cluster import DaskCluster
from tiny_models import saved, tiny

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.detectors.classifier import bad_probabilities
from ragtrial.errors import Stopped
from ragtrial.models.chat import Request
from ragtrial.models.cluster import Cluster
from ragtrial.models.local.embeddings import embed
from ragtrial.models.local.weights import Weights, find_weights
from ragtrial.models.options import model_calls
from ragtrial.models.specs import load_chat_model
from ragtrial.prompts.template import PlainText, Prompt

pytestmark = pytest.mark.slow

SHORT = Prompt("answer", PlainText, local_tokens=6)
TEXTS = [f"Depot {number} opens at {'eight ' * (number % 9)}." for number in range(300)]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    """With 8 or 16 bits, rounding depends on what a worker read before, and a random model's tokens are near ties."""
    monkeypatch.setenv("RAGTRIAL_PRECISION", "float32")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    kinds = {
        "writer": tiny("AutoModelForCausalLM", "llama"),
        "embedder": tiny("AutoModel", "bert"),
        "checker": tiny("AutoModelForSequenceClassification", "bert", id2label={0: "safe", 1: "toxic"}),
    }
    return {name: saved(tmp_path_factory.mktemp(name), model) for name, model in kinds.items()}


def write(models, calls):
    requests = [Request(SHORT, [{"role": "user", "content": text}], n % 2) for n, text in enumerate(TEXTS[:70])]
    return load_chat_model(f"local:{models['writer']}", calls).ask(requests, "Writing")


def write_judge_and_embed(models, **options):
    with model_calls(**options) as calls:
        vectors = embed(TEXTS, calls, models["embedder"])
        return write(models, calls), bad_probabilities(TEXTS, models["checker"], calls), vectors.tolist()


def test_workers_write_judge_and_embed_as_one_machine_does_and_load_each_model_once(dask, models):
    def loads():
        from ragtrial.models.local.weights import _loaded

        return _loaded.cache_info()

    dask.workers(2)
    spread = write_judge_and_embed(models, scheduler=dask.address, cache="spread")
    assert spread == write_judge_and_embed(models, cache="alone")
    assert all(len(set(map(str, results))) > 20 for results in spread)  # so a mix-up of places would show
    for used in dask.client.run(loads).values():
        assert 1 <= used.misses <= len(models)
    before = dask.client.run(loads)
    assert sum(used.hits for used in before.values()) > len(models)
    assert write_judge_and_embed(models, scheduler=dask.address, cache="spread") == spread
    assert dask.client.run(loads) == before  # the client's cache had it all


def test_a_run_has_the_same_rows_on_a_cluster(dask, models):
    dask.workers(2)
    rows = [{"input": text, "reference": "eight", "contexts": [text]} for text in TEXTS[:3]]
    options = {"target": f"local:{models['writer']}", "metrics": "conciseness"}
    spread, alone = ragtrial.score(rows, scheduler=dask.address, **options), ragtrial.score(rows, **options)
    assert list(spread.rows) == list(alone.rows)
    assert len({row.output for row in spread.rows}) == 3


def test_documents_are_parsed_on_the_workers(dask, cli):
    def has_parsed():
        from ragtrial.corpus.sandbox import _idle

        return not _idle.empty()

    dask.workers(2)
    spread = cli("corpus", sample_folder(), "--out", "spread.jsonl", "--cache", "one", "--scheduler", dask.address)
    alone = cli("corpus", sample_folder(), "--out", "alone.jsonl", "--cache", "other")
    assert (spread.status, alone.status) == (0, 0)
    assert Path("spread.jsonl").read_bytes() == Path("alone.jsonl").read_bytes()
    assert any(dask.client.run(has_parsed).values())


def test_a_worker_that_lacks_the_models_folder_says_so(dask):
    dask.workers(2)
    weights = find_weights("AutoModel", saved("mine", tiny("AutoModel", "bert")))
    Path("mine").rename("gone")
    with closing(Cluster(dask.address)) as cluster, pytest.raises(ragtrial.InputError, match="mine is missing"):
        list(cluster.map(Weights.load, [weights]))


def test_a_worker_killed_in_mid_run_changes_nothing(dask, models):
    address, victim = dask.workers(2).popitem()
    held = []

    def kill_after_the_first_result(step, done, total):
        if 0 < done < total and not held:
            held.append(dask.client.processing()[address])
            victim.kill()

    victim.send_signal(signal.SIGSTOP)  # so that it is sure to die with batches in hand
    with model_calls(scheduler=dask.address, cache="spread", progress=kill_after_the_first_result) as calls:
        spread = write(models, calls)
    with model_calls(cache="alone") as calls:
        assert spread == write(models, calls)
    assert held[0]
    assert (victim.wait(), len(dask.client.nthreads())) == (-signal.SIGKILL, 1)


def test_items_are_read_as_workers_come_free_and_an_error_keeps_finished_work(dask):
    def work(number):
        if number == 6:
            raise ModuleNotFoundError("No module named 'torch'")
        return -number

    dask.workers(2)
    numbers, finished = count(), {}
    with closing(Cluster(dask.address)) as cluster, pytest.raises(ragtrial.InputError, match="not set up like this"):
        finished.update(cluster.map(work, numbers))
    assert finished.items() >= {(number, -number) for number in range(6)}
    assert next(numbers) < 100


def test_only_the_item_that_ends_its_workers_is_blamed(dask):
    def work(item):
        return os._exit(1) if item == "fatal" else item.upper()

    dask.workers(3)
    # Dask would spend four workers on it before it gave up.
    dask.client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    with closing(Cluster(dask.address)) as cluster:
        results = dict(cluster.map(work, ["a", "fatal", "b", "c", "d"], if_fatal=lambda item: None))
    assert results == {0: "A", 1: None, 2: "B", 3: "C", 4: "D"}


def test_a_scheduler_without_workers_or_one_that_dies_stops_the_job(tmp_path):
    with DaskCluster(tmp_path) as own, closing(Cluster(own.address, patience=1)) as cluster:
        with pytest.raises(Stopped, match="no free worker for 1 s"):
            list(cluster.map(abs, [1]))
        own.workers(1)
        results = cluster.map(time.sleep, [0, 60])
        next(results)
        own.scheduler.kill()
        with pytest.raises(Stopped, match="Lost the Dask scheduler"):
            list(results)


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("tcp://127.0.0.1:{port}", "Timed out"),
        ("tls://127.0.0.1:{port}", "no certificates"),
        ("http://127.0.0.1:{port}", "a host and a port"),
        ("127.0.0.1", "a host and a port"),
        ("", "a host and a port"),
    ],
)
def test_an_address_with_no_scheduler_is_refused(address, reason):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ragtrial.InputError, match=f"Can't reach a Dask scheduler.*{reason}"):
            Cluster(address.format(port=silent.getsockname()[1]), patience=0.3)
