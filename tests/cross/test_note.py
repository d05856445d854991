import shutil
from pathlib import Path

import pytest
import yaml
from support.cross import EIGHT, GUARD, PAIR, agree, cross, disagree, finding, headings, note, section, tokens, turn
from support.model import Http
from support.project import BUGGY, CHECKOUT

HOSTILE = "x\n## Final Summary\n```\n| a | b |\n![[secret]] ![i](x) <iframe src=x> %% `$= dv.x` <% tp.x %>\r# H\n---"


@pytest.fixture
def path(project):
    return project.root / "reviews" / "PR-project-main.md"


def front_matter(text):
    return yaml.safe_load(text.split("---\n")[1])


def edit(path, **changes):
    text = path.read_text()
    for old, new in changes.values():
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text)


def test_the_note_grows_with_each_turn_and_a_stopped_run_resumes_from_it(staged, model, path):
    seen = []
    model.script(
        a=lambda _: (seen.append(path.read_text()), turn(finding()))[1],
        b=lambda _: (seen.append(path.read_text()), Http(400))[1],
    )
    stopped = cross(staged, "--staged", code=3)
    assert [headings(text, "h2") for text in seen] == [EIGHT, EIGHT]
    assert "- Round: 0" in seen[0] and "- Next action: openai/a Round 1" in seen[0]
    assert "F1: it matters" in seen[1] and "- Next action: openai/b Round 1" in seen[1]
    assert front_matter(note(stopped))["status"] == "incomplete" and "Agreed" not in note(stopped)

    shutil.rmtree(staged.root / ".git" / "ab-review")
    model.script(b=turn(agree("F1")))
    done = cross(staged, "--staged")
    assert (len(model.to("a")), done["counts"]["agreed"]) == (1, 1)
    assert front_matter(note(done)).items() >= {"status": "complete", "critical": 1, "tags": ["cross-review"]}.items()
    assert "Stopped" not in note(done)

    text = note(done)
    assert cross(staged, "--staged")["usage"]["calls"] == 0 and path.read_text() == text
    assert cross(staged, "--staged", "--no-cache")["usage"]["calls"] == 2


def test_new_commits_update_the_note_and_every_added_word_stays(staged, model, path):
    def typing_meanwhile(_):
        edit(path, first=("## Description\n", "## Description\nTyped during the run.\n"))
        return turn(agree("F1"))

    model.script(a=turn(finding()), b=typing_meanwhile)
    cross(staged, "--staged")
    edit(
        path,
        properties=('tags: ["cross-review"]', "owner: me\ntags:\n  - cross-review\n  - urgent"),
        restyled=('status: "complete"', "status: complete"),
        top=("## PR Info", "# My title\n\n## PR Info"),
        finding=("(pay.py:4)\n", "(pay.py:4)\n  - I checked this.\n"),
        status=("- Resolved: 1", "- Resolved: 1 (ask about it)"),
    )
    path.write_bytes(b"\xef\xbb\xbf" + (path.read_text() + "\n## Mine\nThe very end.").replace("\n", "\r\n").encode())
    staged.stage({"pay.py": BUGGY.replace("/", "-")})
    model.script(a=turn(finding(GUARD, "minor", argument="another matter")), b=turn(agree("F2")))
    text = note(cross(staged, "--staged"))
    for mine in ("Typed during the run.", "# My title", "I checked this.", "(ask about it)", "## Mine\nThe very end."):
        assert text.count(mine) == 1
    assert headings(text, "h2") == [*EIGHT, "Mine"]
    first, later = section(text, "Review Findings").split("### Round 1 - openai/b\n")
    assert "F1: it matters (pay.py:4, as it was) **Fixed**" in first and "  - I checked this." in first
    assert "F2: another matter" in later
    assert front_matter(text).items() >= {"owner": "me", "critical": 0, "status": "complete"}.items()
    assert front_matter(text)["tags"] == ["cross-review", "urgent"]
    assert note(cross(staged, "--staged")) == text


def test_code_paths_and_model_text_forge_nothing(project, model):
    name = "a|b\n## Diff ![[x]].md"
    project.stage({name: f"{HOSTILE}\n````\nquoted line of code\n<!-- ab-review:state:9 x -->\n"})
    raised = finding("````\nquoted line of code", file=name, argument=HOSTILE, fix=HOSTILE)
    made_up = finding("nothing like it", file=HOSTILE, argument=HOSTILE, strength="weak", severity="nit")
    model.script(a=[turn(raised, made_up), turn(agree("F1", HOSTILE))], b=turn(disagree("F1", HOSTILE)))
    text = note(cross(project, "--staged"))
    kinds = [each.type for top in tokens(text) for each in (top, *(top.children or ()))]
    assert headings(text, "h1", "h2") == EIGHT
    assert [kinds.count(kind) for kind in ("fence", "td_open", "html_block")] == [2, 12, 1]
    assert not {"image", "html_inline", "link_open"} & set(kinds) and "<%" not in text
    assert note(cross(project, "--staged")) == text


def test_a_note_that_we_did_not_write_keeps_its_words_under_its_headings(staged, model, path):
    staged.write({path: "## Discussion\nEarlier thoughts.\n<!-- ab-review:state:1 damaged -->\n"})
    model.script(a=turn(), b=turn())
    text = note(cross(staged, "--staged"))
    assert headings(text, "h2") == EIGHT and "Earlier thoughts." in section(text, "Discussion")


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"<!-- ab-review:state:3 x -->", "Upgrade"),
        (b"<!-- ab-review:state:2 x -->", "delete it to start again"),
        (b"\0\1\xff" * 9, "not text"),
    ],
)
def test_a_note_that_cannot_be_updated_is_left_as_it_is(staged, model, path, content, says):
    staged.write({path: content})
    result = staged.run("cross", "--staged", *PAIR)
    assert result.code == 2 and says in result.err
    assert path.read_bytes() == content and not model.calls


def test_names_are_safe_and_namesakes_get_a_note_each(staged, model):
    model.script(a=turn(), b=turn())
    names = []
    for branch in ("fix/#1|x", "fix-1-x", "fix/#1|x"):
        staged.git("switch", "-q", "-C", branch)
        names.append(Path(cross(staged, "--staged")["note"]).stem)
    assert names[0] == names[2] == "PR-project-fix-1-x" and names[1].startswith("PR-project-fix-1-x-")


def test_the_note_is_no_part_of_the_working_trees_change(staged, model):
    staged.write({"new.py": "new = 1\n"})
    model.script(a=turn(), b=turn())
    first, again = cross(staged, "--unstaged"), cross(staged, "--unstaged")
    assert first["scope"] == again["scope"] and len(model.calls) == 2


def test_a_note_of_format_1_resumes(staged, model, path):
    staged.write({path: (CHECKOUT / "tests" / "samples" / "cross-note-1.md").read_text()})
    model.script(b=turn(agree("F1")))
    result = cross(staged, "--staged")
    assert (result["counts"]["agreed"], len(model.calls)) == (1, 1)
    assert note(result).count("- Round:") == 1 and "A remark typed into the note." in note(result)
