"""A system's reasoning is kept in the run, and left out of every score."""

import pytest

import ragtrial
from ragtrial.evaluate.scoring.reasoning import without_reasoning
from ragtrial.records import Row


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("<think>\nMaybe 9? See ```x\n</think>\n\nAt ten.", "At ten."),
        (" <THINKING>a</THINKING><think>b</think>At ten.", "At ten."),
        ("Maybe 9.\n</think>\nAt ten.", "At ten."),
        ("Maybe 9.</think>At ten.", "At ten."),
        ("[THINK]Maybe 9.[/THINK]At ten.", "At ten."),
        ("One moment.<think>Maybe 9.</think>At ten.", "One moment.\nAt ten."),
        ("<think>Maybe 9, or", ""),
        ("It wraps its reasoning in <think> and </think> tags.", None),
        ("End the block with `</think>`, or with </think> alone.", None),
        ("Like this:\n```\n<think>notes</think>\n```", None),
        ("[Reasoning](https://example.com) explains it.", None),
    ],
)
def test_reasoning_is_cut_and_tags_that_are_spoken_of_are_not(output, answer):
    assert without_reasoning(Row(id="1", input="When?", output=output)).output == (output if answer is None else answer)


@pytest.mark.parametrize("recorded", [True, False])
def test_neither_code_nor_judge_scores_it(server, recorded):
    fact = "The depot opens at ten."
    reply = {"output": f"<think>\nMost shops sell 45 parrots.\n</think>\n{fact}", "contexts": [fact]}
    row = {"input": "When does the depot open?", "reference": fact} | (reply if recorded else {})
    target = None if recorded else lambda question: reply
    (scored,) = ragtrial.score([row], target=target, judge="openai:m", metrics="faithfulness,similarity").rows
    assert [score.value for score in scored.scores.values()] == [1, 1]
    assert scored.output == reply["output"]
