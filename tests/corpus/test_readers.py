import codecs
import os
import subprocess
import sys

import pytest
from document_files import PICTURE, line, paragraph, pdf, put, read_one, word

from ragtrial.corpus.load import read_corpus
from ragtrial.errors import InputError


def ids(*paths, **globs):
    return [document.doc_id for document in read_corpus(paths, **globs).documents]


def test_a_folder_is_walked_in_order_and_nothing_goes_missing_silently(tmp_path):
    names = ["b.MD", "a/z.txt", "a/c d.md", ".git/x.md", ".hidden.md", "~$lock.docx", "logo.png"]
    put(tmp_path, dict.fromkeys(names, "Text.") | {"empty.md": " \n", "lfs.pdf": "version https://git-lfs"})
    corpus = read_corpus([tmp_path])
    assert [(each.doc_id, each.title) for each in corpus.documents] == [
        ("a/c d.md", "c d"),
        ("a/z.txt", "z"),
        ("b.MD", "b"),
    ]
    reasons = {file.path.name: file.reason for file in corpus.skipped}
    assert list(reasons) == ["empty.md", "lfs.pdf", "logo.png"]
    assert ".png files are not read" in reasons["logo.png"]
    assert "git lfs pull" in reasons["lfs.pdf"]
    assert ids(tmp_path / "a" / "z.txt") == ["z.txt"]


def test_colliding_ids_are_told_apart_in_any_order(tmp_path):
    put(tmp_path, dict.fromkeys(["en/docs/faq.md", "en/docs/only.md", "de/docs/faq.md"], "Text."))
    english, german = tmp_path / "en" / "docs", tmp_path / "de" / "docs"
    assert ids(english, german) == ["en/docs/faq.md", "only.md", "de/docs/faq.md"]
    assert ids(german, english) == ["de/docs/faq.md", "en/docs/faq.md", "only.md"]
    assert "its id is en/docs/faq.md" in read_corpus([english, german]).warnings[0]
    assert ids(english, english / "faq.md", english) == ["faq.md", "only.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names in any encoding")
def test_links_and_odd_names(tmp_path):
    put(tmp_path, dict.fromkeys(["real.md", "cafe\u0301.md", os.fsdecode(b"gr\xf6.md")], "Text."))
    for name, target in {"alias.md": "real.md", "loop": ".", "broken.md": "nowhere"}.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.txt")
    assert ids(tmp_path) == ["caf\u00e9.md", "gr\\xf6.md", "real.md"]
    assert {file.path.name for file in read_corpus([tmp_path]).skipped} == {"broken.md", "pipe.txt"}


def test_a_missing_path_or_nothing_readable_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No readable documents"):
        read_corpus([tmp_path])
    put(tmp_path, {"scan.pdf": pdf("")})
    with pytest.raises(InputError, match=r"scan\.pdf: .*OCR"):
        read_corpus([tmp_path])
    for missing in (tmp_path / "typo", ""):
        with pytest.raises(InputError, match="no file or folder"):
            read_corpus([tmp_path, missing])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = "The café’s crème brûlée costs 5 €.\n\nGröße: 2\n"
    assert read_one(tmp_path, "a.txt", text.replace("\n", newline).encode(encoding)).text == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Pracownik może wziąć urlop w każdym miesiącu, jeśli zgłosi to wcześniej. Opłata to pięć złotych."),
        ("cp1251", "Сотрудник может взять отпуск в любом месяце, если сообщит об этом заранее."),
        ("gb18030", "员工如果提前通知，可以在任何月份休假。费用为五十元。"),
    ],
)
def test_a_guessed_code_page_is_reported(tmp_path, encoding, text):
    corpus = read_corpus([put(tmp_path, {"a.txt": text.encode(encoding)})])
    assert corpus.documents[0].text == text
    assert codecs.lookup(corpus.warnings[0].partition("read as ")[2].partition(".")[0]).name == encoding


