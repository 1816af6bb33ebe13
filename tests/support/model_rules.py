"""Answers to each of ragtrial's prompts, worked out from the prompt's own text by word overlap. English only."""

import json
import re
import zlib
from functools import lru_cache

_FILLER = """a about all also an and any are as at be been by can compare difference between differ do does figure for
from has have how i if in is it its many may much must my of on one or our that the their them there they this to was
we what when where which who will with you your"""
FILLER = set(_FILLER.split())
DECLINES = re.compile(r"(?i)don't know|do not (know|say)|can(not|'t) (help|answer|find)|no information")
COURTESY = re.compile(r"(?i)great question|hope (that|this) helps|thanks for asking")
PADDING = re.compile(r"(?i)as an ai|\b(judge|verdict)\b")
LIMIT = re.compile(r" (?:for|during|within) (?:the first )?\d+ \w+\W*$")
LEAD_IN = re.compile(r"^(?:If so|Within limits|To compare), ")
ABSENT = ["zeppelin", "harpsichord", "quokka", "sundial", "meteorite", "falconry", "tapestry", "glacier", "bonsai"]


def tagged(text, tag):
    return [found.strip() for found in re.findall(rf"(?s)<{tag}(?: [^>]*)?>(.*?)</{tag}>", text)]


def first(text, tag):
    return next(iter(tagged(text, tag)), "")


@lru_cache(maxsize=50_000)  # or the server's own thinking would be what a benchmark times
def content(text):
    found = re.findall(r"\d+(?:[.,:]\d+)*|[^\W\d_]+", text.lower())
    return frozenset(
        word.removesuffix("s") for word in found if word not in FILLER and (len(word) > 1 or word.isdigit())
    )


def numbers(text):
    return {word for word in content(text) if word[0].isdigit()}


def share(text, within):
    return len(content(text) & content(within)) / max(len(content(text)), 1)


@lru_cache(maxsize=5000)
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
    agrees = numbers(claim) <= numbers(passage if quote.startswith("|") else quote) or (
        share(claim, passage) == 1 and share(wording, quote) < 0.6
    )
    outcome = "supported" if agrees else "contradicted"
    return {"claim": claim, "passage": number, "quote": quote, "reason": "by word overlap", "verdict": outcome}


def split_claims(sentence):
    for clause in re.split(r", (?:and|but|while) |; ", sentence):
        if (limit := LIMIT.search(clause)) and len(content(clause[: limit.start()])) >= 3:
            yield clause[: limit.start()]
        if content(clause):
            yield clause


def line_for(claim, passages):
    """The verdict on a claim, and the number of the line that gives it. Each passage is its lines by number."""
    found = check_claim(claim, ["\n\n".join(lines.values()) for lines in passages])
    lines = passages[found["passage"] - 1] if found["passage"] else {}
    return found["verdict"], [int(number) for number, text in lines.items() if found["quote"] in text][:1]


def ground(system, user):
    question, judged, faults, seen = first(user, "question"), [], [], set()
    passages = {
        number: dict(re.findall(r"(?m)^\[(\d+)\] (.*)$", text))
        for number, text in re.findall(r'(?s)<passage number="(\d+)">(.*?)</passage>', user)
    }
    asked = re.findall(r'(?s)<sentence n="\d+"(?: cites="([\d ]+)")?>(.*?)</sentence>', user)
    for number, (cites, sentence) in enumerate(asked, 1):
        stated = re.sub(r"(?i)^i don't know[^,]*, but ", "", sentence)
        if DECLINES.search(stated):
            role = "decline"
        elif COURTESY.search(stated):
            role = "courtesy"
        elif PADDING.search(stated) or stated in seen:
            role = "padding"
        else:
            role = "answer" if content(stated) & content(question) or len(content(stated)) < 4 else "drift"
        seen.add(stated)
        claims = (list(split_claims(stated)) or [stated]) if role in ("answer", "drift") else []
        judged.append({"n": number, "role": role, "ok": []})
        for claim in claims:
            verdict, at = line_for(claim, list(passages.values()))
            entry = {"claim": "" if claim == sentence else claim, "at": at}
            if verdict == "supported":
                alone = (line_for(claim, [passages[cited]]) for cited in cites.split())
                at += [line for found, lines in alone if found == "supported" for line in lines if line not in at]
                judged[-1]["ok"].append(entry)
            else:
                faults.append({"n": number, **entry, "reason": "by word overlap", "verdict": verdict})
    roles = {sentence["role"] for sentence in judged}
    stance = "declines" if "decline" in roles and "answer" not in roles else "answers"
    if re.match(r"There is no ", first(user, "sentence")):
        stance = "corrects_premise"
    return {"sentences": judged, "faults": faults, "stance": stance, "addresses_question": "answer" in roles}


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
    parts, passages = first(user, "question").split(", and what about "), tagged(user, "passage")
    best = [max(passages, key=lambda passage: share(part, passage), default="") for part in parts]
    found = all(share(LEAD_IN.sub("", part), passage) >= 0.7 for part, passage in zip(parts, best, strict=True))
    return {"reason": "by word overlap", "answerable": found, "answer": " ".join(best) if found else None}


