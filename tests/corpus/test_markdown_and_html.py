import pytest
from document_files import parsed, read_one

FEES = "| Plan | Fee |\n| --- | --- |\n| City | 5 |"


@pytest.mark.parametrize(
    ("source", "title", "url", "text"),
    [
        ('---\ntitle: "A: \\"b\\""\nurl: /a # moved\n---\n\n# H\n', 'A: "b"', "/a", "# H\n"),
        ("---\nseo:\n  title: No\ntitle: >-\n  Two\n  lines\n---\nText", "Two lines", None, "Text"),
        ("+++\ntitle = 'T'\n+++\nText", "T", None, "Text"),
        ("---\ntags: [x\n---\n# The **plan** #\n", "The plan", None, "# The **plan** #\n"),
        ("---\nJust prose.\n\n---\nMore", "a", None, "---\nJust prose.\n\n---\nMore"),
        ("```\n# code\n```\nReal\n====\n", "Real", None, "```\n# code\n```\nReal\n====\n"),
    ],
)
def test_markdown_front_matter_and_title(tmp_path, source, title, url, text):
    document = read_one(tmp_path, "a.md", source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (document.title, document.url, document.text) == (title, url, text)


@pytest.mark.parametrize("tags", ["[hr, 'pay rise']", "hr, pay rise", "\n  - hr\n  - pay rise"])
def test_markdown_tags(tags):
    assert parsed(".md", f"---\ntags: {tags}\n---\nText").tags == ["hr", "pay rise"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("See [the fees](a_(b).md 'x') ![a map](m.png)now.", "See the fees now."),
        ("See [fees][1] and [rules], not [this].\n\n[1]: /f\n[rules]: /r", "See fees and rules, not [this]."),
        ("Ask <help@example.com> or [[Desk|the desk]].[^a]", "Ask help@example.com or the desk.[a]"),
        ("See [AUTOTITLE](/fees).", "See […]."),
        ("[Docs]({{ site.baseurl }}{% link a.md %}) of {% data product %} help.", "Docs of […] help."),
        ("---\nfee: 5\n---\nIt is {{ page.fee }}.\n{% assign a = 1 %}", "It is 5."),
        ("{% if a %}Ten{% else %}Two{% endif %} days{% comment %}no{% endcomment %}.", "Ten days."),
        ("{{< note >}}Pay.{{< /note >}} {% raw %}{{ a.b }}{% endraw %} {{name}}", "Pay. {{ a.b }} {{name}}"),
        ("`[a](b)`\n```\n{{ x }} <b>y</b>\n```", "`[a](b)`\n```\n{{ x }} <b>y</b>\n```"),
        ("A<!-- no --> <b>fee</b> of ~~9~~ 5&nbsp;&euro; for <your-name>\\.", "A fee of 5 € for <your-name>."),
        ("> [!NOTE]\n> Pay first.\n\n:::tip\n## Fees {#fees}\n{: .wide}\n:::", "Pay first.\n\n## Fees"),
        ("It costs 750<sup>1</sup> per m<sup>2</sup>.", "It costs 750[1] per m^2."),
        ("Take 25<sup>3</sup> or 40 feet<sup>2</sup> for $90<sup>2</sup>.", "Take 25³ or 40 feet² for $90[2]."),
        ("Fees\n\n{% include fees.md %}\n\nAsk us.", "Fees\n\n[…]\n\nAsk us."),
        ("> Run:\n> ```\n> a\\_b\n> ```\n\n>5 days", "Run:\n```\na\\_b\n```\n\n>5 days"),
        ("- ```\n  [a](b)\n  ```\n- See [fees](f).", "- ```\n  [a](b)\n  ```\n- See fees."),
        ("Plan | Fee\n-|-\nNo fees yet.", "| Plan | Fee |\n| --- | --- |\n\nNo fees yet."),
        ("Plan | Fee |\n:-- | --: | --\nCity | 5", FEES),
        ("<table><tr><th>Plan<th>Fee<tr><td>City<td>5</table>", FEES),
    ],
)
def test_markdown_reads_as_its_reader_sees_it(source, text):
    assert parsed(".md", source).text.strip() == text


CONTENT = "<h1>Refunds<a class=headerlink href=#r>¶</a></h1><p>A refund takes\n<b>14</b> days, from the day we get it."
LINKS = "<a href=/a>Home</a> <a href=/b>Shop</a> <a href=/c>Blog</a>"


@pytest.mark.parametrize(
    "page",
    [
        f"<header>Shop</header><div>Sale now on!</div><main><nav>{LINKS}</nav>{CONTENT}</main><footer>Legal</footer>",
        f"<header>Shop</header><div class='site-nav'>Menu</div><article>{CONTENT}</article><aside>Ads</aside>",
        f"<div>{LINKS}</div><div class=has-sidebar>{CONTENT}</div><div id=cookie-banner>We use cookies</div>",
        f"<table><tr><td>{LINKS}<td>{CONTENT}</table>",
        f"<script>no()</script><style>p{{}}</style></body>{CONTENT}<p hidden>No<p style='display: none'>No<!-- no -->",
    ],
)
def test_html_without_the_site_around_it(page):
    content = parsed(".html", f"<title>Shop</title><link rel=canonical href=https://example.com/r>{page}")
    assert content.text == "# Refunds\n\nA refund takes 14 days, from the day we get it.\n"
    assert (content.title, content.url) == ("Refunds", "https://example.com/r")


def test_html_lists_code_and_answers_that_open_at_a_click():
    page = """<ol start=3><li>Run <code>a b</code><ul><li>twice</ul></ol><pre>  x &lt; 1\n# y</pre><p># 1 seller
        <div><button aria-expanded=false>Can I pay late?</button><div role=region hidden>Yes.</div></div>"""
    assert parsed(".html", page).text.split("\n\n") == [
        "3. Run `a b`\n  - twice",
        "```\n  x < 1\n# y\n```",
        "\\# 1 seller",
        "Can I pay late?",
        "Yes.\n",
    ]


def test_each_row_of_an_html_table_can_be_read_under_one_header():
    page = """<table><caption>Fees</caption><tr><th rowspan=2>Plan<th colspan=2>Fee<tr><th>Month<th>Year
        <tr><td rowspan=2>City<td>5<td>50<tr><td colspan=2>Free<tr><td colspan=2>Total<td>50</table>"""
    assert parsed(".html", page).text.splitlines()[2:] == [
        "| Plan | Fee Month | Fee Year |",
        "| --- | --- | --- |",
        "| City | 5 | 50 |",
        "| City | Free | Free |",
        "| Total |  | 50 |",
    ]


def test_a_first_row_of_values_is_no_header():
    text = parsed(".html", "<table><tr><td>Deposit<td>50 €<tr><td>Key<td>9 €</table>").text
    assert text.startswith("|  |  |\n| --- | --- |\n| Deposit | 50 € |")


def test_html_encodings_and_pages_without_content():
    assert parsed(".html", "<meta charset=koi8-r><p>Отпуск".encode("koi8-r")).text == "Отпуск\n"
    assert parsed(".html", "<meta charset=iso-8859-1><p>Café").text == "Café\n"
    assert "redirects" in parsed(".html", "<meta http-equiv=Refresh content='0; url=/b'><p>Moved")
    assert "from a browser" in parsed(".html", "<div id=app></div><script src=app.js></script>")
