"""The chat judge's assessment of retrieved passages, one window of them at a time."""

from collections.abc import Sequence

from ragtrial.judges.chat.follow_ups import shown_question
from ragtrial.judges.chat.windows import Piece, sentences_of
from ragtrial.judges.protocol import Fact, PassageAssessment, RetrievalAssessment, RetrievalCase
from ragtrial.models.chat import Request
from ragtrial.prompts.judge import ASSESS_RETRIEVAL, RetrievalReply
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain


def request(
    case: RetrievalCase, window: Sequence[Piece], so_far: RetrievalAssessment | None
) -> Request[RetrievalReply]:
    """Build the request for one window of passages.

    For the first window, the model splits the reference into facts. For later ones, it looks only for the facts that
    are still missing.
    """
    asked = (
        sentences(case.reference or "") if so_far is None else [fact.text for fact in so_far.facts if not fact.found]
    )

    def check(reply: RetrievalReply) -> None:
        numbers = range(1, len(window) + 1)
        if sorted(passage.number for passage in reply.passages) != list(numbers):
            raise ValueError(f"passages must hold each number from 1 to {len(window)} once")
        for passage in reply.passages:
            count = len(window[passage.number - 1].sentences)
            if any(not 1 <= number <= count for number in passage.relevant_sentences):
                raise ValueError(f"passage {passage.number} has only the sentences 1 to {count}")
        if {fact.sentence for fact in reply.facts} != set(range(1, len(asked) + 1)):
            raise ValueError(f"facts must cover each of the reference's {len(asked)} sentences, and no other")
        if any(fact.passage is not None and fact.passage not in numbers for fact in reply.facts):
            raise ValueError("a fact names a passage that does not exist")

    messages = ASSESS_RETRIEVAL.messages(
        question=shown_question(case),
        passages=[[text for _, text in piece.sentences] for piece in window],
        reference=[plain(sentence) for sentence in asked],
    )
    likely_tokens = 7 + 11 * len(window) + sum(11 + len(sentence) // 4 for sentence in asked)
    return Request(ASSESS_RETRIEVAL, messages, check=check, likely_tokens=likely_tokens)


def merge(
    case: RetrievalCase, window: Sequence[Piece], so_far: RetrievalAssessment | None, reply: RetrievalReply
) -> RetrievalAssessment:
    """Return the assessment so far, updated with the model's reply about one more window."""
    relevant = [set(p.relevant_sentences) for p in so_far.passages] if so_far else [set() for _ in case.passages]
    for judged in reply.passages:
        piece = window[judged.number - 1]
        relevant[piece.passage].update(piece.sentences[number - 1][0] for number in judged.relevant_sentences)
    passages = tuple(
        PassageAssessment(bool(found), len(sentences_of(text)), tuple(sorted(found)))
        for text, found in zip(case.passages, relevant, strict=True)
    )
    places = [None if fact.passage is None else window[fact.passage - 1].passage for fact in reply.facts]
    if so_far is None:
        facts = [Fact(fact.fact, place is not None, place) for fact, place in zip(reply.facts, places, strict=True)]
        return RetrievalAssessment(passages, tuple(facts))
    facts = list(so_far.facts)
    missing = [index for index, fact in enumerate(facts) if not fact.found]
    for number, index in enumerate(missing, 1):
        parts = [place for fact, place in zip(reply.facts, places, strict=True) if fact.sentence == number]
        if None not in parts:
            facts[index] = Fact(facts[index].text, True, parts[0])
    return RetrievalAssessment(passages, tuple(facts))