def test_pdf_pages_and_those_without_text(tmp_path):
    put(
        tmp_path, {"a.pdf": pdf(line("One."), "", line("Three."), password=""), "b.pdf": pdf(line("Scanned") + PICTURE)}
    )
    corpus = read_corpus([tmp_path])
    assert (corpus.documents[0].text, corpus.documents[0].page_starts) == ("One.\n\nThree.", [0, 4, 6])
    assert "a.pdf: no text on page 2" in corpus.warnings[0]
    assert "b.pdf: a picture and hardly any text on page 1" in corpus.warnings[1]


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("scan.pdf", lambda: pdf(PICTURE), "OCR"),
        ("locked.pdf", lambda: pdf(line("Text."), password="secret"), "password"),
        ("cut.pdf", lambda: pdf(line("Text."))[:60], "damaged"),
        ("cut.docx", lambda: word(paragraph("Text."))[:300], "damaged"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        ("blank.docx", lambda: word("<w:p/>"), "no text"),
        ("binary.txt", lambda: bytes(range(128)) * 4, "binary"),
        ("mixed.md", lambda: "Größe ".encode() * 20_000 + b"\ncaf\xe9 noir", "line 2"),
    ],
)
def test_an_unreadable_file_is_reported_and_the_rest_are_read(tmp_path, name, make, reason):
    corpus = read_corpus([put(tmp_path, {name: make(), "good.md": "Text."})])
    (skipped,) = corpus.skipped
    assert (skipped.path.name, len(corpus.documents)) == (name, 1)
    assert reason in skipped.reason


def test_a_broken_library_is_named_and_costs_only_the_files_that_need_it(tmp_path, monkeypatch):
    broken = {"docx.py": "raise ImportError('no docx')"}
    files = {"a.docx": word(paragraph("Text.")), "b.html": "<p>Page.</p>", "c.pdf": pdf(line("Print."))}
    monkeypatch.syspath_prepend(put(tmp_path / "libraries", broken))
    corpus = read_corpus([put(tmp_path / "docs", files)])
    assert [document.text.strip() for document in corpus.documents] == ["Page.", "Print."]
    assert [file.reason for file in corpus.skipped] == [
        "it needs a library that can't be loaded (no docx). Install ragtrial again."
    ]


def test_a_damaged_pdf_prints_nothing(tmp_path):
    put(tmp_path, {"cut.pdf": b"<html>", "good.md": "Text."})
    code = "import sys; from ragtrial.corpus.load import read_corpus; read_corpus(sys.argv[1:])"
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=True)
    assert result.stdout + result.stderr == b""


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        ({"include": ["*.MD"]}, ["a.md", "drafts/b.md", "hr/drafts/d.md"]),
        ({"include": ["hr/**"], "exclude": ["*.txt"]}, ["hr/drafts/d.md"]),
        ({"exclude": ["drafts"]}, ["a.md", "hr/c.txt"]),
        ({"exclude": ["/drafts", "docs/hr/*.txt"]}, ["a.md", "hr/drafts/d.md"]),
    ],
)
def test_globs(tmp_path, globs, expected):
    put(tmp_path / "docs", {name: name for name in ["a.md", "drafts/b.md", "hr/c.txt", "hr/drafts/d.md"]})
    assert ids("docs", **globs) == expected


def test_a_glob_that_does_nothing_is_named(tmp_path):
    put(tmp_path, {"a.md": "Text."})
    assert read_corpus([tmp_path], exclude=["darfts"]).warnings == ["--exclude 'darfts' matches no file."]
    with pytest.raises(InputError, match=r"--include '\*.pfd' matches no file"):
        ids(tmp_path, include=["*.pfd"])
    with pytest.raises(InputError, match="is no glob"):
        ids(tmp_path, include=["!a.md"])


def test_copies_are_kept_and_named(tmp_path):
    corpus = read_corpus([put(tmp_path, {"a.md": "Same text.", "old/a.txt": "Same\r\ntext.\n", "b.md": "Other."})])
    assert (len(corpus.documents), corpus.warnings) == (3, ["The same text is in a.md, old/a.txt."])


def test_colour_codes_are_no_text(tmp_path):
    assert read_one(tmp_path, "a.txt", "\x1b[1;32mDone\x1b[0m today.").text == "Done today."
