import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model import Says, advocate, item
from support.project import BUG

from ab_review.models.replies import UnusableReply, extract

FIELDS = ["position", "evidence", "strongest_point", "weakest_point"]
DRAFT = json.dumps(advocate() | {"position": "a draft"})
WRAPPINGS = [
    "@",
    "\ufeff@",
    "```json\n@\n```",
    "Here it is:\n\n```\n@\n```\nAsk me for {more} or {} if needed.",
    'The code has `{ retries: 3` and `{"a": 1}` in it.\n@\nIt lacks a closing }.',
    f"<think>\nPerhaps {DRAFT}, or {{ not\n</think>\n@",
    f"Perhaps {DRAFT}\n</think>\n\n@",
    f"A draft:\n{DRAFT}\nAnd the answer:\n@",
    'A draft: {"position": "unfinished", ...\nAnd the answer:\n@',
    "[@]",
    "func() {}\n" * 400 + "@",
]
SCRAPS = [*"{}[]\"'\\,:\n é", "```", "```json\n", ",}", "\n</think>", "<think>", DRAFT, "{position: 1, evidence: []}"]
TEXT = st.lists(st.sampled_from(SCRAPS), max_size=6).map("".join)
REPLIES = st.builds(
    lambda position, quotes: advocate(*map(item, quotes)) | {"position": position}, TEXT, st.lists(TEXT, max_size=3)
)
INDENTS = st.sampled_from([None, 0, 2])


@given(REPLIES, INDENTS, st.sampled_from(WRAPPINGS), st.booleans())
def test_a_wrapped_reply_reads_as_the_clean_one(reply, indent, wrapping, trailing_comma):
    text = json.dumps(reply, indent=indent)
    assert extract(wrapping.replace("@", text[:-1] + "," * trailing_comma + "}"), FIELDS) == reply


@given(REPLIES, INDENTS, st.sampled_from(["", "```json\n", f"A draft:\n{DRAFT}\nThe answer:\n"]), st.data())
def test_a_reply_that_is_cut_off_is_never_completed_nor_replaced_by_a_draft(reply, indent, lead, data):
    text = json.dumps(reply, indent=indent)
    with pytest.raises(UnusableReply):
        extract(lead + text[: data.draw(st.integers(1, len(text) - 1))], FIELDS)


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ('{"position": "two\nlines", "evidence": []}', "two\nlines"),
        (r"""{"position": "\d+\.\\d it\'s", "evidence": [],}""", r"\d+\.\d it's"),
        ("{position: 'loose', // a remark\n evidence: []}", "loose"),
    ],
)
def test_lenient_json(text, position):
    assert extract(text, FIELDS) == {"position": position, "evidence": []}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (" \n", "empty"),
        ("{}", "empty"),
        ("I cannot help with that.", "no JSON"),
        (f"<think>{DRAFT}", "still thinking"),
        (f"<think>{DRAFT}</think>", "empty"),
        (f"{DRAFT}\n</think>\nNo.", "no JSON"),
        (f'{DRAFT}\n{{"position": "x" "evidence": []}}', "not valid"),
        ('{"evidence":' * 5000, "too many"),
    ],
    ids=lambda value: value[:20],
)
def test_no_answer_is_not_an_answer(text, why):
    with pytest.raises(UnusableReply, match=why):
        extract(text, FIELDS)


def test_habits_cost_no_extra_call(staged, model):
    reply = json.dumps(advocate(item(BUG, line="3-4", strength="Strong", severity=None, absent=None, fix="```x```")))
    model.script(con=f"<think>{DRAFT}</think>Sure:\n```json\n{reply[:-1]},}}\n```")
    [evidence] = staged.review(code=1)["con"]["evidence"]
    assert (evidence["status"], evidence["strength"], len(model.to("con"))) == ("VERIFIED", "strong", 1)


@pytest.mark.parametrize("reply", [Says(DRAFT, "length"), Says(DRAFT, "content_filter"), Says(""), "{}", DRAFT[:-1]])
def test_a_failed_reply_is_a_failed_review(staged, model, reply):
    model.script(con=reply)
    assert staged.review(code=3)["status"] == "incomplete"
