"""Finding a site's pages by its links or its sitemap, and reading each into a document whose id is its URL."""

import gzip
import io
import os
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2
from lxml import etree

from ragtrial.corpus.extraction import extract
from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.site.client import Gone, Page, SiteClient, Unavailable
from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.records import Document
from ragtrial.secrets import mask_urls
from ragtrial.text.display import first_few

if TYPE_CHECKING:
    from ragtrial.corpus.discovery import Finder
    from ragtrial.models.calls import Calls

_MOST_PAGES = 1000
_MOST_SITEMAPS = 200
_SITEMAP = re.compile(r"(?i)\.xml(?:\.gz)?$")
_FORWARDS = re.compile(rb"(?i)http-equiv=.?refresh")  # What a static site leaves where a page has moved.
_ASSET = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|ico|css|zip|gz|mp[34]|woff2?|xml)$")


def read_site(
    address: str, finder: "Finder", stored: Sequence[Document], password: str | None, calls: "Calls | None"
) -> tuple[list[Document], list[str]]:
    """Return the site's documents, and warnings. A `stored` page that can't be fetched now keeps its stored text."""
    with httpx2.Client(timeout=30) as http:
        crawl = _Crawl(_start(address), http, finder)
        known = {each.doc_id: each for each in stored if (link := _url(each.doc_id)) and crawl.wants(link)}
        crawl.run(list(known), calls)
    pages = {Path(f"{number}{page.suffix}"): page for number, page in enumerate(crawl.pages.values())}
    outcomes = extract(list(pages), password, calls, {path: page.data for path, page in pages.items()})
    documents: dict[tuple[str, str], Document] = {}
    warnings: list[str] = []
    for path, page in sorted(pages.items(), key=lambda item: (str(item[1].url) not in known, len(str(item[1].url)))):
        url, outcome = str(page.url), outcomes[path]
        if not isinstance(outcome, Content):
            crawl.problems[str(outcome).rstrip(".")].append(url)
            if not _FORWARDS.search(page.data):
                crawl.unread.add(url)
        # One page often has several addresses: with a slash, with index.html, or with a query.
        elif (key := (re.sub(r"/(?:index\.html?)?$", "", page.url.path), outcome.text)) not in documents:
            documents[key] = Document(
                doc_id=url,
                text=outcome.text,
                title=outcome.title,
                url=url,
                tags=outcome.tags,
                page_starts=outcome.page_starts,
            )
            warnings += [f"{url}: {warning}" for warning in outcome.warnings]
    warnings += [f"Skipped {first_few(urls, 3)}: {reason}." for reason, urls in crawl.problems.items()]
    if kept := [url for url in known if url in crawl.unread]:
        warnings.append(f"The set keeps its text of what can't be read now: {first_few(kept, 3)}.")
    found = {each.doc_id: each for each in [*map(known.__getitem__, kept), *documents.values()]}
    return [found[url] for url in sorted(found)], list(map(mask_urls, warnings))


