"""Web pages and MDX, where styles, icons, tabs and components decide what the text says."""

import pytest
from document_files import parsed

from ragtrial.records import Document
from ragtrial.synth.evidence.sections import sections_of
from ragtrial.text.words import words


def read(page, suffix=".html"):
    return parsed(suffix, page).text.strip()


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("Use 2<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math> kg", "Use 2 3/4 kg"),
        (
            "<math><msqrt><mi>a</mi><mo>+</mo><mn>1</mn></msqrt><mo>=</mo><msub><mi>x</mi><mn>2</mn></msub></math>",
            "√(a+1)=x_2",
        ),
        ("A <math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr></mtable></math> grid", "A […] grid"),
        (
            "Up to <span class=katex><span class=katex-mathml><math><semantics><msup><mn>2</mn><mn>8</mn></msup>"
            "<annotation>2^8</annotation></semantics></math></span><span class=katex-html>28</span></span>.",
            "Up to 2^8.",
        ),
        ("Up to <span class=MathJax>28</span><script type=math/tex>2^8</script>.", "Up to $2^8$."),
        (
            "€4<sup>50</sup> on the 3<sup>rd</sup>, 10<sup>&minus;4</sup>, 11<sub>2</sub>",
            "€4.50 on the 3rd, 10^−4, 11_2",
        ),
        ("<style>.c4{vertical-align:super}</style><span class=c1>10</span><span class=c4>5</span>", "10^5"),
        ("<style>p .a, b{text-decoration:underline line-through}</style><p>Pay <span class=a>8</span>6", "Pay 6"),
        ("<style>.a{text-decoration:line-through} .a.b{text-decoration:none}</style><i class='a b'>Pay</i>", "Pay"),
        ("<style>@media print{p{display:none}} a:hover{text-decoration:line-through}</style><p><a>Pay</a>", "Pay"),
        ("<style>.old{display:none}</style><p class=old>Pay 8.<p>Pay 6.", "Pay 6."),
        ("Pay <span style='TEXT-DECORATION-LINE: line-through'>8</span> 6", "Pay 6"),
        ("Pay <span class='text-sm line-through'>8</span><b class=text-decoration-line-through>7</b>6", "Pay 6"),
        ("<p class='hidden md:block'>Wide<p class='d-none d-lg-inline'>too<p class=d-none>Never", "Wide\n\ntoo"),
        ("9 <font face=Symbol>m</font>g, <span style='font-family:\"Wingdings\"'>ü</span>", "9 μg, ✓"),
        ("<p><span>Keys</span><span>20</span><span>2 weeks</span>", "Keys 20 2 weeks"),
        ("<p><span>Re</span><span>fund</span><p><span class=c1>20</span><span class=c2>25</span>", "Refund\n\n2025"),
        ("<div style='display:flex'><b>12</b><b>40</b></div><p>Seats<span class=badge>3</span>", "12 40\n\nSeats 3"),
        (
            "Press <img alt=Stop src=s.png>, <img src=t.png> or <button>Save</button> now.",
            "Press Stop, […] or Save now.",
        ),
        ("<p><img alt='A map of the depot' src=m.png><p>Open.<img alt=Logo>", "Open."),
        ("<ul><li><i class='fa fa-check'></i> Mail<li><i class='bi bi-x-lg'></i> Phone</ul>", "- ✓ Mail\n- ✗ Phone"),
        ("<ul><li><input type=checkbox checked> Mail<li><input type=checkbox> Phone</ul>", "- ☒ Mail\n- ☐ Phone"),
        ("<ol type=a><li>One<li value=4>Four</ol><ol reversed><li>Two<li>One</ol>", "a. One\nd. Four\n2. Two\n1. One"),
        ("<nav>Menu</nav>Page&#12;two <svg aria-label=of><img alt=dot></svg>\x0bnine", "Page two of nine"),
        ("<pre><div>a=1</div><div>2&gt;b</div></pre>", "```\na=1\n2>b\n```"),
        (
            "<p>Open.<aside class=warning>Not on Sundays.</aside><p>All the other days of the year.",
            "Open.\n\nNot on Sundays.\n\nAll the other days of the year.",
        ),
        ("Wait<s> only </s>7 or <b class=wysiwyg-strikethrough>8</b>9<del> or 3</del>.", "Wait 7 or 9."),
        ("<kbd>Ctrl</kbd><kbd>C</kbd> <kbd>Alt</kbd>+<kbd>4</kbd> 4<b class=sd-badge>500</b>", "Ctrl C Alt+4 4 500"),
        ("<code>10<sup>3</sup></code>", "`10^3`"),
        (
            "<style>b:before{content:'$'} b:after{content:' a Year'} .no::before{content:'\\2717'} i:after{content:'»'}"
            "</style><p>Pay <b>5</b><i>.</i><p class=no>Phone",
            "Pay $5 a Year.\n\n✗ Phone",
        ),
        (
            "<ol style='list-style-type: upper-roman'><li>One</ol><p>Or<ol class=loweralpha><li>Two",
            "I. One\n\nOr\n\na. Two",
        ),
        ("<ol start=3><li>Pay</li><ol type=a><li>Cash</li></ol><li>Go</li></ol>", "3. Pay\n  a. Cash\n4. Go"),
        ("<ul><li><span class=twemoji><svg></svg></span> Phone</ul>", "- […] Phone"),
        (
            "<p>Keys are cut at the depot.<p>Open <span class=menu>File</span>.",
            "Keys are cut at the depot.\n\nOpen File.",
        ),
        (
            "<main><p>Keys are cut at the depot.</p><aside class=sidebar>Not in May.</aside>"
            "<div class=related>See <a href=a>other keys</a></div><blockquote>No.<footer>Ann</footer></blockquote>",
            "Keys are cut at the depot.\n\nNot in May.\n\nNo.\n\nAnn",
        ),
        ("<p>Was <s>8<p>Now 6<sup>1<p>Open <span hidden>x<p>daily", "Was\n\nNow 6^1\n\nOpen\n\ndaily"),
        ("<style>.n::before{content:'−'}</style><p>Store at <span class=n>18</span> °C", "Store at −18 °C"),
        ("<style>li::before{content:'-'}</style><ul><li>18 seats</ul>", "- 18 seats"),
        ("<p>Level 4<span style='display:inline-block;margin:9px'>500</span> seats", "Level 4 500 seats"),
        ("<p>From 1<span style='display:inline-block'>8</span> seats", "From 18 seats"),
        (
            "<table><tr><th>Plan<th>Size<th>Fee<tr><td rowspan=0>Solo<td>S<td>4<tr><td>M<td>6</table>",
            "| Plan | Size | Fee |\n| --- | --- | --- |\n| Solo | S | 4 |\n| Solo | M | 6 |",
        ),
    ],
)
def test_html_says_what_a_browser_shows(page, text):
    assert read(page) == text


