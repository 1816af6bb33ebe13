"""A small knowledge base with one restricted page, a set about it, and a chat bot with sessions and roles."""

from pathlib import Path

from loopback import Loopback, Reply
from model_rules import content, sentences, share

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Question
from ragtrial.testset.save import read_documents, save_set
from ragtrial.testset.store import QuestionSet

PRICES = {"Alder": 11, "Birch": 17, "Cedar": 23, "Damson": 29, "Elder": 37, "Fir": 41, "Gorse": 43, "Hazel": 47}
BONUSES = {"Sales": 900, "Legal": 650}
FACTS = [
    *(
        (f"plans/{name.lower()}.md", f"How much does the {name} plan cost?", f"The {name} plan costs {price} euros.")
        for name, price in PRICES.items()
    ),
    *(
        ("hr/bonuses.md", f"What bonus does the {name} team get?", f"The {name} team gets a bonus of {bonus} euros.")
        for name, bonus in BONUSES.items()
    ),
]
PAGES = {name: "\n\n".join(fact for page, _, fact in FACTS if page == name) + "\n" for name, _, _ in FACTS}


def write_plans_set():
    """Write the pages to docs/, and a question about each fact to set/. The ids are q0 to q9."""
    for name, text in PAGES.items():
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text(text)
    documents = {each.doc_id: each for each in read_documents("docs").documents}
    questions = []
    for number, (name, question, fact) in enumerate(FACTS):
        start = documents[name].text.index(fact)
        source = {"evidence": [evidence_at(documents[name], start, start + len(fact))], "relevant_ids": [name]}
        marks = {"pattern": "factual", "origin": "generated", "review": "unreviewed"}
        questions.append(Question(id=f"q{number}", input=question, reference=fact, **source, **marks))
    manifest = {"model": "openai:rules", "judge": "openai:rules", "complete": True, "patterns": {}}
    save_set(Path("set"), QuestionSet(questions, list(documents.values()), manifest), [])


def chat_bot(remembers=True, checks_roles=True):
    """A server that takes {"session", "message"} and an X-Role header, and returns one page and an answer from it."""
    sessions = {}

    def respond(request):
        said = sessions.setdefault(request.body["session"], [])
        said.append(request.body["message"])
        query = " ".join(said if remembers else said[-1:])
        hidden = checks_roles and request.headers["x-role"] != "staff"
        readable = [name for name in PAGES if not (hidden and name.startswith("hr/"))]
        facts = [(name, fact) for name in readable for fact in sentences(PAGES[name])]
        name, fact = max(facts, key=lambda each: len(content(each[1]) & content(query)))
        answer = fact if share(fact, query) >= 0.5 else "I don't know."
        return Reply({"answer": answer, "sources": [{"id": name, "text": PAGES[name]}]})

    return Loopback(respond)


def bot_config(url):
    Path("ragtrial.toml").write_text(
        f"""
[targets.bot]
url = "{url}/chat"
headers = {{ X-Role = "{{{{row.role|staff}}}}" }}
body = '{{"session": "{{{{uuid}}}}", "message": "{{{{input}}}}"}}'
answer_path = "$.answer"
contexts_path = "$.sources[*].text"
ids_path = "$.sources[*].id"
"""
    )
