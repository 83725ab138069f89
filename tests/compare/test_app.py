"""The Compare view on the screen, accepting a golden, and two trace files."""

import shutil

import pytest
from attrs import evolve
from click.testing import CliRunner

from tests.support.driving import driving, in_a_loop
from yksched import Op, golden, write_trace
from yksched.blame import Blame
from yksched.trace import read_trace
from ykui.cli import verify, watch
from ykui.playback.changes import with_remedy
from ykui.playback.comparison import Comparison
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.shipped import FOLDER
from ykui.tui.panes.compare.drawing import Titles
from ykui.tui.traces import TracesApp

STORY = open_run(FOLDER / "who-was-preempted.yaml")
RUN = STORY.golden  # 41 decisions.
ON_A_NODE = [index for index, each in enumerate(RUN) if each.op is Op.ALLOCATE]
FIRST, LAST = ON_A_NODE[0], ON_A_NODE[-1]
# The first allocation is on another node, and the last one is not there.
OLD = [each.replace(node="elsewhere") if index == FIRST else each for index, each in enumerate(RUN) if index != LAST]


@pytest.fixture
def story(tmp_path):
    path = shutil.copy(FOLDER / "who-was-preempted.yaml", tmp_path / "story.yaml")
    write_trace(path.with_suffix(".jsonl"), OLD, release=STORY.scenario.rules.release)
    return path


def player(path):
    return Player(evolve(open_run(path), paused=True))


def shown(ui):
    return ui.app.feed.cursor.shown


@in_a_loop
async def test_keys_go_from_difference_to_difference_and_the_run_goes_along(story):
    async with driving(player(story)) as ui:
        await ui.settle()  # Before the first layout, the timeline has two columns.
        await ui.sees("golden ✓ 0 of 40; 2 differences (D)")
        marks = ui.app.debugger.timeline.data.marks.values()
        assert {FIRST + 1, LAST + 1} <= {mark.decision_number for mark in marks}
        await ui.press_in_turn("N")
        await ui.sees("difference 1 of 2", "in place of elsewhere", f"differs at {FIRST + 1}; 2 differences")
        assert shown(ui) == FIRST + 1
        await ui.press_in_turn("N", "N")
        await ui.sees("difference 2 of 2", "Only in this run")
        assert shown(ui) == LAST + 1
        await ui.press_in_turn("n")
        await ui.sees("In both")
        await ui.press("P", "P", "enter")
        await ui.sees(f"decision {FIRST + 1} differs from the golden", "tried")


@in_a_loop
async def test_a_click_on_a_mark_of_the_timeline_goes_to_that_difference(story):
    async with driving(player(story)) as ui:
        await ui.press_in_turn("D")
        marks = ui.app.debugger.timeline.data.marks
        column = next(column for column, mark in marks.items() if mark.decision_number == LAST + 1)
        await ui.pilot.click("#timeline", offset=(column + 1, 0))
        await ui.sees("difference 2 of 2")


@in_a_loop
async def test_a_run_without_a_golden_can_become_one_but_a_tried_change_cannot(story):
    story.with_suffix(".jsonl").unlink()
    async with driving(player(story)) as ui:
        await ui.press_in_turn("D", "A", "y")
        await ui.sees("golden ✓ 0 of 41", "all 41 are the same")
    assert read_trace(story.with_suffix(".jsonl")).decisions == RUN
    assert with_remedy(open_run(story), (), "nothing").setup.golden_file is None


def test_verify_prints_the_same_counts(story):
    output = CliRunner().invoke(verify.command, [str(story)]).output
    assert "2 differences: 1 changed (~), 1 only in actual (>), and 39 the same" in output


@in_a_loop
async def test_accepting_asks_first_and_writes_what_verify_would(story):
    path = story.with_suffix(".jsonl")
    before = path.read_bytes()
    async with driving(player(story)) as ui:
        await ui.press_in_turn("N", "A")
        question = str(ui.app.screen.query_one("#question").render())
        assert question.startswith("2 differences: 1 changed, 1 only in this run, and 39 the same\nReplace ")
        await ui.press_in_turn("n")
        assert path.read_bytes() == before
        await ui.press_in_turn("A", "y")
        await ui.sees(f"golden ✓ {FIRST + 1} of 41 ", "0 differences: all 41 are the same")
    accepted = path.read_bytes()
    path.write_bytes(before)
    assert CliRunner().invoke(verify.command, [str(story), "--update"]).exit_code == 0
    assert accepted == path.read_bytes() != before


