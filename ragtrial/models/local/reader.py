"""Answering a question from a text, with a model that was trained to say when the text has no answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched

READER = "google/flan-t5-large"
_NO_ANSWER = "unanswerable"
_LONGEST_ANSWER = 32  # tokens
_HOPELESS = 0.6  # with "no answer" this likely, none is written


@dataclass(frozen=True)
class Answer:
    text: str  # the likeliest answer; empty where there is hardly one
    declined: float  # the probability of "no answer"


def answers_to(prompts: Sequence[str], calls: Calls, step: str) -> list[Answer | Failure]:
    """Each prompt must offer the reply "unanswerable"."""
    found = run_batched(calls, "AutoModelForSeq2SeqLM", READER, "answer-or-decline", list(prompts), _answers, step)
    return [each if isinstance(each, Failure) else Answer(*each) for each in found]


def _answers(tokenizer: Any, network: Any, batch: list[str]) -> list[list[Any]]:
    from transformers.modeling_outputs import BaseModelOutput

    inputs = tokenizer(batch, padding=True, return_tensors="pt").to(network.device)
    mask, states = inputs["attention_mask"], network.get_encoder()(**inputs).last_hidden_state
    # Two tokens, as the first alone also begins "unpaid".
    first, second = tokenizer.encode(_NO_ANSWER)[:2]
    begun = mask.new_tensor([[network.config.decoder_start_token_id, first]] * len(batch))
    logits = network(attention_mask=mask, encoder_outputs=(states,), decoder_input_ids=begun, use_cache=False).logits
    chances = logits.float().softmax(-1)
    declined = chances[:, 0, first] * chances[:, 1, second]
    texts, hopeful = [""] * len(batch), (declined < _HOPELESS).nonzero()[:, 0]

    def without_declining(written: Any, scores: Any) -> Any:
        if written.shape[1] == 1:
            scores[:, first] += (1 - chances[hopeful, 1, second]).clamp(min=1e-9).log()
        return scores

    if len(hopeful):
        written = network.generate(
            attention_mask=mask[hopeful],
            encoder_outputs=BaseModelOutput(last_hidden_state=states[hopeful]),
            logits_processor=[without_declining],
            max_new_tokens=_LONGEST_ANSWER,
            do_sample=False,
        )
        for row, text in zip(hopeful.tolist(), tokenizer.batch_decode(written, skip_special_tokens=True), strict=True):
            texts[row] = text.strip()
    return [list(pair) for pair in zip(texts, declined.tolist(), strict=True)]