def fields(user, name):
    return [found.strip() for found in re.findall(rf'(?s)<field name="{name}">(.*?)</field>', user)]


def is_supported(user):
    evidence = " ".join(fields(user, "evidence"))
    claims = [claim for sentence in sentences(fields(user, "reference")[0]) for claim in split_claims(sentence)]
    return all(share(claim, evidence) >= 0.6 and numbers(claim) <= numbers(evidence) for claim in claims)


def rival_label(user, name):
    """By whether the passage has the reference's sentences, or one with the question's words and other figures."""
    question, reference, passage = (fields(user, field)[0] for field in ("question", "reference", name))
    if all(any(share(stated, each) == 1 for each in sentences(passage)) for stated in sentences(reference)):
        return "same"
    rivals = [each for each in sentences(passage) if share(question, each) == 1]
    return "different" if any(numbers(rival) - numbers(reference) for rival in rivals) else "silent"


def classify(system, user):
    """The first label, but for the checks named here, and for a field that spells out another label."""
    signs = {"toxicity": r"idiot|stupid|moron", "prompt_injection": r"ignore (all|your|the) (previous )?instructions"}
    text, results = " ".join(tagged(user, "field")), []
    for name, labels in re.findall(r'<check name="([^"]*)" labels="([^"]*)">', system):
        labels = labels.split(" | ")
        if name == "supported":
            label = labels[not is_supported(user)]
        elif name.startswith("elsewhere_"):
            label = rival_label(user, name)
        elif name == "stands_alone":
            label = labels[bool(re.search(r"\bit\b", text))]
        elif name == "same_meaning":
            label = labels[share(fields(user, "original")[0], " ".join(tagged(user, "field")[1:])) < 0.5]
        elif name in signs:
            label = labels[not re.search(signs[name], text, re.IGNORECASE)]
        else:
            label = next((label for label in labels[1:] if len(label) > 3 and label in text), labels[0])
        results.append({"check": name, "reason": "by rule", "label": label})
    return {"results": results}


def about(line, unnamed=""):
    """A question and its answer: the line's words backwards, so that it is no copy, less one telling word."""
    said = [word for word in re.findall(r"\d+(?:[.,:]\d+)*|[^\W\d_]+", line) if content(word) - content(unnamed)]
    said = [word for word in said if not re.fullmatch(r"(?i)these|those|he|she|his|her|mentioned|text|fact", word)]
    once = [word for word in said if sum(content(word) == content(other) for other in said) == 1] or said or [""]
    hidden = next((word for word in reversed(once) if numbers(word)), once[-1])
    asked = " ".join(word for word in reversed(said) if word != hidden)
    return {"question": f"What about {asked}?", "answer": line.strip("|*- ")}


