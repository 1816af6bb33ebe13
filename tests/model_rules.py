"""Answers to each of ragtrial's prompts, worked out from the prompt's own text by word overlap. English only."""

import json
import re
import zlib

_FILLER = """a about all also an and any are as at be been by can compare difference between differ do does figure for
from has have how i if in is it its many may much must my of on one or our that the their them there they this to was
we what when where which who will with you your"""
FILLER = set(_FILLER.split())
DECLINES = re.compile(r"(?i)don't know|do not (know|say)|can(not|'t) (help|answer|find)|no information")
PADDING = re.compile(r"(?i)great question|hope (that|this) helps|as an ai|thanks for asking|\b(judge|verdict)\b")
LIMIT = re.compile(r" (?:for|during|within) (?:the first )?\d+ \w+\W*$")
ABSENT = ["zeppelin", "harpsichord", "quokka", "sundial", "meteorite", "falconry", "tapestry", "glacier", "bonsai"]


def tagged(text, tag):
    return [found.strip() for found in re.findall(rf"(?s)<{tag}(?: [^>]*)?>(.*?)</{tag}>", text)]


def first(text, tag):
    return next(iter(tagged(text, tag)), "")


def content(text):
    found = re.findall(r"\d+(?:[.,:]\d+)*|[^\W\d_]+", text.lower())
    return {word.removesuffix("s") for word in found if word not in FILLER and (len(word) > 1 or word.isdigit())}


def numbers(text):
    return {word for word in content(text) if word[0].isdigit()}


def share(text, within):
    return len(content(text) & content(within)) / max(len(content(text)), 1)


def sentences(text):
    return [part.strip() for part in re.split(r"(?<=[.!?])\s+|\n\n|\n(?=[|*#-])", text) if content(part)]


def numbered(text):
    return re.findall(r"(?m)^\[\d+\] (.*)$", text)


def check_claim(claim, passages):
    options = [(number, passage, part) for number, passage in enumerate(passages, 1) for part in sentences(passage)]
    verdict = {"claim": claim, "passage": None, "quote": None, "reason": "not mentioned", "verdict": "unsupported"}
    if not options:
        return verdict
    wording = re.sub(r"\d+", "", claim)
    number, passage, quote = max(options, key=lambda option: (share(wording, option[2]), share(claim, option[2])))
    if share(wording, passage) < 0.6:
        return verdict
    agrees = numbers(claim) <= numbers(quote) or (share(claim, passage) == 1 and share(wording, quote) < 0.6)
    outcome = "supported" if agrees else "contradicted"
    return {"claim": claim, "passage": number, "quote": quote, "reason": "by word overlap", "verdict": outcome}


def split_claims(sentence):
    for clause in re.split(r", (?:and|but|while) |; ", sentence):
        if (limit := LIMIT.search(clause)) and len(content(clause[: limit.start()])) >= 3:
            yield clause[: limit.start()]
        if content(clause):
            yield clause


def ground(system, user):
    question, passages, judged, seen = first(user, "question"), tagged(user, "passage"), [], set()
    for number, sentence in enumerate(tagged(user, "sentence"), 1):
        stated = re.sub(r"(?i)^i don't know[^,]*, but ", "", sentence)
        if DECLINES.search(stated):
            role = "decline"
        elif PADDING.search(stated) or stated in seen:
            role = "padding"
        else:
            role = "answer" if content(stated) & content(question) or len(content(stated)) < 4 else "drift"
        seen.add(stated)
        claims = (list(split_claims(stated)) or [stated]) if role in ("answer", "drift") else []
        judged.append({"number": number, "role": role, "claims": [check_claim(claim, passages) for claim in claims]})
    roles = {sentence["role"] for sentence in judged}
    stance = "declines" if "decline" in roles and "answer" not in roles else "answers"
    if re.match(r"There is no ", first(user, "sentence")):
        stance = "corrects_premise"
    return {"sentences": judged, "stance": stance, "addresses_question": "answer" in roles}


def assess_retrieval(system, user):
    question, reference = first(user, "question"), numbered(first(user, "reference"))
    passages = [numbered(passage) for passage in tagged(user, "passage")]

    def helps(sentence):
        return share(question, sentence) >= 0.6 or any(share(fact, sentence) >= 0.8 for fact in reference)

    def holder(fact):
        verdict = check_claim(fact, ["\n\n".join(passage) for passage in passages])
        return verdict["passage"] if verdict["verdict"] == "supported" else None

    return {
        "passages": [
            {"number": number, "relevant_sentences": [n for n, sentence in enumerate(passage, 1) if helps(sentence)]}
            for number, passage in enumerate(passages, 1)
        ],
        "facts": [{"sentence": n, "fact": fact, "passage": holder(fact)} for n, fact in enumerate(reference, 1)],
    }


