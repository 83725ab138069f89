"""The worker's part: comparing a run that is still being worked out, and folding its decisions."""

from itertools import count

from tests.support.building import app, node, pods, scenario
from tests.support.panes import state_of
from yksched import Simulation, alignment
from yksched.engine.time_machine import END, Goal
from ykui.playback import folds
from ykui.playback.comparison import Comparison, comparer_of, comparison_of
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject
from ykui.tui.panes.decisions import DecisionsRequest
from ykui.tui.panes.header import HeaderRequest
from ykui.tui.widgets.table_model import Query

# Each app makes 8 decisions: accept, Accepted, an allocation, Running, and 4 more allocations.
SCENARIO = scenario(
    nodes=[node("n1", 8), node("n2", 8)],
    apps=[app("one", pods("p", 1, count=5)), app("two", pods("p", 1, count=5), at="1m")],
)
TRACE = list(Simulation(SCENARIO).run())


def always():
    return True


def state_at(goal, golden=None, subject=None):
    cursor = Cursor(SCENARIO, golden)
    cursor.go_to(goal)
    return state_of(cursor, subject)


def table(state, *toggled):
    """The marks, the number, the decision and its subject."""
    page = DecisionsRequest(Query(top=0), folds=True, toggled=toggled).answer(state)
    return [" ".join(filter(None, (row.cells[index].text for index in (0, 1, 3, 4)))) for row in page.rows]


def test_a_run_of_similar_decisions_is_one_row_that_can_be_opened():
    state = state_at(END)
    assert table(state)[2:6] == ["3 allocate one/p-0", "4 state one", "▸ 5 4 × allocate one", "9 accept two"]
    opened = table(state, 4)
    assert opened[4:9] == ["▾ 5 4 × allocate one", *(f"│ {4 + n} allocate one/p-{n}" for n in range(1, 5))]
    assert opened[9:] == table(state)[5:]
    assert table(state, 4, 6) == table(state)


def test_the_latest_decision_is_never_folded():
    assert table(state_at(Goal("decision_count", 8)))[4:] == ["▸ 5 3 × allocate one", "8 allocate one/p-4"]


def test_folds_that_are_found_in_batches_are_the_same(monkeypatch):
    at_once = table(state_at(END))
    monkeypatch.setattr(folds, "_DECISIONS_IN_A_BATCH", 2)
    state = state_at(END)
    assert len(table(state)) == 17
    assert DecisionsRequest(folds=True).follow_up(state, always)
    assert table(state) == at_once


def test_after_a_missing_line_the_marks_follow_the_alignment():
    golden = TRACE.copy()
    del golden[4]
    state = state_at(END, golden)
    assert table(state)[3:7] == [
        "✓ 4 state one",
        "✗ 5 allocate one/p-1",
        "↳ 5 allocate one/p-2",
        "▸ 6 3 × allocate one",
    ]
    assert HeaderRequest().follow_up(state, always)
    assert [row[0] for row in table(state)[6:]] == ["✓"] * 7
    assert HeaderRequest().answer(state).verdict.text == "golden ✗ 1 difference"


def test_tried_stays_when_the_explanation_opens_and_the_detail_gives_way():
    headings = DecisionsRequest().answer(state_at(END, subject=Subject("decision", "3"))).headings
    assert [heading.title for heading in headings if heading.drop_rank] == ["#", "detail"]


def test_a_run_whose_end_is_unknown_is_compared_only_as_far_as_it_has_come():
    golden = [each.replace(node="elsewhere") if each.node else each for each in TRACE]
    state = state_at(Goal("decision_count", 9), golden)
    assert HeaderRequest().follow_up(state, always)
    assert HeaderRequest().answer(state).verdict.text == "golden ✗ 5 differences so far"
    assert not HeaderRequest().follow_up(state, always)
    state.cursor.go_to(END)
    assert HeaderRequest().follow_up(state, always)
    assert HeaderRequest().answer(state).verdict.text == "golden ✗ 10 differences"


def test_aligning_gives_way_to_keys_and_goes_on_where_it_was(monkeypatch):
    monkeypatch.setattr(alignment, "_LINES_IN_A_STEP", 2)
    golden = TRACE[:4] + TRACE[6:]
    state = state_at(END, golden)
    slices = next(number for number in count() if comparer_of(state).work(state, lambda: False))
    assert slices > len(TRACE)
    assert comparison_of(state).differences == Comparison.of(golden, TRACE).differences == [4, 5]
