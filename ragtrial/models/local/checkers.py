"""Trained grounding checkers that the user names, each given its input in the form that it was trained on."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ragtrial.errors import InputError
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched
from ragtrial.models.local.checkpoints import classifier_labels
from ragtrial.models.local.encoders import MAX_TOKENS, label_logits
from ragtrial.models.local.runtime import load_pretrained

ADVICE = (
    "Give --judge local, a MiniCheck or LettuceDetect model, an NLI model such as "
    "local:cross-encoder/nli-deberta-v3-base, or a chat model, such as local:HuggingFaceTB/SmolLM3-3B, "
    "ollama:<model> or openai:<model>."
)
_SUPPORTING = ("entailment", "entailed", "supported", "supports", "consistent", "faithful", "grounded", "factual")
_CONTRADICTING = ("contradiction", "contradicted", "refutes", "refuted")
_T5_VERDICT_TOKENS = [3, 209]  # MiniCheck's Flan-T5 begins its reply with one of these: unsupported, supported
_LONGEST_INPUT = 4096  # tokens
# The frame that LettuceDetect is trained on, which is RAGTruth's (both MIT). It must match to the letter.
_LETTUCE_FRAME = (
    "Briefly answer the following question:\n{question}\n"
    "Bear in mind that your response should be strictly based on the following {count} passages:\n{passages}\n"
    "In case the passages do not contain the necessary information to answer the question, please reply with: "
    '"Unable to answer based on given passages."\noutput:'
)
_LETTUCE_CHARACTERS = 8000  # of a whole row; at two to a token it still fits


@dataclass(frozen=True)
class Pair:
    document: str
    claim: str
    question: str = ""
    # The whole row, for a checker that is trained on whole rows.
    passages: tuple[str, ...] = ()
    answer: str = ""


@dataclass(frozen=True)
class Support:
    probability: float
    contradiction: float | None = None  # None if the checker can't tell false from unmentioned
    unsupported_words: tuple[str, ...] = ()


def support(checker: str, pairs: Sequence[Pair], calls: Calls, step: str) -> list[Support | Failure]:
    """How well each document supports its claim. Raises InputError if `checker` is not a model that we can read."""
    config = load_pretrained("AutoConfig", checker)
    architecture = next(iter(config.architectures or ()), "")
    if architecture.endswith("ForTokenClassification") and config.num_labels == 2:
        requests = [_framed(each) for each in pairs]
        found = run_batched(calls, "AutoModelForTokenClassification", checker, "doubts", requests, _doubts, step)
        return [
            doubts if isinstance(doubts, Failure) else _marked(pair.claim, answer, doubts)
            for pair, (_, answer), doubts in zip(pairs, requests, found, strict=True)
        ]
    requests = [[each.document, each.claim] for each in pairs]
    is_minicheck = "minicheck" in checker.lower()
    if is_minicheck and architecture == "T5ForConditionalGeneration":
        found = run_batched(calls, "AutoModelForSeq2SeqLM", checker, "minicheck", requests, _minicheck, step)
    else:
        labels = [label.lower() for label in classifier_labels(checker, ADVICE)]
        if not (is_minicheck and len(labels) == 2):
            return _by_label(checker, labels, requests, calls, step)
        auto_class = "AutoModelForSequenceClassification"
        found = run_batched(calls, auto_class, checker, "minicheck", requests, _minicheck, step)
    return [each if isinstance(each, Failure) else Support(each) for each in found]


def _by_label(
    checker: str, labels: Collection[str], pairs: Sequence[Sequence[str]], calls: Calls, step: str
) -> list[Support | Failure]:
    """Labels such as 0 and 1 are refused: 1 means supported in some checkers, and hallucinated in others."""
    named = [label for label in labels if label in _SUPPORTING]
    if len(named) != 1 or len(labels) not in (2, 3):
        raise InputError(
            f"'{checker}' can't be used as a grounding checker: its labels ({', '.join(labels)}) don't say which means "
            "supported. If you know which, save a copy whose config.json has 'supported' and 'unsupported' in "
            f"id2label. {ADVICE}"
        )

    def read(logits: dict[str, float]) -> Support:
        powers = {label: math.exp(logit - max(logits.values())) for label, logit in logits.items()}
        shares = {label: power / sum(powers.values()) for label, power in powers.items()}
        return Support(shares[named[0]], next((shares[label] for label in _CONTRADICTING if label in shares), None))

    return [each if isinstance(each, Failure) else read(each) for each in label_logits(pairs, calls, step, checker)]


def _minicheck(tokenizer: Any, network: Any, batch: list[list[str]]) -> list[float | Failure]:
    """MiniCheck reads one string: the document, the end-of-text token, and the claim. Its second label is supported."""
    is_t5 = network.config.is_encoder_decoder
    texts = [("predict: " if is_t5 else "") + tokenizer.eos_token.join(pair) for pair in batch]
    inputs = _encoded(tokenizer, network, texts, limit=_LONGEST_INPUT if is_t5 else MAX_TOKENS)
    if is_t5:
        start = inputs["input_ids"].new_zeros((len(batch), 1))
        logits = network(inputs["input_ids"], inputs["attention_mask"], start).logits[:, 0, _T5_VERDICT_TOKENS]
    else:
        logits = network(**inputs).logits
    shares = logits.float().softmax(-1)[:, 1].tolist()
    return [_too_long(encoding) or share for share, encoding in zip(shares, inputs.encodings, strict=True)]


def _framed(pair: Pair) -> list[str]:
    """The question with all the passages, then the answer. Of a longer row, only the document and the claim."""
    fits = pair.passages and pair.claim in pair.answer
    fits = fits and sum(map(len, (pair.answer, *pair.passages))) <= _LETTUCE_CHARACTERS
    passages, answer = (pair.passages, pair.answer) if fits else ((pair.document,), pair.claim)
    numbered = "\n".join(f"passage {number}: {text}" for number, text in enumerate(passages, 1))
    return [_LETTUCE_FRAME.format(question=pair.question, count=len(passages), passages=numbered), answer]


def _doubts(tokenizer: Any, network: Any, batch: list[list[str]]) -> list[list[tuple[int, int, float]] | Failure]:
    """LettuceDetect labels each token of the second text, and its second label is hallucinated."""
    limit = min(network.config.max_position_embeddings, _LONGEST_INPUT)
    inputs = _encoded(tokenizer, network, *map(list, zip(*batch, strict=True)), limit=limit)
    rows = network(**inputs).logits.float().softmax(-1)[:, :, 1].tolist()
    return [
        _too_long(encoding)
        or [
            (start, end, doubt)
            for text, (start, end), doubt in zip(encoding.sequence_ids, encoding.offsets, row, strict=True)
            if text == 1
        ]
        for encoding, row in zip(inputs.encodings, rows, strict=True)
    ]


def _marked(claim: str, answer: str, doubts: Sequence[tuple[int, int, float]]) -> Support:
    at = answer.index(claim)
    own = {(start - at, end - at): doubt for start, end, doubt in doubts if at < end and start < at + len(claim)}
    marked = _whole_words(claim, [span for span, doubt in own.items() if doubt > 0.5])
    return Support(1 - max(own.values(), default=1), None, tuple(marked))


def _whole_words(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    """The runs of words that the spans touch."""
    runs: list[list[int]] = []
    for word in re.finditer(r"\S+", text):
        if any(start < word.end() and word.start() < end for start, end in spans):
            if runs and text[runs[-1][1] : word.start()].isspace():
                runs[-1][1] = word.end()
            else:
                runs.append(list(word.span()))
    return [text[start:end].rstrip(".,;:") for start, end in runs]


def _encoded(tokenizer: Any, network: Any, *columns: list[str], limit: int) -> Any:
    return tokenizer(*columns, padding=True, truncation=True, max_length=limit, return_tensors="pt").to(network.device)


def _too_long(encoding: Any) -> Failure | None:
    return Failure("the text is too long for the checker") if encoding.overflowing else None
