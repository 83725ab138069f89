from hypothesis import given
from hypothesis import strategies as st

from yksched import Decision, Op, read_trace, write_trace
from yksched.alignment import Kind, align, align_by
from ykui.wording.clock import SINCE_START
from ykui.wording.traces import aligned_difference

END = Decision(None, Op.END, running=0, pending=0)


def test_the_header_names_a_policy_only_if_there_is_one(tmp_path):
    path = tmp_path / "a.jsonl"
    write_trace(path, [END])
    assert path.read_text().startswith('{"trace":1,"recorded_by":"ykui"}\n')
    write_trace(path, [END], release="1.9", policy="mine.py")
    assert (read_trace(path).release, read_trace(path).policy) == ("1.9", "mine.py")


def starts(count, late_from=None):
    """Pod number n starts at second n, or from `late_from` on 100 ms later."""
    delays = [100 if late_from is not None and number >= late_from else 0 for number in range(count)]
    return [Decision(1000 * number + delay, Op.ALLOCATE, f"p{number}", "n") for number, delay in enumerate(delays)]


def kinds(stretches):
    return [(stretch.kind.name, stretch.size) for stretch in stretches]


def test_one_extra_line_spoils_nothing_after_it():
    expected = [*starts(10), END]
    actual = [*expected[:4], Decision(3000, Op.RESERVE, "big", "n"), *expected[4:]]
    assert kinds(align(expected, actual)) == [("SAME", 4), ("EXTRA", 1), ("SAME", 7)]
    assert kinds(align(actual, expected)) == [("SAME", 4), ("MISSING", 1), ("SAME", 7)]


def test_nor_does_one_that_delays_all_the_rest():
    late = starts(10, late_from=4)
    actual = [*late[:4], Decision(3000, Op.RESERVE, "big", "n"), *late[4:], END]
    assert kinds(align([*starts(10), END], actual)) == [("SAME", 4), ("EXTRA", 1), ("CHANGED", 6), ("SAME", 1)]


def test_tried_counts_matter_only_if_strict():
    one, other = ([Decision(0, Op.ALLOCATE, "p", "n", apps_tried=1, nodes_tried=tried), END] for tried in (1, 2))
    assert kinds(align(one, other)) == [("SAME", 2)]
    assert aligned_difference(one, other, SINCE_START, strict=True)[1].endswith(
        "(tried 1/1)  ~  1  +00:00:00.000  allocate  p  n  (tried 1/2)"
    )


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9)))
def test_the_stretches_cover_both_sides_in_order(left, right):
    stretches = align_by(left, right, content=int, topic=lambda number: number // 2)
    assert [index for stretch in stretches for index in stretch.expected] == list(range(len(left)))
    assert [index for stretch in stretches for index in stretch.actual] == list(range(len(right)))
    for kind, expected, actual in stretches:
        if kind in (Kind.SAME, Kind.CHANGED):
            for one, other in zip(expected, actual, strict=True):
                assert left[one] // 2 == right[other] // 2
                assert (left[one] == right[other]) == (kind is Kind.SAME)


def test_the_text_folds_equal_stretches_and_counts_the_differences():
    expected = [*starts(9), END]
    actual = [*expected[:5], expected[5].replace(node="m"), *expected[7:]]
    assert aligned_difference(expected, actual, SINCE_START) == [
        "expected                               actual",
        "    ... 2 the same",
        " 3  +00:00:02.000  allocate  p2  n      3  +00:00:02.000  allocate  p2  n",
        " 4  +00:00:03.000  allocate  p3  n      4  +00:00:03.000  allocate  p3  n",
        " 5  +00:00:04.000  allocate  p4  n      5  +00:00:04.000  allocate  p4  n",
        " 6  +00:00:05.000  allocate  p5  n  ~   6  +00:00:05.000  allocate  p5  m",
        " 7  +00:00:06.000  allocate  p6  n  <",
        " 8  +00:00:07.000  allocate  p7  n      7  +00:00:07.000  allocate  p7  n",
        " 9  +00:00:08.000  allocate  p8  n      8  +00:00:08.000  allocate  p8  n",
        "10  end  0 running, 0 pending           9  end  0 running, 0 pending",
        "2 differences: 1 changed (~), 1 only in expected (<), and 8 the same",
    ]


def test_a_long_difference_is_cut_short_but_counted_whole():
    lines = aligned_difference(starts(500), starts(500, late_from=0), SINCE_START)
    assert (len(lines), lines[-2].strip()) == (23, "... and so on")
    assert lines[-1] == "500 differences: 500 changed (~), and 0 the same"
