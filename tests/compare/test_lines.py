"""The lines of a comparison, their folds, and what is lit on them."""

from yksched import Decision, Op
from yksched.alignment import Kind
from ykui.playback.comparison import Comparison, Pair
from ykui.tui.panes.compare.drawing import Columns, Titles, lines_below, summary
from ykui.tui.panes.compare.rows import Rows

TITLES = Titles("the golden", "this run")
END = Decision(None, Op.END, running=30, pending=0)
GOLDEN = [*(Decision(1000 * index, Op.ALLOCATE, f"a/p-{index}", "n1") for index in range(30)), END]


def changed_run():
    """p-10 is on another node, and p-11 is late. A reservation comes before p-20, and p-25 never starts."""
    run = GOLDEN.copy()
    del run[25]
    run.insert(20, Decision(19_500, Op.RESERVE, "b/big", "n3"))
    run[10] = run[10].replace(node="n2")
    run[11] = run[11].replace(t=11_250)
    return run


COMPARISON = Comparison.of(GOLDEN, changed_run())


def text_of(lines):
    return [" ".join("".join(segment.text for segment in line).split()) for line in lines]


def lit(line):
    return [segment.text for segment in line if segment.style.reverse]


def test_one_extra_line_does_not_spoil_the_rest():
    assert (COMPARISON.length, COMPARISON.differences, COMPARISON.blocks) == (32, [10, 11, 20, 26], [10, 20, 26])
    assert COMPARISON.pair_at(20) == Pair(Kind.EXTRA, None, 20)
    assert COMPARISON.pair_at(21) == Pair(Kind.SAME, 20, 21)
    assert COMPARISON.pair_at(26) == Pair(Kind.MISSING, 25, None)
    assert summary(COMPARISON, TITLES) == (
        "4 differences: 2 changed, 1 only in the golden, 1 only in this run, and 28 the same"
    )


def test_each_line_has_its_place_in_the_run():
    assert COMPARISON.places == [11, 12, 21, 27]
    assert [COMPARISON.place_of(line) for line in (0, 25, 26, 27, 31)] == [1, 26, 27, 27, 31]
    assert [COMPARISON.line_of(number) for number in (0, 1, 26, 27, 31, 99)] == [0, 0, 25, 27, 31, 31]


def test_equal_stretches_fold_but_for_two_lines_at_each_end():
    rows = Rows(COMPARISON)
    assert [row for row in rows.downwards(0) if len(row) > 1] == [range(8), range(14, 18)]
    assert [rows.moved(13, by) for by in (1, 2, -5, -6, -7, 99)] == [14, 18, 8, 0, 0, 31]
    assert [row for row in rows.toggled(12).downwards(0) if len(row) > 1] == [range(8)]
    assert rows.toggled(12).toggled(16) == rows.toggled(10) == rows
    assert len(list(Rows(COMPARISON, all_open=True).upwards(31))) == 32


def test_only_the_field_that_differs_is_lit():
    rows = [range(8), *(range(line, line + 1) for line in (9, 10, 11, 20, 26))]
    lines = Columns(COMPARISON, TITLES).lines(rows, 11, 80)
    assert [lit(line) for line in lines[1:]] == [[], [], ["n2", "n1"], ["+00:11.250", "+00:11.000"], [], []]
    assert text_of(lines)[0] == "this run the golden difference 2 of 4"
    assert "▸ 8 equal decisions" in text_of(lines)[1]
    assert text_of(lines)[3:] == [
        "11 +00:10.000 allocate a/p-10 n2 ~ 11 +00:10.000 allocate a/p-10 n1",
        "▌12 +00:11.250 allocate a/p-11 n1 ~ 12 +00:11.000 allocate a/p-11 n1",
        "21 +00:19.500 reserve b/big n3 < —",
        "— > 26 +00:25.000 allocate a/p-25 n1",
    ]


def test_a_narrow_screen_keeps_the_field_that_differs():
    one = Decision(0, Op.RELEASE, "a-long-name-of-an-app/executor-12", "ip-10-0-12-34.ec2.internal", why="finished")
    comparison = Comparison.of([one, END], [one.replace(why="killed"), END])
    line = Columns(comparison, TITLES).lines([range(1)], 0, 79)[1]
    assert lit(line) == ["killed", "finished"]
    assert sum(segment.cell_length for segment in line[:-1]) <= 79


def test_the_selected_line_is_also_told_in_words():
    said = [text_of(lines_below(COMPARISON, range(line, line + 1), TITLES, 120))[1] for line in (10, 11, 20, 26)]
    assert said == [
        "allocate a/p-10: on n2 in place of n1",
        "allocate a/p-11: 0.25s later",
        "Only in this run: +00:00:19.500 reserve b/big n3",
        "Only in the golden: +00:00:25.000 allocate a/p-25 n1",
    ]