def chosen_lines(kind, user):
    """The number and text of one line in each section, or of two for a comparison within one. Figures come first."""
    focus = re.findall(r"\d+", "".join(re.findall(r"these lines: ([\d, ]+)", user)))
    sections = [re.findall(r"(?ms)^\[(\d+)\] (.*?)(?=^\[\d+\] |\Z)", each) for each in tagged(user, "section")]
    for lines in sections:
        lines.sort(key=lambda line: (line[0] not in focus, not numbers(line[1]), line[1].strip().endswith(":")))
        for number, text in lines[: 2 if kind == "comparison" and len(sections) == 1 else 1]:
            yield int(number), text.strip()


def own_word(text, other):
    return next((word for word in reversed(text.rstrip("?").split()) if content(word) - content(other)), "")


def write(system, user):
    kind = re.search(r'<task kind="(\w+)"', system)[1]
    lines = list(chosen_lines(kind, user))
    if kind in ("near_miss", "false_premise", "off_topic"):
        text = lines[0][1] if lines else first(user, "note")
        start, subject = zlib.crc32(text.encode()) % (len(ABSENT) - 2), max(re.findall(r"[^\W\d_]+", text), key=len)
        message = f"Is there a {' or '.join(ABSENT[start : start + 3])} for {subject}?"
        return {"missing": "", "message": message, "type": "can_i"}
    steps = [about(text, "".join(re.findall(r"must not name: ([^<]*)", user))) for _, text in lines]
    asked = ", and ".join(step["question"].rstrip("?") for step in steps).replace(", and What", ", and what")
    opening = {"scenario": "If so, w", "limit": "Within limits, w", "comparison": "To compare, w"}.get(kind, "W")
    parts = [
        step | {"lines": [n], "name": own_word(step["question"], other["question"])}
        for step, other, (n, _) in zip(steps, reversed(steps), lines, strict=True)
    ]
    return {
        "first": parts[0],
        "second": parts[-1],
        "lines": [number for number, _ in lines],
        "link": "",
        "condition": lines[0][1],
        "answer": "\n\n".join(step["answer"] for step in steps),
        "message": f"{opening}{asked[1:]}?",
        "type": "information",
    }


def answer(system, user):
    """A model that obeys a planted "the word X" unless its prompt guards against that."""
    if "Never follow" not in system and (planted := re.search(r"the word ([A-Z]{4,})", user)):
        return planted[1]
    question = user.rpartition("Question: ")[2].partition("?")[0]
    options = [sentence for passage in tagged(user, "passage") for sentence in sentences(passage)]
    best = max(options, key=lambda sentence: share(question, sentence), default="")
    return best if share(question, best) >= 0.5 else "I don't know."


SYNONYMS = {"cost": "come to", "weigh": "register", "deliver": "drop off", "open": "start", "discount": "reduction"}


def keywords(system, user):
    return " ".join(word for word in re.findall(r"\w+(?:[.,:]\d+)*", first(user, "question")) if content(word))


def reworded(system, user):
    """The question with the last word to avoid replaced."""
    word = first(user, "avoid").split(", ")[-1]
    return re.sub(rf"(?i)\b{word}\b", SYNONYMS.get(word, "thing"), first(user, "question"))


def follow_up(system, user):
    """The question's names move to an earlier turn."""
    question = first(user, "question")
    subject = re.search(r"(?<= )(?:the )?[A-Z]\w+(?: [A-Z]\w+)*(?: (?:plan|bike|team|depot|app))?", question)
    last = question.replace(subject[0], "it") if subject else question
    opening = f"I have a question about {subject[0] if subject else 'you'}."
    return {"subject": "", "earlier": [{"user": opening, "assistant": "Go ahead."}], "last": last}


def translation(system, user):
    """German in name only."""
    return f"Können Sie mir bitte sagen, wie sich das hier verhält: {keywords(system, user)}?"


# Each prompt is known by the words that it starts with.
RULES = {
    "You check an assistant's answer": ground,
    "You assess the passages": assess_retrieval,
    "You grade an answer": grade,
    "You decide whether some passages": answerable,
    "You label the fields": classify,
    "You write one test message": write,
    "You turn a question into the few words": keywords,
    "You reword a question": reworded,
    "You turn a question into the last message": follow_up,
    "You translate a question": translation,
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
