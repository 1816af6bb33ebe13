"""Reading the JSON that help centres export, such as Zendesk's, Intercom's, Freshdesk's and Confluence's."""

import re
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.readers.content import NO_EXPORT, Collection, Part
from ragtrial.corpus.readers.html import hidden_text_warnings
from ragtrial.corpus.readers.html_elements import parse_html, text_of
from ragtrial.corpus.readers.jsonl import TEXT_FIELDS, flat_record, is_html, part_of, whole_json
from ragtrial.corpus.readers.markdown_cleanup import clean
from ragtrial.corpus.readers.markdown_writer import gap_warnings, one_line
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.io.text import TextFile
from ragtrial.text.display import first_few

_BODY_KEY = re.compile(rf'(?i)"(?:{"|".join(TEXT_FIELDS)}|description_text)"\s*:')
_CLOSING_TAG = re.compile(r"</(?:p|div|li|b|strong|a|span|td|h\d)>|<br ?/?>")
_BODY_FORMS = ("storage", "view", "export_view", "value", "rendered")
_DRAFT = ("draft", "notpublished", "archived", "trashed")


def read_help_centre(data: bytes) -> Collection:
    file = TextFile.of(data)
    source = file.whole()
    if not _BODY_KEY.search(source):
        raise Unreadable(NO_EXPORT)
    values = whole_json(source)
    if not (articles := list(_articles(values))):
        raise Unreadable(NO_EXPORT)
    parts: dict[str, list[Part]] = {}
    warnings, drafts = list(file.warnings), []
    for article in articles:
        name = one_line(str(article["title"]))
        if _is_draft(article):
            drafts.append(name)
            continue
        try:
            part, notes = _part(article)
        except (Unreadable, limits.OverLimit) as problem:
            warnings.append(f"left out '{name}': {problem}")
            continue
        warnings += [f"'{name}': {note}" for note in notes]
        doc_id = part.document.doc_id
        if doc_id in parts and parts[doc_id] != [part]:
            warnings.append(f"left out '{name}': another article also has the id {doc_id}.")
        parts.setdefault(doc_id, [part])
    warnings += [f"drafts are left out: {first_few(drafts, 3)}."] * bool(drafts)
    return Collection(
        parts, warnings + gap_warnings("\n".join(each[0].document.text for each in parts.values()), source)
    )


def _is_draft(article: dict[str, Any]) -> bool:
    if "description_text" in article and article.get("status") == 1:  # Freshdesk numbers its states.
        return True
    return article.get("draft") is True or article.get("state") in _DRAFT or article.get("status") in _DRAFT


def _articles(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the articles, however deep they lie. In a list of articles, one needs no title."""
    if isinstance(value, dict) and (article := _article(value)) and article["title"]:
        yield article
    elif isinstance(value, dict):
        for child in value.values():
            yield from _articles(child)
    elif isinstance(value, list):
        found = [_article(each) if isinstance(each, dict) else None for each in value]
        has_titles = any(article and article["title"] for article in found)
        for child, article in zip(value, found, strict=True):
            yield from [article] if article and has_titles else _articles(child)


def _article(value: dict[str, Any]) -> dict[str, Any] | None:
    """Return the object's fields with its `text` and `title`, if it has a body and an id or address."""
    record = flat_record(value)
    body = record.get("description") if "description_text" in record else None
    body = body or next((record[name] for name in TEXT_FIELDS if name in record), None)
    while isinstance(body, dict):  # Confluence has {"storage": {"value": ...}}, and WordPress {"rendered": ...}.
        body = next((body[key] for key in _BODY_FORMS if key in body), "")
    title = record.get("title") or (record.get("name") if "slug" in record else None)
    title = title.get("rendered") if isinstance(title, dict) else title
    if not isinstance(body, str) or record.keys().isdisjoint(("id", "doc_id", "url", "html_url", "slug")):
        return None
    return record | {"text": body, "title": title if isinstance(title, str) else ""}


def _part(article: dict[str, Any]) -> tuple[Part, list[str]]:
    """Return a document, and warnings. It opens with the title, which is often the question that the body answers."""
    body, title, warnings = article["text"], one_line(article["title"]), []
    if is_html(body) or (_CLOSING_TAG.search(body) and "`" not in body):
        page = parse_html(body)
        body, warnings = text_of(page), hidden_text_warnings(page)
    elif "</" in body:  # Markdown, or text with a few inline tags
        body = clean(body, {})
    if not body.strip():
        raise Unreadable("it has no text in HTML, Markdown or Confluence's storage format.")
    if article.get("type") == "article" and isinstance(subtitle := article.get("description"), str):  # Intercom
        body = f"{one_line(subtitle)}\n\n{body}".lstrip("\n")
    url = article.get("html_url") or article.get("public_url") or article.get("url")  # Zendesk's `url` is its API's.
    record = {
        "doc_id": article.get("doc_id") or url or article.get("id", article.get("slug")),
        "text": body if not title or body.startswith(f"# {title}\n") else f"# {title}\n\n{body}",
        "tags": article.get("tags") or article.get("label_names"),
    }
    return part_of(record | {"title": title, "url": url}), warnings