@pytest.mark.parametrize(
    ("icon", "text"),
    [
        ("<img src=a.png alt='Not included'>", "Not included"),
        ("<p><img src=/img/tick.svg alt=''></p>", "✓"),
        ("<svg role=img aria-label=Included><path/></svg>", "Included"),
        ("<svg><title>Yes</title></svg>", "Yes"),
        ("<svg class='lucide lucide-x'></svg>", "✗"),
        ("<svg aria-hidden=true></svg><span class=sr-only>No</span>", "No"),
        ("<i class='fas fa-times' aria-hidden=true></i>", "✗"),
        ("<span class=material-icons>check_circle</span>", "✓"),
        ("<span class=yes></span>", "✓"),
        ("<span class=material-icons>check_box_outline_blank</span>", "✗"),
        ("<button>$49</button>", "$49"),
        ("<span class=icon-check><svg></svg></span>", "✓"),
        ("<span aria-label=Soon><svg></svg></span>", "Soon"),
        ("<img src=a.png>", "[…]"),
        ("<svg></svg>", "[…]"),
        ("<table><tr><th>Size<th>Fee<tr><td>S<td>2</table>", "Size, Fee; S, 2"),
        ("<span style='text-decoration:line-through'>4</span>", ""),
    ],
)
def test_a_cell_keeps_its_value(icon, text):
    content = parsed(".html", f"<table><tr><th>Part<th>Plan<tr><td>Lock<td>{icon}</td></tr></table>")
    assert content.text.splitlines()[2] == f"| Lock | {text} |"
    assert bool(content.warnings) == (text == "[…]")


