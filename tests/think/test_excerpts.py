from ab_review.think.excerpts import excerpt

LINES = [f"filler = {number}" for number in range(1, 2001)]


def test_a_long_file_gives_the_passages_that_the_question_is_about():
    lines = [*LINES[:1500], "def drop_unknown(fields):", *LINES[1500:]]
    shown = excerpt(lines, "Should unknown fields be dropped from the filler?", 1000)
    assert "1501   def drop_unknown(fields):" in shown
    assert shown.startswith("1   filler = 1\n")
    assert "\n...\n1501" in shown
    assert len(shown) <= 1000


def test_with_no_word_in_common_it_is_the_start():
    assert excerpt(LINES, "Why?", 400).splitlines() == [f"{number}   filler = {number}" for number in range(1, 21)]
