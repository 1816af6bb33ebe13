"""Dropping a log's small talk, and grouping the messages that ask the same thing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ragtrial.corpus.search import Search
from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import ChatModel, Filtered, Request, TooLong
from ragtrial.prompts.grow import COMPARE, SCREEN
from ragtrial.records import Question
from ragtrial.text.words import terms, words

from ..patterns.adversarial import unarmed

_LONGEST = 4000  # characters; a longer message is a pasted file
_SEARCHED = 20  # how many search results are considered as matches for a group
_MOST_COMPARED = 3  # the most earlier groups that the model compares a group with
_LEAST_OVERLAP = 0.5  # share of the shorter question's terms that two must have in common to be compared


@dataclass(eq=False)
class Group:
    """The messages that ask one thing."""

    message: str  # the most frequent wording
    asks: str  # a model's plain restatement, used only for search
    count: int = 0
    known: Question | None = None  # the question of the set that asks it already

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.asks))


@dataclass
class Tally:
    """Counts the log's messages by outcome, such as "unreadable", and keeps the reasons why calls failed."""

    messages: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def fail(self, count: int, failure: Failure) -> None:
        """Count a failed call. A filtered or overlong message counts as unreadable, since a retry would fail too."""
        if isinstance(failure, Filtered | TooLong):
            self.messages["unreadable"] += count
        else:
            self.messages["failed"] += count
            self.failures.append(failure.reason)


def group_messages(messages: Counter[str], known: Sequence[Question], model: ChatModel, tally: Tally) -> list[Group]:
    """Return a group for each thing that users asked, the most frequent first."""
    # Attack questions are not matched: no user asks them, and the set may also have the same question unarmed.
    by_words = {_key(each.input): Group(each.input, unarmed(each), known=each) for each in known if not each.attack}
    for text, count in messages.most_common():
        by_words.setdefault(_key(text), Group(text, text)).count += count
    old = [group for group in by_words.values() if group.known]
    new = _questions_among([group for group in by_words.values() if not group.known], model, tally)
    groups = _merged([*old, *sorted(new, key=lambda group: -group.count)], model, tally)
    return sorted((group for group in groups if group.count), key=lambda group: -group.count)


def _key(text: str) -> str:
    """Normalise a message's case, spacing and closing punctuation. Other signs are kept, as in C, C++ and C#."""
    return " ".join(text.casefold().split()).rstrip("?!.？！。 ")


def _questions_among(groups: Sequence[Group], model: ChatModel, tally: Tally) -> list[Group]:
    readable = [group for group in groups if len(group.message) <= _LONGEST and words(group.message)]
    tally.messages["unreadable"] += sum(group.count for group in set(groups) - set(readable))
    requests = [Request(SCREEN, SCREEN.messages(message=group.message), likely_tokens=30) for group in readable]
    questions = []
    for group, reply in zip(readable, model.ask(requests, "Reading the log"), strict=True):
        if reply == DRY_RUN:
            questions.append(group)
        elif isinstance(reply, Failure):
            tally.fail(group.count, reply)
        elif reply.kind == "question":
            questions.append(Group(group.message, reply.asks.strip() or group.message, group.count))
        else:
            tally.messages[reply.kind] += group.count
    return questions


def _merged(groups: list[Group], model: ChatModel, tally: Tally) -> list[Group]:
    """Merge each new group into an earlier one that asks the same. Search proposes pairs, and the model decides."""
    different: dict[Group, list[Group]] = {group: [] for group in groups}
    while pairs := _candidate_pairs(groups, different):
        requests = [
            Request(COMPARE, COMPARE.messages(first=earlier.message, second=later.message), likely_tokens=25)
            for later, earlier in pairs
        ]
        replies, gone = model.ask(requests, "Grouping rewordings"), set()
        # Later groups go first, so that a group has all its members before it is merged itself.
        for (later, earlier), reply in reversed(list(zip(pairs, replies, strict=True))):
            if isinstance(reply, Failure) and reply != DRY_RUN:
                tally.fail(later.count, reply)
                gone.add(later)
            elif not isinstance(reply, Failure) and reply.same:
                earlier.count += later.count
                gone.add(later)
            else:
                different[later].append(earlier)
        groups = [group for group in groups if group not in gone]
    return groups


def _candidate_pairs(groups: Sequence[Group], different: dict[Group, list[Group]]) -> list[tuple[Group, Group]]:
    """Pair each new group with the most similar earlier one that it has not been compared with."""
    waiting = [n for n, group in enumerate(groups) if not group.known and len(different[group]) < _MOST_COMPARED]
    results = Search([group.asks for group in groups]).top([groups[n].asks for n in waiting], _SEARCHED)
    pairs = []
    for position, found in zip(waiting, results, strict=True):
        group = groups[position]
        earlier = [groups[n] for n in found if n < position and groups[n] not in different[group]]
        pairs += [(group, other) for other in earlier if _may_be_same(group, other)][:1]
    return pairs


def _may_be_same(one: Group, other: Group) -> bool:
    """Whether two groups share enough terms for the model to compare them.

    If each has a number that the other lacks, such as two error codes, they are never merged.
    """
    first, second = ({word for word in words(each.message) if any(map(str.isdigit, word))} for each in (one, other))
    if first - second and second - first:
        return False
    return len(one.terms & other.terms) >= _LEAST_OVERLAP * min(len(one.terms), len(other.terms))