ONE, TWO = "<p>Ten seats.</p>", "<p>Fifty seats.</p>"
TABS = {
    "ARIA": f"""<nav><div role=tablist>
        <button role=tab id=s>Solo</button><button role=tab id=t>Team</button></div></nav>
        <div role=tabpanel aria-labelledby=s>{ONE}</div><div role=tabpanel aria-labelledby=t hidden>{TWO}</div>""",
    "Bootstrap": f"""<ul class="nav nav-pills"><li><a data-toggle=pill href=#a>Solo</a><li><a href=#b>Team</a></ul>
        <div class=tab-content><div class=tab-pane id=a>{ONE}</div><div class=tab-pane id=b>{TWO}</div></div>""",
    "Docusaurus": f"""<div class=tabs-container><ul role=tablist><li role=tab>Solo<li role=tab>Team</ul>
        <div><div role=tabpanel>{ONE}</div><div role=tabpanel hidden>{TWO}</div></div></div>""",
    "MkDocs": f"""<div class=tabbed-set><input type=radio id=a><input type=radio id=b>
        <div class=tabbed-labels><label for=a>Solo</label><label for=b>Team</label></div>
        <div class=tabbed-content><div class=tabbed-block>{ONE}</div><div class=tabbed-block>{TWO}</div></div></div>""",
    "Sphinx": f"""<div class=sd-tab-set><input type=radio id=a><label class=sd-tab-label for=a>Solo</label>
        <div class=sd-tab-content>{ONE}</div><input type=radio id=b><label class=sd-tab-label for=b>Team</label>
        <div class=sd-tab-content>{TWO}</div></div>""",
    "VitePress": f"""<div class=vp-code-group><div class=tabs><input type=radio><label>Solo</label><input type=radio>
        <label>Team</label></div><div class=blocks><div>{ONE}</div><div>{TWO}</div></div></div>""",
    "Bulma": f"""<div class=tabs><ul><li class=is-active><a>Solo</a><li><a>Team</a></ul></div>
        <div class=content-tab>{ONE}</div><div class="content-tab is-hidden">{TWO}</div>""",
    "UIkit": f"<ul uk-tab><li><a href=#>Solo</a><li><a href=#>Team</a></ul>\n"
    f"<ul class=uk-switcher><li>{ONE}<li>{TWO}</ul>",
    "jQuery UI": f"""<div id=tabs><ul><li><a href=#t1>Solo</a><li><a href=#t2>Team</a></ul>
        <div id=t1>{ONE}</div><div id=t2 style=display:none>{TWO}</div></div>""",
    "onclick": f"""<style>.city{{display:none}}</style><div><button onclick="show('a')">Solo</button>
        <button onclick="show('b')">Team</button></div>
        <div id=a class=city>{ONE}</div><div id=b class=city>{TWO}</div>""",
    "Alpine": f"""<div><button @click="t=1">Solo</button><button @click="t=2">Team</button></div>
        <div x-show="t==1">{ONE}</div><div x-show="t==2" style="display:none">{TWO}</div>""",
    "Shoelace": f"""<sl-tab-group><sl-tab slot=nav panel=a>Solo</sl-tab><sl-tab slot=nav panel=b>Team</sl-tab>
        <sl-tab-panel name=a>{ONE}</sl-tab-panel><sl-tab-panel name=b>{TWO}</sl-tab-panel></sl-tab-group>""",
    "attributes": f"<div class=tabs><div class=tab data-title=Solo>{ONE}</div>"
    f"<div class=tab data-title=Team hidden>{TWO}</div></div>",
}
MARKDOWN_TABS = {
    "Docusaurus": """import Tabs from '@theme/Tabs';\n\n<Tabs>\n  <TabItem value="s" label="Solo" default>
\nTen seats.\n
  </TabItem>\n  <TabItem\n value="t"\n label='Team'>Fifty seats.</TabItem>\n</Tabs>""",
    "listed values": """<Tabs values={[\n{label: 'Team', value: 't'},\n{label: 'Solo', value: 's'},\n]}>
<TabItem value="s">Ten seats.</TabItem><TabItem value="t">Fifty seats.</TabItem></Tabs>""",
    "Nextra": "<Tabs items={['Solo', 'Team']}>\n<Tabs.Tab>Ten seats.</Tabs.Tab>\n"
    "<Tabs.Tab>Fifty seats.</Tabs.Tab>\n</Tabs>",
    "Mintlify": '<Tabs>\n<Tab title="Solo" icon={<Bike />}>\nTen seats.\n</Tab>\n'
    '<Tab title="Team">\nFifty seats.\n</Tab>\n</Tabs>',
    "MkDocs": '=== "Solo"\n\n    Ten seats.\n\n=== "Team"\n\n    Fifty seats.\n',
    "MyST": "::::{tab-set}\n:::{tab-item} Solo\nTen seats.\n:::\n:::{tab-item} Team\nFifty seats.\n:::\n::::",
    "Hugo": '{{< tabs >}}\n{{% tab "Solo" %}}Ten seats.{{% /tab %}}\n'
    '{{< tab name="Team" >}}Fifty seats.{{< /tab >}}{{< /tabs >}}',
    "GitBook": '{% tabs %}\n{% tab title="Solo" %}\nTen seats.\n{% endtab %}\n'
    '{% tab title="Team" %}\nFifty seats.\n{% endtab %}\n{% endtabs %}',
}


