"""Where local models run. The GPUs here are pretended, with the errors that torch raises on real ones."""

import pytest

pytest.importorskip("torch")

import torch
from tiny_models import CHAT, byte_tokenizer, saved, tiny

from ragtrial.errors import InputError, Stopped
from ragtrial.models.calls import Calls
from ragtrial.models.local.decoder import Decoder
from ragtrial.models.local.devices import device, native_precision
from ragtrial.models.local.embeddings import embed

pytestmark = pytest.mark.slow


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.delenv("RAGTRIAL_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


@pytest.mark.parametrize(("chosen", "used"), [("", "cuda:0"), ("cpu", "cpu"), ("cuda", "cuda"), ("cuda:1", "cuda:1")])
def test_the_setting_chooses_the_device(two_gpus, monkeypatch, chosen, used):
    monkeypatch.setenv("RAGTRIAL_DEVICE", chosen)
    assert device() == used


@pytest.mark.parametrize(("chosen", "message"), [("cuda:2", "finds only: cuda:0, cuda:1"), ("gpu", "Choose from")])
def test_a_device_that_is_not_there_is_an_error(two_gpus, monkeypatch, chosen, message):
    monkeypatch.setenv("RAGTRIAL_DEVICE", chosen)
    with pytest.raises(InputError, match=message):
        device()


@pytest.mark.parametrize(("macos", "precision"), [(14, "bfloat16"), (13, "float32")])
def test_a_mac_uses_16_bits_where_it_has_them(monkeypatch, macos, precision):
    monkeypatch.setenv("RAGTRIAL_DEVICE", "mps")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda major, minor: macos >= major)
    assert native_precision() == precision


@pytest.mark.parametrize("step", ["to", "forward"])
@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), Stopped, "GPU ran out of memory.*RAGTRIAL_DEVICE"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), Stopped, "GPU ran out of memory"),
        (RuntimeError("shapes differ"), RuntimeError, "shapes differ"),
    ],
)
def test_a_full_gpu_stops_the_job_with_advice(monkeypatch, step, error, raised, message):
    def fail(*arguments, **options):
        raise error

    model = tiny("AutoModel", "bert")
    folder = saved("model", model)
    monkeypatch.setattr(type(model), step, fail)
    with pytest.raises(raised, match=message):
        embed(["Hello."], Calls(), folder)


def test_a_template_writes_the_same_date_every_day():
    tokenizer = byte_tokenizer("Today: {{ strftime_now('%d %B %Y') }}" + CHAT)
    prompt = Decoder(tokenizer, tiny("AutoModelForCausalLM", "llama")).encode(
        [{"role": "user", "content": "Hi"}], to_answer=True
    )
    assert tokenizer.decode(prompt).startswith("Today: 01 January 2026")
