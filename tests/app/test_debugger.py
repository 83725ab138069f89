import random

import pytest
from attrs import evolve

from tests.simulator.test_endings import circle_of_preemption
from tests.support.building import app, node, pods, scenario, scenario_text
from tests.support.driving import driving, in_a_loop
from yksched import Op, Simulation, load_scenario, write_trace
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.pace import PACES
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.playback.state import Subject
from ykui.shipped import FOLDER

STORY = open_run(FOLDER / "who-was-preempted.yaml")
FLAT_OUT = len(PACES) - 1
LIVELY = RunSetup(evolve(load_scenario(FOLDER / "spark-teams.yaml"), until=300_000))
FIRST_PREEMPTION = next(number for number, each in enumerate(STORY.golden, 1) if each.op is Op.PREEMPT)


def player(setup=STORY, **changes):
    return Player(evolve(setup, **{"paused": True} | changes))


@in_a_loop
async def test_space_plays_and_pauses():
    async with driving(player(LIVELY)) as ui:
        await ui.sees("paused", "+00:00:00.000", "cycle 0")
        await ui.press("space")
        await ui.sees("playing", "allocate")
        await ui.press("space")
        await ui.sees("paused")
        header = ui.app.debugger.header.data
        await ui.settle()
        assert ui.app.debugger.header.data == header


@in_a_loop
async def test_steps_go_by_decisions_and_cycles_in_both_directions():
    async with driving(player()) as ui:
        await ui.press("n", "n", "n")
        await ui.sees("golden ✓ 3 of 41")
        await ui.press("p")
        await ui.sees("golden ✓ 2 of 41", "cycle 5 ")
        await ui.press("c", "c", "c", "C")
        await ui.sees("cycle 7 ")
        await ui.press("end")
        await ui.sees("ended", "golden ✓ 41 of 41")
        await ui.press("home")
        await ui.sees("golden ✓ 0 of 41", "No decision yet", "0 run")


@in_a_loop
async def test_the_trace_after_pauses_steps_and_seeks_is_that_of_a_headless_run(tmp_path):
    async with driving(player(pace=FLAT_OUT)) as ui:
        await ui.press("n", "c", "c", "p", "enter", "n", "C")
        await ui.answer("g", "20s")
        await ui.press("5", "enter", "home", "space")
        await ui.sees("ended")
        await ui.answer("w", tmp_path / "app.jsonl")
        await ui.until(lambda: "Wrote" in ui.screen + ui.toasts)
    write_trace(tmp_path / "run.jsonl", Simulation(STORY.scenario).run(), release=STORY.scenario.rules.release)
    assert (tmp_path / "app.jsonl").read_bytes() == (tmp_path / "run.jsonl").read_bytes()


@in_a_loop
async def test_a_decision_at_another_time_says_by_how_much():
    golden = STORY.golden.copy()
    expected = golden[FIRST_PREEMPTION - 1]
    golden[FIRST_PREEMPTION - 1] = expected.replace(t=expected.t + 2000)
    async with driving(player(golden=golden, paused=False, pace=FLAT_OUT)) as ui:
        await ui.sees("It comes 2s earlier than in the golden.")


@pytest.mark.parametrize("size", [(120, 40), (80, 24)])
@in_a_loop
async def test_it_pauses_at_the_first_divergence_and_shows_both_lines(size):
    golden = STORY.golden.copy()
    golden[FIRST_PREEMPTION - 1] = golden[FIRST_PREEMPTION - 1].replace(node="elsewhere")
    async with driving(player(golden=golden, paused=False, pace=FLAT_OUT), size=size) as ui:
        await ui.sees("paused", "It has another node", "where the golden has elsewhere.")
        await ui.press("1")
        await ui.sees("paused", "golden ✗", "1 difference", "golden:", "elsewhere", "It has another node")
        await ui.press("home")
        await ui.sees("golden ✓ 0")
        await ui.press("d")
        await ui.sees(f"decision {FIRST_PREEMPTION} differs from the golden")


@pytest.mark.parametrize(
    ("golden", "words"),
    [
        (STORY.golden[:9] + STORY.golden[-1:], "goes on past the golden's end"),
        (STORY.golden[:-1] + STORY.golden[-2:], "ends before the golden"),
    ],
)
@in_a_loop
async def test_a_run_that_is_longer_or_shorter_than_its_golden_differs(golden, words):
    async with driving(player(golden=golden)) as ui:
        await ui.press("d")
        await ui.sees("golden ✗", words)