@pytest.mark.parametrize("kind", TABS)
def test_each_html_tab_keeps_its_label(kind):
    content = parsed(".html", f"<h1>Plans</h1>{TABS[kind]}<p>Prices include tax.")
    assert content.text == "# Plans\n\nSolo: Ten seats.\n\nTeam: Fifty seats.\n\nPrices include tax.\n"
    assert not content.warnings


@pytest.mark.parametrize("kind", MARKDOWN_TABS)
def test_each_markdown_tab_keeps_its_label(kind):
    assert read(MARKDOWN_TABS[kind], ".mdx") == "Solo: Ten seats.\n\nTeam: Fifty seats."


def test_a_tab_labels_its_headings():
    page = TABS["Docusaurus"].replace("<p>", "<h2>Size</h2><p>")
    source = '<Tab title="Solo">\n## Size\n\nTen seats.\n</Tab>\n<Tab title="Team">\n## Size\n\nFifty seats.\n</Tab>'
    assert read(page) == read(source, ".mdx") == "## Solo: Size\n\nTen seats.\n\n## Team: Size\n\nFifty seats."


@pytest.mark.parametrize(
    "source",
    [
        '<Tab title="Solo">\n<Tab title="EU">Ten.</Tab>\n\n## Size\n\nSmall.\n</Tab>',
        '=== "Solo"\n\n    === "EU"\n\n        Ten.\n\n    ## Size\n\n    Small.',
        '{% tab title="Solo" %}\n{% tab title="EU" %}Ten.{% endtab %}\n## Size\n\nSmall.\n{% endtab %}',
    ],
)
def test_a_tab_labels_its_headings_past_an_inner_tab(source):
    lines = [line.strip() for line in read(f"{source}\n\n## Tax", ".mdx").split("\n\n")]
    assert lines == ["Solo: EU: Ten.", "## Solo: Size", "Small.", "## Tax"]


def test_a_tab_that_only_a_script_fills_is_a_gap():
    tabs = "<div role=tablist><a role=tab>Solo</a><a role=tab aria-selected=true>Team</a></div>"
    content = parsed(".html", f"{tabs}<div role=tabpanel>{TWO}</div>")
    assert content.text == "Solo: […]\n\nTeam: Fifty seats.\n"
    assert "1 place" in content.warnings[0]


@pytest.mark.parametrize(
    "page",
    [
        "<h3><button data-bs-target=#a>Pets</button></h3><div id=a class=d-none>Dogs only.</div>",
        "<style>.panel{display:none}</style><button class=accordion>Pets</button><div class=panel>Dogs only.</div>",
        "<div class=faq-item><h3>Pets</h3><div style='display:none'>Dogs only.</div></div>",
        "<style>.c{display:none} .c.open{display:block}</style><p>Pets<p class=c>Dogs only.",
        "<dl><dt>Pets<dd hidden>Dogs only.</dl>",
        "<details><summary>Pets</summary>Dogs only.</details>",
        "<details><summary>Pets</summary><div style='display:none;height:0px'>Dogs only.</div></details>",
        "<div onclick=flip()>Pets</div><div class=hidden>Dogs only.</div>",
        "<button>Pets</button><div hidden>Dogs only.</div>",
    ],
)
def test_a_collapsed_answer_is_read_with_its_question(page):
    assert read(page).lstrip("# ") == "Pets\n\nDogs only."


