import pytest

from ragtrial.judges.answer import read_answer
from ragtrial.judges.exact.check import ExactCheck
from ragtrial.judges.local.conflicts import conflict
from ragtrial.judges.local.questions import as_statement, is_yes_or_no
from ragtrial.judges.protocol import GroundingCase

MANUAL = """Install it with `pip install kilnctl`. Settings live in `~/.kiln/config.toml`, or in KILN_HOME.
The `mode` is `bisque` or `glaze`. Write to help@kiln.test, or see https://docs.kiln.test/guide/firing.

```sh
kiln fire start my-batch --ramp-rate 80 -q
curl https://api.kiln.test/v2/ovens/{id}/log
```

```python
import kiln
oven = kiln.Oven(mode="bisque", vent=False, hold_minutes=None)
oven.preheat(120)
```

```yaml
oven:
  max_temp: 1280
```"""
PLANS = """| Plan | Kilns | Monthly | Yearly | Alerts |
|---|---|---|---|---|
| Hobby | 2 | $12 | $120 | No |
| Studio | 8 | $40 | $400 | Yes |
| Studio Plus | 30 | $90 | $900 | Yes |"""
SIDEWAYS = "| | Mini | Maxi |\n|--|--|--|\n| Weight | 31 kg | 74 kg |\n| Depth | 45 cm | 62 cm |"
COLD = "Glaze is stored at -4 °C for 4 weeks. Sales changed by -7%. The shed stays at 15 °C. Fire for 5-10 hours."

OPTIONS = """- `max_shelves`, how many shelves fit. (Default 6)
- `max_half_shelves`, how many half shelves fit. (Default 14)

The fan runs with `fan=True`, the default. To stop the fan during a firing:

```python
kiln.Oven(fan=False)
```"""


def faults(answer, question="How does it work?"):
    case = GroundingCase(question, (MANUAL, PLANS, SIDEWAYS, COLD, OPTIONS), answer)
    parts = read_answer(answer, case.passages)
    check = ExactCheck(case, parts)
    return [found.words for part in parts if (found := check.mismatch(part))]


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Pass `open_vent=False`.", "open_vent"),
        ("Set KILN_DIR first.", "KILN_DIR"),
        ("Add `--ramp`.", "--ramp"),
        ("Add `-Q`.", "-Q"),
        ("Run `kiln burn start`.", "kiln burn"),
        ("Run `pip install kiln-ctl`.", "kiln-ctl"),
        ("Edit `~/.kiln/config.yaml`.", "~/.kiln/config.yaml"),
        ("It raises `OvenError`.", "OvenError"),
        ('Use `mode="raku"`.', 'mode="raku'),
        ("```python\noven.warm_up(120)\n```", "warm_up"),
        ("```python\nkiln.Oven(vent=True)\n```", "vent=True"),
        ("```python\nkiln.Oven(hold_minutes=False)\n```", "hold_minutes=False"),
        ("```yaml\noven:\n  top_temp: 1200\n```", "top_temp"),
        ("```\nkiln fire start mugs --speed 80\n```", "--speed"),
        ("```sh\ncurl https://api.kiln.test/v3/ovens/7/log\n```", "https://api.kiln.test/v3/ovens/7/log"),
        ("See [the guide](https://docs.kiln.test/guide/cooling).", "https://docs.kiln.test/guide/cooling"),
        ("Write to support@kiln.test.", "support@kiln.test"),
        ("Keep glaze at 4 °C.", "4"),
        ("The shed stays at −15 °C.", "−15"),
        ("The Hobby plan costs $40 monthly.", "$40"),
        ("Studio covers 30 kilns.", "30"),
        ("The yearly price of Studio is $40.", "$40"),
        ("The Mini weighs 74 kg.", "74 kg"),
        ("Hobby includes alerts.", ""),
        ("| Plan | Monthly | Yearly |\n|--|--|--|\n| Studio | $400 | $40 |", "$400"),
        ("With Hobby you get:\n- 8 kilns", "8"),
        ("- **Max shelves:** 14", "14"),
        ("| Option | Default |\n|--|--|\n| `max_half_shelves` | 6 |", "6"),
        ("Stop the fan:\n```python\nkiln.Oven(fan=True)\n```", "fan=True"),
    ],
)
def test_an_exact_thing_that_the_passages_lack_is_found(answer, wrong):
    assert faults(answer) == [wrong]


@pytest.mark.parametrize(
    "answer",
    [
        "Pass `vent=False` to `kiln.Oven()`, or set KILN_HOME.",
        "Run `kiln fire start blue-mugs --ramp-rate 65`.",
        "Name it something like `spring_sale`.",
        "Edit `config.toml`.",
        '```python\nimport kiln\n\nbig = kiln.Oven(mode="glaze")  # our_oven\nprint(big.preheat(90))\n```',
        "```sh\ncd studio && pip install -U kilnctl\ncurl -s https://api.kiln.test/v2/ovens/42/log\n```",
        '```python\nkiln.Oven("https://potters.example.com/hook")\n```',
        "```yaml\noven:\n  max_temp: 1100\n```",
        "See [the guide](https://docs.kiln.test/guide/firing/#top), or write to help@kiln.test.",
        "Keep glaze at minus 4 degrees. It lasts 4 weeks. Sales fell 7%. Fire for 5 - 10 hours.",
        "Studio costs $40 monthly, or $400 a year, for 8 kilns.",
        "Studio Plus covers 30 kilns, while Hobby covers 2.",
        "- Max shelves: 6\n- Max half-shelves: 14\n- Max shelves in my studio: 14",
        "Stop the fan:\n```python\nkiln.Oven(fan=False)\n```\nStart the fan:\n```python\nkiln.Oven(fan=True)\n```",
        "Hobby has no alerts. Studio includes alerts.",
        "The Maxi weighs 74 kg and is 62 cm deep.",
        "| Plan | Monthly | Alerts |\n|--|--|--|\n| Hobby | $12 | No |\n| Studio | $40 | Yes |",
    ],
)
def test_documented_names_and_the_readers_own_values_pass(answer):
    assert faults(answer) == []


def test_a_name_from_the_question_passes():
    assert faults("`glaze_temp` is not needed.", "Do I need glaze_temp?") == []


@pytest.mark.parametrize(
    ("answer", "conflicts"), [("It is kept at 4 °C.", True), ("At −4 °C.", False), ("4 degrees below zero", False)]
)
def test_grading_notices_another_sign_than_the_reference(answer, conflicts):
    assert bool(conflict("How cold is glaze kept?", "-4 °C", answer)) == conflicts


@pytest.mark.parametrize("question", ["True or false: glaze can be frozen.", "Glaze can be frozen. True or false?"])
def test_true_or_false_asks_about_its_statement(question):
    assert is_yes_or_no(question) and as_statement(question, "") == "Glaze can be frozen."
