"""MiniCheck's and LettuceDetect's forms, on tiny checkpoints of their architectures."""

import pytest

pytest.importorskip("torch")

import torch
import transformers
from tiny_models import byte_tokenizer, saved, tiny

from ragtrial.errors import InputError
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.checkers import Pair, support

pytestmark = pytest.mark.slow

PAIRS = [Pair("Locks cost four euros.", "Locks are cheap."), Pair("We open at nine on weekdays.", "We never open.")]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setenv("RAGTRIAL_PRECISION", "float32")


def encoded(*texts):
    return byte_tokenizer()(*texts, return_tensors="pt")


def probabilities(folder):
    return [each.probability for each in support(folder, PAIRS, Calls(), "Checking")]


@pytest.mark.parametrize("family", ["roberta", "deberta-v2"])
def test_a_minicheck_classifier_reads_one_string_and_its_second_label_is_supported(family):
    model = tiny("AutoModelForSequenceClassification", family)
    expected = [model(**encoded(f"{each.document}</s>{each.claim}")).logits.softmax(-1)[0, 1].item() for each in PAIRS]
    folder = saved("MiniCheck-tiny", model)
    assert probabilities(folder) == pytest.approx(expected, abs=1e-4)
    assert isinstance(support(folder, [Pair("long " * 200, "Short.")], Calls(), "Checking")[0], Failure)


def test_minichecks_t5_is_read_from_two_tokens_of_its_first_step():
    torch.manual_seed(0)
    config = transformers.T5Config(vocab_size=259, d_model=32, d_kv=8, d_ff=64, num_layers=1, num_heads=4)
    model = transformers.T5ForConditionalGeneration(config).eval()
    inputs = [encoded(f"predict: {each.document}</s>{each.claim}")["input_ids"] for each in PAIRS]
    logits = [model(ids, decoder_input_ids=torch.zeros(1, 1, dtype=torch.long)).logits[0, 0] for ids in inputs]
    expected = [each[[3, 209]].softmax(-1)[1].item() for each in logits]
    assert probabilities(saved("MiniCheck-Flan-T5-tiny", model)) == pytest.approx(expected, abs=1e-4)


def token_classifier(**settings):
    return tiny("AutoModelForTokenClassification", "modernbert", cls_token_id=1, sep_token_id=2, **settings)


def test_lettucedetect_reads_the_whole_row_in_its_own_frame_unless_it_is_too_long():
    def expected(passages, answer, claim):
        frame = (
            "Briefly answer the following question:\nWhen?\nBear in mind that your response should be strictly based "
            f"on the following {passages}\nIn case the passages do not contain the necessary information to answer "
            'the question, please reply with: "Unable to answer based on given passages."\noutput:'
        )
        inputs = encoded(frame, answer)
        at = answer.index(claim)
        tokens = [inputs.char_to_token(place, sequence_index=1) for place in range(at, at + len(claim))]
        return 1 - model(**inputs).logits.softmax(-1)[0, tokens, 1].max().item()

    model, answer = token_classifier(), "At nine. Or ten."
    pairs = [Pair("Nine.", "Or ten.", "When?", ("Nine.", other), answer) for other in ("Daily.", "long " * 2000)]
    assert [
        each.probability for each in support(saved("lettucedect-tiny", model), pairs, Calls(), "")
    ] == pytest.approx(
        [
            expected("2 passages:\npassage 1: Nine.\npassage 2: Daily.", answer, "Or ten."),
            expected("1 passages:\npassage 1: Nine.", "Or ten.", "Or ten."),
        ],
        abs=1e-4,
    )


def test_a_token_classifier_marks_whole_words_of_the_claim_only():
    model = token_classifier(initializer_range=0.02)
    lesson = encoded("Question: passage 1: Locks cost 9 or four euros, not 99 pounds. We open at nine.")["input_ids"]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(40):  # It learns to mark the digit 9.
        ids = torch.cat([lesson, torch.randint(3, 259, lesson.shape)], 1)[:, torch.randperm(2 * lesson.shape[1])]
        optimizer.zero_grad()
        model(ids, labels=(ids == byte_tokenizer().convert_tokens_to_ids("9")).long()).loss.backward()
        optimizer.step()
    pairs = [Pair("Locks cost 9 euros.", "Locks cost four euros."), Pair("We open.", "Locks cost $19.50, not four.")]
    clean, marked = support(saved("lettucedect-tiny", model), pairs, Calls(), "Checking")
    assert (clean.probability > 0.5, clean.unsupported_words) == (True, ())
    assert (marked.probability < 0.5, marked.unsupported_words) == (True, ("$19.50",))


def test_an_untrained_model_is_refused_whatever_its_name():
    folder = saved("MiniCheck-tiny", tiny("AutoModelForSequenceClassification", "roberta", initializer_range=0.02))
    with pytest.raises(InputError, match="head may be untrained"):
        load_judge(f"local:{folder}", Calls())
