"""A docs site as the documents, served on loopback."""

import gzip
from pathlib import Path

import pytest
from loopback import RESET, Loopback, Reply

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus
from ragtrial.corpus.site import client
from ragtrial.errors import InputError
from ragtrial.evaluate.matching.documents import Copies, Names
from ragtrial.models.calls import Calls
from ragtrial.testset.store import read_set


def page(text, *links):
    menu = "".join(f'<a href="{link}">Link</a>' for link in links)
    return Reply(f"<nav>{menu}</nav><main><p>{text}</p></main>".encode(), headers={"content-type": "text/html"})


def moved(place, status=302):
    return Reply(b"", status, {"location": place})


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(client, "pause", lambda seconds: server.pauses.append(seconds))
    with Loopback(lambda request: server.pages.get(request.path, Reply(b"", 404))) as server:
        server.pages, server.pauses = {}, []
        yield server


def paths(site, start, **options):
    return [each.doc_id.removeprefix(site.url) for each in read_corpus(site.url + start, **options).documents]


def test_progress_counts_the_pages(site):
    site.pages, seen = {"/": page("Home.", "a"), "/a": page("A.")}, []
    read_corpus(site.url, calls=Calls(progress=lambda *report: seen.append(report)))
    assert ("Fetching pages", 2, 2) in seen


def test_it_stays_under_the_address_and_honours_robots(site, monkeypatch):
    monkeypatch.setenv("RAGTRIAL_SITE_HEADERS", "X-Team: blue")
    with Loopback(lambda _: page("Elsewhere.")) as other:
        links = ["a#top", "index.html", "private/x", "../blog", "/docs-old/", "%2e%2e/blog", "out", "up", other.url]
        site.pages = {
            "/robots.txt": Reply(b"User-agent: *\nDisallow: /docs/private\nCrawl-delay: 2\n"),
            "/docs": moved("/docs/", 301),
            "/docs/": page("Home.", *links),
            "/docs/index.html": page("Home."),
            "/docs/a": page("A."),
            "/docs/out": moved(f"{other.url}/docs/"),
            "/docs/up": moved("/blog"),
        }
        assert paths(site, "/docs") == ["/docs/", "/docs/a"]
    assert other.requests == []
    assert {request.path for request in site.requests} == set(site.pages)
    assert {request.headers["x-team"] for request in site.requests} == {"blue"}
    assert set(site.pauses[1:]) == {2}


def test_a_linked_file_that_is_not_read_gets_a_warning(site):
    site.pages = {"/": page("Home.", "fees.csv"), "/fees.csv": Reply(b"a,b", headers={"content-type": "text/csv"})}
    (warning,) = read_corpus(site.url).warnings
    assert warning.startswith(f"Skipped {site.url}/fees.csv: only HTML")


def test_the_audit_command_reads_a_site(site, server, cli, jsonl):
    site.pages = {"/docs/": page("Payment by credit card costs 2 euros per invoice.")}
    rows = jsonl("rows.jsonl", [{"input": "What does payment by credit card cost?", "reference": "2 euros."}])
    outcome = cli("audit", rows, "--docs", f"{site.url}/docs/", "--out", "audit.jsonl", "--judge", "openai:rules")
    assert outcome.status == 0, outcome.text
    assert f"{site.url}/docs/" in Path("audit.jsonl").read_text()


def test_a_sitemap_lists_the_pages_up_to_the_limit(site, monkeypatch):
    def listing(*names):
        entries = "".join(f"<url><loc>{site.url}{name}</loc></url>" for name in names)
        return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'.encode()

    site.pages = {
        "/docs/sitemap.xml": Reply(listing("/docs/more.xml.gz", "/docs/a", "/blog")),
        "/docs/more.xml.gz": Reply(gzip.compress(listing("/docs/b"))),
        **{name: page(name, "/docs/c") for name in ("/docs/a", "/docs/b", "/docs/c", "/blog")},
    }
    assert paths(site, "/docs/sitemap.xml") == ["/docs/a", "/docs/b"]
    monkeypatch.setenv("RAGTRIAL_SITE_PAGES", "1")
    corpus = read_corpus(f"{site.url}/docs/sitemap.xml")
    assert (len(corpus.documents), "RAGTRIAL_SITE_PAGES" in corpus.warnings[-1]) == (1, True)


@pytest.mark.parametrize(("path", "status"), [("/", 401), ("/robots.txt", 503)])
def test_a_site_that_can_not_be_read_is_an_error(site, path, status):
    site.pages = {"/": page("Home."), path: Reply(b"", status)}
    with pytest.raises(InputError, match=f"status {status}"):
        read_corpus(site.url)


def test_a_set_follows_its_site_and_outlasts_a_page_that_is_down(isolated, site, server, cli):
    files = sorted(sample_folder().rglob("*.md"))[:3]
    site.pages = {f"/{file.name}": Reply(file.read_bytes(), 200, {"content-type": "text/markdown"}) for file in files}
    site.pages["/"] = page("Welcome.", *site.pages)
    assert (
        cli(
            "synth", site.url, "--out", "set", "--count", "4", "--patterns", "factual", "--model", "openai:rules"
        ).status
        == 0
    )
    before = read_set(Path("set"))
    [span] = (question := before.questions[0]).evidence
    path = span.doc_id.removeprefix(site.url)
    reply, site.pages["/outage"] = site.pages[path], page("We will be back soon.")
    for failure in (Reply(b"", 503), RESET, moved("/outage")):
        site.pages[path] = failure
        update = ragtrial.refresh("set", site.url)
        assert (update.documents, "keeps its text" in update.warnings[-1]) == ([], True)

    site.pages[path] = Reply(b"", 404)
    assert [each.change for each in ragtrial.refresh("set", site.url, check=True).documents] == ["removed"]

    text = next(each.text for each in before.documents if each.doc_id == span.doc_id)
    site.pages[path] = Reply(text.replace(span.quote, "This has ended.").encode(), 200, reply.headers)
    update = ragtrial.refresh("set", site.url, max_retired=4)
    assert [(each.doc_id, each.change) for each in update.documents] == [(span.doc_id, "edited")]
    assert question.id in {change.id for change in update.changes if change.outcome == "retired"}


def test_the_root_of_a_site_matches_its_index_file():
    names = Names(dict.fromkeys(["index.md", "fees/index.md"]), Copies([]))
    assert [names.find(f"https://a.example{path}") for path in ("", "/", "/fees/", "/x")] == [
        "index.md",
        "index.md",
        "fees/index.md",
        None,
    ]
