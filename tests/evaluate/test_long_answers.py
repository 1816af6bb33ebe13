"""Faithfulness reads each claim and sentence of a long answer a few times, not once for each pair."""

from ragtrial import text
from ragtrial.evaluate.metrics.answer import faithfulness
from ragtrial.evaluate.report.claim_spans import claim_spans
from ragtrial.judges.protocol import AnswerSentence, Claim, Grounding
from ragtrial.records import Row


def test_the_work_grows_with_the_answers_length(monkeypatch):
    read, words = [], text.words
    monkeypatch.setattr(text, "words", lambda each: read.append(each) or words(each))
    said = [f"Berth {number} costs {number + 1000} euros." for number in range(200)]
    sentences = tuple(AnswerSentence(each, "drift" if at % 2 else "answer") for at, each in enumerate(said))
    claims = tuple(Claim(each, "unsupported" if at < 20 else "supported") for at, each in enumerate(said))
    score = faithfulness.function(Row(id="1", input="How much?"), Grounding(claims, sentences, True, "answers"))
    assert score.reason == "90 of 110 claims are supported"

    answer = " ".join(said)
    spans = claim_spans(answer, [f"The price of {each}" for each in said[:100]], said[100:])
    assert [answer[start:end] for start, end in spans] == said[:100]
    assert len(read) < 10 * len(said)