class _Crawl:
    def __init__(self, start: httpx2.URL, http: httpx2.Client, finder: "Finder") -> None:
        self._start, self._site, self._finder = start, SiteClient(start, http), finder
        self._has_sitemap = bool(_SITEMAP.search(start.path))
        self.pages: dict[str, Page] = {}
        self.unread: set[str] = set()  # Addresses that may still have a page.
        self.problems: defaultdict[str, list[str]] = defaultdict(list)  # Addresses, by what went wrong.

    def wants(self, url: httpx2.URL) -> bool:
        return self._site.covers(url) and self._finder.admits(url.path)

    def run(self, known: list[str], calls: "Calls | None") -> None:
        """Fetch the start, then the known pages, so that neither a lost link nor the limit makes one look removed."""
        most, size, done = _most_pages(), 0, 0
        waiting = deque(dict.fromkeys([str(self._start), *known]))
        seen, stored = set(waiting), set(known) - {str(self._start)}
        while (
            waiting
            and done < most
            and len(seen) - len(waiting) < most + _MOST_SITEMAPS
            and size < limits.UNPACKED_BYTES
        ):
            address = waiting.popleft()
            page = self._fetch(address, address in stored)
            size += len(page.data) if page else 0
            done += not (page and self._is_sitemap(page.url))
            for link in self._follow(page) if page else ():
                if link not in seen:
                    seen.add(link)
                    waiting.append(link)
            if calls:
                calls.report("Fetching pages", done, min(done + len(waiting), most))
        if waiting:
            self.unread.update(waiting)
            self.problems[
                f"the limit of {most:,} pages or {limits.UNPACKED_BYTES // limits.MB} MB is reached. "
                "Give a narrower address, use --exclude, or raise RAGTRIAL_SITE_PAGES"
            ] += waiting

    def _fetch(self, address: str, is_known: bool) -> Page | None:
        url = httpx2.URL(address)
        try:
            if url == self._start:
                self._site.read_robots()
            return self._site.get(url, self._is_sitemap(url), is_known)
        except (Gone, Unavailable) as problem:
            if url == self._start:
                raise InputError(
                    f"Can't read {mask_urls(address)}: {problem}. "
                    "Check the address. For a site with a login, set RAGTRIAL_SITE_HEADERS."
                ) from problem
            self.problems[str(problem)].append(address)
            if isinstance(problem, Unavailable):
                self.unread.add(address)
        return None

    def _is_sitemap(self, url: httpx2.URL) -> bool:
        return self._has_sitemap and bool(_SITEMAP.search(url.path))

    def _follow(self, page: Page) -> Iterator[str]:
        """Keep the page if it is a document, and yield the addresses to fetch next."""
        if self._is_sitemap(page.url):
            listed = list(filter(None, map(_url, _sitemap_entries(page))))
            if outside := [str(url) for url in listed if not self._site.covers(url)]:
                self.problems["it is outside the sitemap's host or folder"] += outside
            yield from (
                str(url) for url in listed if self.wants(url) or (self._site.covers(url) and self._is_sitemap(url))
            )
            return
        if page.suffix and self.wants(page.url):
            self.pages[str(page.url)] = page
        elif self.wants(page.url):
            self.problems["only HTML, Markdown, PDF, Word and PowerPoint are read from a site"].append(str(page.url))
        if page.suffix == ".html" and not self._has_sitemap:
            for url in _links(page):
                if self._site.covers(url) and not _ASSET.search(url.path) and not self._finder.excludes(url.path):
                    yield str(url)


def _links(page: Page) -> Iterator[httpx2.URL]:
    encoding = "utf-8" if page.data.decode(errors="ignore").encode() == page.data else None
    if (root := etree.fromstring(page.data or b" ", etree.HTMLParser(encoding=encoding))) is not None:
        base = _url(root.xpath("string(//base/@href)"), page.url) or page.url
        moved = root.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
        links = [*root.xpath("//a/@href"), *(each.partition("=")[2].strip("'\" ") for each in moved)]
        yield from filter(None, (_url(link, base) for link in dict.fromkeys(links)))


def _sitemap_entries(page: Page) -> list[str]:
    try:
        data = gzip.open(io.BytesIO(page.data)).read(limits.TEXT_BYTES) if page.data[:2] == b"\x1f\x8b" else page.data  # noqa: SIM115
        root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False))
    except (etree.XMLSyntaxError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{mask_urls(str(page.url))} is no sitemap. Give the site's own address instead.") from error
    return [entry.text or "" for entry in root.iterfind("*/{*}loc")]


def _url(link: str, base: httpx2.URL | None = None) -> httpx2.URL | None:
    """The address that a link leads to, without its fragment, or None if it is malformed."""
    with suppress(httpx2.InvalidURL, ValueError):
        url = base.join(link.strip()) if base else httpx2.URL(link.strip())
        return url.copy_with(fragment=None, raw_path=url.raw_path) if url.host else None
    return None


def _start(address: str) -> httpx2.URL:
    if not (url := _url(address)):
        raise InputError(f"'{mask_urls(address)}' is no web address. Give one such as https://example.com/docs/.")
    if url.userinfo:
        raise InputError("A login in the address would be stored in the set. Put it in RAGTRIAL_SITE_HEADERS.")
    return url


def _most_pages() -> int:
    given = os.environ.get("RAGTRIAL_SITE_PAGES") or str(_MOST_PAGES)
    if not given.isdecimal() or int(given) < 1:
        raise InputError(f"RAGTRIAL_SITE_PAGES is '{given}'. Give a whole number above 0.")
    return int(given)