def test_other_hidden_text_is_left_out_with_a_warning():
    content = parsed(".html", "<p>Pay 6.</p><div hidden>The old fee was 8 euros.</div>")
    assert content.text == "Pay 6.\n"
    assert 'hidden text is left out: "The old fee was 8 euros."' in content.warnings[0]


@pytest.mark.parametrize(
    "menu",
    [
        "<div><b>2 languages</b><ul><li><a hreflang=nl href=/a>NL</a><li><a hreflang=sv href=/b>SV</a></ul></div>",
        "<ul><li><a href=/nl/keys>Nederlands</a><li><a href=/pt-BR/keys>Português</a></ul>",
        "<div class=language-switcher><span>English</span><span>Dansk</span></div>",
    ],
)
def test_a_language_menu_is_left_out(menu):
    assert (
        read(f"<main>{menu}<p>Keys are made at the depot within a day.</main>")
        == "Keys are made at the depot within a day."
    )


def test_a_list_of_languages_that_the_text_introduces_stays():
    assert "Go" in read("<main><p>There are kits for:<ul><li><a href=/go/>Go</a><li><a href=/js/>JS</a></ul></main>")


@pytest.mark.parametrize("line", ["<p><font color=red>Pay.", "<div>Pay.", "<li><b><i>Pay.", "<span>Pay.<br>"])
def test_unclosed_tags_do_not_count_as_nesting(line):
    assert read(line * 600).count("Pay.") == 600


def test_no_question_can_rest_on_a_gap():
    page = """<h1>Keys</h1><p>Keys are cut daily. Press <img src=a.png>(twice) to order.
        <table><tr><th>Key<th>Spare<tr><td>Front<td><svg></svg><tr><td>Back<td>2</table>"""
    sections = sections_of(Document(doc_id="keys", text=read(page)))
    lines = [line.text for section in sections for line in section.lines]
    assert lines == ["Keys are cut daily.", "| Key | Spare |", "| Back | 2 |"]


@pytest.mark.parametrize(
    "table",
    [
        "<table><tr class=header><th>Plan<th>Share<th>Fee<tr><td>Solo<td class=share><td>5</table>",
        "<table><tr><th>Plan<th>Share<th>Fee<tr><td>Solo<td style='visibility:hidden'>9<td>5</table>",
        "<table role=presentation><tr><td><p>Plan<td><p>Share<td><p>Fee<tr><td><p>Solo<td><p><td><p>5</table>",
    ],
)
def test_a_table_keeps_its_header_and_its_columns(table):
    page = f"<p>Every plan is billed by the month, and can end on any day.</p>{table}"
    assert read(page).endswith("| Plan | Share | Fee |\n| --- | --- | --- |\n| Solo |  | 5 |")


def test_a_confluence_macro_without_a_body_is_a_gap_unless_it_is_navigation():
    macro = '<ac:structured-macro ac:name="{}"><ac:parameter ac:name="body">1/2</ac:parameter></ac:structured-macro>'
    assert read(f"{macro.format('toc')}<p>Add {macro.format('mathinline')} litre.</p>") == "Add […] litre."