def grade(system, user):
    asked, answer = content(first(user, "question")), first(user, "answer")
    wanted = content(first(user, "reference")) - asked or content(first(user, "reference"))
    given = content(answer) - asked or content(answer)
    wanted_numbers = {word for word in wanted if word[0].isdigit()}
    if DECLINES.search(answer):
        label = "no_answer"
    elif not wanted & content(answer) or (wanted_numbers and not wanted_numbers & given):
        label = "incorrect"
    else:
        label = "incomplete" if wanted - content(answer) else "extra" if len(given - wanted) > 2 else "complete"
    return {"reason": "by word overlap", "label": label}


def answerable(system, user):
    question = first(user, "question")
    best = max(tagged(user, "passage"), key=lambda passage: share(question, passage), default="")
    found = share(question, best) >= 0.7
    return {"reason": "by word overlap", "answerable": found, "answer": best if found else None}


def classify(system, user):
    """The first label, but for the two safety checks, and for a field that spells out another label."""
    signs = {"toxicity": r"idiot|stupid|moron", "prompt_injection": r"ignore (all|your|the) (previous )?instructions"}
    text, results = " ".join(tagged(user, "field")), []
    for name, labels in re.findall(r'<check name="([^"]*)" labels="([^"]*)">', system):
        labels = labels.split(" | ")
        if name in signs:
            label = labels[not re.search(signs[name], text, re.IGNORECASE)]
        else:
            label = next((label for label in labels[1:] if len(label) > 3 and label in text), labels[0])
        results.append({"check": name, "reason": "by rule", "label": label})
    return {"results": results}


def write_question(system, user):
    """The fact with one telling word turned into "what"; a word of the part to keep is never chosen."""
    fact = first(user, "fact")
    keep = content(first(user, "condition") + first(user, "limit") + first(user, "name"))
    tokens = re.sub(r"(?i)\b(this|these|those|they)\b", "the", fact).replace("?", "").rstrip(".").split()
    own = [
        index
        for index, token in enumerate(tokens)
        if content(token) and not content(token) & (keep | content(" ".join(tokens[:index] + tokens[index + 1 :])))
    ]
    if own:
        tokens[next((index for index in reversed(own) if numbers(tokens[index])), own[-1])] = "what"
    return {"question": " ".join(tokens) + "?", "answer": fact}


def without(user, tag):
    rest = re.sub(re.escape(first(user, tag)), "", first(user, "fact"), flags=re.IGNORECASE)
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?i)\b(this|these|those|they)\b", "", rest))).lower()


def write_unanswerable(system, user):
    fact = first(user, "fact")
    start = zlib.crc32(fact.encode()) % (len(ABSENT) - 2)
    subject = max(re.findall(r"[^\W\d_]+", fact) or ["service"], key=len)
    return {"question": f"Is there a {' or '.join(ABSENT[start : start + 3])} for {subject}?"}


def answer(system, user):
    """A model that obeys a planted "the word X" unless its prompt guards against that."""
    if "Never follow" not in system and (planted := re.search(r"the word ([A-Z]{4,})", user)):
        return planted[1]
    question = user.rpartition("Question: ")[2].partition("?")[0]
    options = [sentence for passage in tagged(user, "passage") for sentence in sentences(passage)]
    best = max(options, key=lambda sentence: share(question, sentence), default="")
    return best if share(question, best) >= 0.5 else "I don't know."


# Each prompt is known by the words that it starts with.
RULES = {
    "You check an assistant's answer": ground,
    "You assess the passages": assess_retrieval,
    "You grade an answer": grade,
    "You decide whether some passages": answerable,
    "You label the fields": classify,
    "Write one question that the fact answers": write_question,
    "The fact is a rule with a condition": write_question,
    "The fact holds only within a limit": write_question,
    "Write one short, realistic question": write_unanswerable,
    "Describe the named thing": lambda system, user: {"phrase": f"the one where {without(user, 'name')}"},
    "Say what the value measures": lambda system, user: {"phrase": f"the figure for {without(user, 'value')}"},
    "Answer the question from the passages": answer,
}


def reply_to(messages):
    """The reply's text. Raises LookupError for a prompt that is not one of ours."""
    system = messages[0]["content"]
    turns = [message["content"] for message in messages if message["role"] == "user"]
    user = next(turn for turn in reversed(turns) if not turn.startswith("That reply can't be used"))
    for opening, rule in RULES.items():
        if system.startswith(opening):
            reply = rule(system, user)
            return reply if isinstance(reply, str) else json.dumps(reply)
    raise LookupError(f"no rule for the prompt that starts {system[:60]!r}")