@in_a_loop
async def test_a_real_schedulers_recording_is_never_replaced(story):
    write_trace(story.with_suffix(".jsonl"), OLD, "yunikorn-core")
    async with driving(player(story)) as ui:
        await ui.press_in_turn("D", "A")
        assert "yunikorn-core recorded it" in ui.toasts and ui.app.screen is ui.app.debugger
    assert read_trace(story.with_suffix(".jsonl")).decisions == OLD


@in_a_loop
async def test_a_run_that_the_plain_rules_would_not_make_is_refused(story, monkeypatch):
    fault = Blame(41, FIRST, False, fast=RUN[FIRST], plain=OLD[FIRST])
    monkeypatch.setattr(golden, "check_against_plain", lambda *_: fault)
    async with driving(player(story)) as ui:
        await ui.press_in_turn("D", "A", "y")
        await ui.until(lambda: "the plain rules would not make this run" in ui.toasts)
        await ui.sees("2 differences")
    assert read_trace(story.with_suffix(".jsonl")).decisions == OLD


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ([], "story.jsonl"),
        (["--golden", "story.jsonl", "--until", "5s"], None),
        (["--golden", "story.jsonl", "--set", "load=2"], None),
        (["--policy", "mine.py"], "story+mine.jsonl"),
    ],
)
def test_only_the_run_of_the_file_as_it_stands_can_be_accepted(story, monkeypatch, options, target):
    monkeypatch.chdir(story.parent)
    shutil.copy(next(FOLDER.glob("policies/*.py")), "mine.py")
    feeds = []
    monkeypatch.setattr(watch, "need_terminal", lambda instead: None)
    monkeypatch.setattr(watch, "_open_debugger", feeds.append)
    CliRunner().invoke(watch.command, ["story.yaml", *options], catch_exceptions=False)
    path = feeds[0].setup.golden_file
    assert (path and path.name) == target


@in_a_loop
async def test_two_runs_are_compared_with_each_other():
    """The second run ends before the first allocation, so it lacks all that follows."""
    short = RunSetup(evolve(STORY.scenario, until=RUN[FIRST].t - 1))
    in_both = sum(each.t is not None and each.t < RUN[FIRST].t for each in RUN)
    async with driving(Player(evolve(STORY, paused=True), short), size=(80, 24)) as ui:
        await ui.sees(f"{41 - in_both} differences (D)", "≠")
        await ui.press_in_turn("D", "A")
        await ui.sees("the run after", f"1 changed, {40 - in_both} only in")
        assert ui.app.screen is ui.app.debugger


@in_a_loop
async def test_two_trace_files_open_on_their_first_difference():
    app = TracesApp(Comparison.of(OLD, RUN), Titles(expected="b.jsonl", actual="a.jsonl"))

    def screen():
        return "\n".join(strip.text for strip in app.screen._compositor.render_strips())

    async with app.run_test(size=(100, 30)) as pilot:
        await pilot.pause()
        assert screen().split()[:6] == ["a.jsonl", "b.jsonl", "difference", "1", "of", "2"]
        await pilot.press("N")
        assert "Only in a.jsonl" in screen() and "equal decisions" in screen()
        await pilot.press("right_parenthesis", "question_mark", "escape", "greater_than_sign")
        assert "In both: end" in screen() and "equal decisions" not in screen()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["story.jsonl"], "or two traces"),
        (["story.yaml", "story.jsonl"], "use --golden"),
        (["story.jsonl", "story.jsonl", "--at", "5s"], "take no options"),
    ],
)
def test_watch_takes_two_traces_and_nothing_else(story, monkeypatch, arguments, words):
    monkeypatch.chdir(story.parent)
    result = CliRunner().invoke(watch.command, arguments)
    assert result.exit_code == 2 and words in result.output


@in_a_loop
async def test_a_fold_in_decisions_opens_and_closes_and_a_filter_finds_what_is_in_it():
    async with driving(Player(evolve(STORY, paused=True)), size=(100, 60)) as ui:
        await ui.press_in_turn("end", "less_than_sign")
        pane = ui.app.debugger.body.active
        row = next(index for index, row in enumerate(pane.data.rows) if "×" in row.cells[3].text)
        size, folded = int(pane.data.rows[row].cells[3].text.split()[0]), pane.data.total
        await ui.press(*"j" * row)
        await ui.press_in_turn("a")
        assert pane.data.total == folded + size
        await ui.press_in_turn("j", "j", "a")
        assert pane.data.total == folded and "×" in ui.row("▌")
        await ui.answer("slash", "!nothing")
        await ui.sees("41 of 41 rows")
        await ui.press_in_turn("escape", "right_parenthesis")
        assert pane.data.total == 41