def test_confluence_macros():
    page = """<p>See <ac:link><ri:page ri:content-title="Keys"/></ac:link> by <time datetime="2031-05-02"/>
        <ac:emoticon ac:name="cross"/></p>
        <ac:structured-macro ac:name="code"><ac:parameter ac:name="language">sh</ac:parameter>
        <ac:plain-text-body><![CDATA[lock <id> && echo]]></ac:plain-text-body></ac:structured-macro>
        <ac:structured-macro ac:name="expand"><ac:parameter ac:name="title">Lost one?</ac:parameter>
        <ac:rich-text-body><p>Pay 9.</p></ac:rich-text-body></ac:structured-macro>
        <ac:structured-macro ac:name="include"><ac:parameter ac:name="">Fees</ac:parameter></ac:structured-macro>"""
    assert read(page).split("\n\n") == [
        "See Keys by 2031-05-02 ✗",
        "```\nlock <id> && echo\n```",
        "Lost one?",
        "Pay 9.",
        "[…]",
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "export const fee = 7;\nexport const all = {\n  a: 1,\n};\n\nPay {fee} of {all.a} at /{id}.",
            "Pay 7 of […] at /{id}.",
        ),
        ("import {\n  Fee,\n} from './fee';\n\nPay <Fee plan='a' /> now.", "Pay […] now."),
        (
            '<ResponseField name="ids" type="List<int>" required>\n  The keys.\n</ResponseField>',
            "ids (List<int>, required): The keys.",
        ),
        ('<Accordion title="Pets?" defaultOpen={false}>Dogs.</Accordion>', "Pets?\n\nDogs."),
        (
            "10<sup><b>3</b></sup>, 10<sup>*6*</sup>, 5<sup><a href=#n>1</a></sup>, 9<sup>*</sup>",
            "10^3, 10^6, 5[1], 9*",
        ),
        ("A | B\n-|-\n| 4<br/>500 | a<br>b", "| A | B |\n| --- | --- |\n| 4; 500 | a b |"),
        ("Wait {--20--}{++25++} days, pay {~~8~>6~~}.{>>Or 7?<<}", "Wait 25 days, pay 6."),
        ('--8<-- "fees.md"', "[…]"),
        ('<Plan name="Team" price="$99">Ten seats.</Plan>', "Team ($99): Ten seats."),
        ("Pay <Fee />(monthly).", "Pay […](monthly)."),
        ('<Card title="Solo">\n- Ten seats\n</Card>', "Solo:\n\n- Ten seats"),
        ("Press <kbd>Ctrl</kbd><kbd>C</kbd>.", "Press Ctrl C."),
        ('Level <span>4</span><span class="size">500</span> seats', "Level 4 500 seats"),
        ('A <Tooltip title="More">fee</Tooltip> of List<String>.', "A fee of List<String>."),
        ('??? question "Pets?"\n\n    Dogs.\n\n:::warning[Solo only]\nNo.\n:::', "Pets?\n\nDogs.\n\nSolo only: No."),
        ("Pay <s>8</s> <span style={{textDecoration: 'line-through'}}>7</span> ~~6\n5~~ 4.", "Pay 4."),
        ('Pay <span style="text-decoration: line-through">8</span>4 per 10<sup>-3</sup>.', "Pay 4 per 10^-3."),
        (
            "A | B | C\n-|-|-\n![Yes](y.png) | <Icon icon='xmark' /> | <i class='fa fa-check'></i>",
            "| A | B | C |\n| --- | --- | --- |\n| Yes | ✗ | ✓ |",
        ),
    ],
)
def test_mdx_says_what_the_page_shows(source, text):
    assert read(source, ".mdx") == text


def test_a_linked_mark_is_a_note_and_a_raised_digit_never_joins_its_number():
    text = parsed(".html", '<p>Take 25<sup>3</sup>, or 750<sup><a href="#n2">2</a></sup>.</p>').text
    assert text == "Take 25³, or 750[2].\n"
    assert words("25³ and 1½") == ["25", "3", "and", "1", "1", "2"]


@pytest.mark.parametrize(
    "tasks",
    [
        '<ul class="inline-task-list"><li class="checked">Backups<li>SSO</ul>',
        '<ul><li><div class="checkbox checkbox-on"></div>Backups<li><div class="checkbox checkbox-off"></div>SSO</ul>',
    ],
)
def test_an_exported_wiki_page_keeps_its_ticks_and_loses_its_frame(tasks):
    frame = '<ol id="breadcrumbs"><li><a href="a">Ops</a></ol><div class="page-metadata">Created by Ann</div>'
    page = f'{frame}<h1>Plan</h1>{tasks}<p>Kept for <input value="42" readonly> days</p>'
    assert parsed(".html", page).text == "# Plan\n\n- ☒ Backups\n- ☐ SSO\n\nKept for 42 days\n"