@in_a_loop
async def test_breakpoints_stop_play_and_are_found_in_both_directions():
    async with driving(player(paused=False, pace=FLAT_OUT, breakpoints=(parse_breakpoint("preempt"),))) as ui:
        await ui.sees(f"golden ✓ {FIRST_PREEMPTION} of", "Stopped at the breakpoint preempt", "Why this victim")
        await ui.answer("b", "clear")
        await ui.answer("b", "accept")
        await ui.press("home", "right_square_bracket", "right_square_bracket", "left_square_bracket")
        await ui.sees("◆ accept", "golden ✓ 1 of")


@in_a_loop
async def test_a_click_on_the_timelines_mark_goes_to_that_decision():
    async with driving(player()) as ui:
        await ui.press("end")
        await ui.sees("▲")
        timeline = ui.app.debugger.timeline.widget
        await ui.pilot.click(timeline, (timeline.render_line(0).text.index("▲"), 0))
        await ui.sees(f"golden ✓ {FIRST_PREEMPTION} of")


@in_a_loop
async def test_a_pods_explanation_follows_it_through_time():
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, count=2, duration="10s"))])
    async with driving(player(RunSetup(built))) as ui:
        await ui.answer("g", "5s")
        await ui.press("5")
        await ui.sees("cluster_full")
        await ui.press("enter")
        await ui.sees("x/p-1 at +00:00:05.000: cluster_full")
        await ui.answer("g", "00:15.0")
        await ui.sees("x/p-1 at +00:00:15.000: running", "No pod is pending")


@in_a_loop
async def test_tables_filter_and_sort():
    async with driving(player(LIVELY)) as ui:
        await ui.answer("g", "2m")
        await ui.press("6")
        await ui.answer("slash", "GPU !gpu-1")
        await ui.sees("3 of 24 rows")
        await ui.press("s", "S")
        await ui.until(lambda: ui.app.debugger.body.table.subject == Subject("node", "gpu-3"))
        await ui.press("escape", "7")
        await ui.sees("Decisions by outcome", "nodes tainted", "ykui's memory")


@in_a_loop
async def test_a_long_seek_shows_progress_and_can_be_cancelled():
    async with driving(player(RunSetup(scenario(**circle_of_preemption(), until="90000h")))) as ui:
        await ui.press("end")
        await ui.sees("seeking", "Esc cancels")
        await ui.press("escape")
        await ui.sees("paused")


@in_a_loop
async def test_names_that_look_like_markup_stay_text_everywhere():
    built = scenario(nodes=[node("[b]n", 1)], apps=[app("pod[/x]", pods("=1+1", 1, count=2))], description="[/oops]")
    async with driving(player(RunSetup(built))) as ui:
        await ui.sees("[/oops]")
        await ui.press("end")
        for key, text in (("1", "pod[/x]/=1+1-0"), ("4", "pod[/x] at"), ("5", "pod[/x]/=1+1-1 at"), ("6", "[b]n at")):
            await ui.press(key)
            await ui.until(lambda: ui.app.debugger.body.table.subject)
            await ui.press("enter")
            await ui.sees(text)
        await ui.answer("g", "[/x]")
        assert "'[/x]' is not a time" in str(ui.app.screen.query_one("Static").render())


@in_a_loop
async def test_bad_input_is_a_message_and_the_app_goes_on(write):
    events = [{"at": "9s", "add_nodes": node("late", 1)}]
    faulty = write("s.yaml", scenario_text(apps=[app("x", pods("p", 1, running_on="late"), at="1s")], events=events))
    async with driving(player()) as ui:
        await ui.answer("o", write("bad[/x].yaml", "version: 7"))
        await ui.until(lambda: "bad[/x].yaml:1" in ui.toasts)
        await ui.answer("o", faulty)
        await ui.until(lambda: "does not exist at that time" in ui.toasts)
        await ui.answer("o", "pod-slots")
        await ui.sees("pod-slots", "golden ✓")


@in_a_loop
async def test_key_mashing_and_resizing_crash_nothing():
    keys = [
        *"npcC123456789hlHLiIurxsSyzJKjkgbf+-[]<>/?d",
        "space",
        "enter",
        "enter",
        "escape",
        "escape",
        "home",
        "end",
        "up",
        "pagedown",
        "tab",
    ]
    chance = random.Random(1)
    async with driving(player(open_run(FOLDER / "quota-cut.yaml"))) as ui:
        for _ in range(7):
            await ui.press(*chance.choices(keys, k=12), "escape")
            await ui.pilot.resize_terminal(chance.choice([1, 9, 40, 80, 200]), chance.choice([1, 5, 12, 24, 60]))
        await ui.pilot.resize_terminal(120, 40)
        await ui.press("escape", "escape", "home", "1")
        await ui.sees("+00:00:00.000")
