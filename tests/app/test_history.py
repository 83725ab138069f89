"""The History and Map tabs, and trying a change beside the run as it is."""

from collections import Counter
from contextlib import nullcontext

import click

from tests.support.building import app, config, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from tests.support.recorded import ROOT
from tests.support.recordings import recorded_night
from yksched import load_scenario
from yksched.config.loading import load_config
from yksched.decisions import Op
from yksched.engine.cycle_log import CycleLog
from yksched.engine.time_machine import Goal
from yksched.results.sources import simulate
from ykui.live.replay import Replay
from ykui.observed.store import read_recording
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.tui.panes.history_chart import _most_nodes_tried
from ykui.wording.text import rounded

NIGHT = load_scenario(ROOT / "tests/why/cases/fragmented-night.yaml")
# The second pod waits from 0 s to 100 s, and then runs until 200 s.
ONE_WAITS = scenario(
    shim=False, nodes=[node("n", 1)], apps=[app("x", pods("p", 1, count=2, duration="100s"))], until="200s"
)


@in_a_loop
async def test_the_fragmented_night_takes_four_keys_from_opening_to_a_confirmed_fix(tmp_path):
    async with driving(Player(RunSetup(NIGHT))) as ui:
        await ui.press("8")
        await ui.sees("root.ml at +02:20:05", "Longest wait: 40m 10s", "room too scattered for 28 cores")
        await ui.press_in_turn("enter")
        await ui.sees("paused", "+02:20:05.000", "255 cores are free")
        changes = [remedy.change for remedy in ui.app.debugger.body.side.remedies]
        number = next(number for number, change in enumerate(changes, 1) if "binpacking" in change)
        await ui.press_in_turn("r", str(number))
        await ui.sees(
            "AFTER: From the start", "+02:20:05.000", "before Longest wait: 40m 10s", "after  Longest wait: 1s"
        )

        await ui.answer("w", tmp_path / "fix.yaml")
        await ui.until((tmp_path / "fix.yaml").exists)
        await ui.press_in_turn("x")
        await ui.sees("BEFORE", "+02:20:05.000")
    fixed = simulate(NIGHT.with_config(load_config(tmp_path / "fix.yaml")))
    assert fixed.queues["root.ml"].waits.longest.ms == 1000


@in_a_loop
async def test_history_shows_the_whole_run_from_its_start_and_its_cursor_moves_and_zooms():
    async with driving(Player(RunSetup(ONE_WAITS, paused=True)), size=(119, 40)) as ui:
        await ui.press_in_turn("8")
        await ui.sees("+00:00:00.000", "at +00:00:50", "1 pod pending: cluster_full", "Longest wait: 1m 40s")
        # The chart has 100 columns of 2 s each.
        assert ui.row("waiting ≤1")[-1] == "▓" * 50 + "·" * 50
        await ui.press_in_turn("L", "L", "L", "h")
        await ui.sees("at +00:01:48", "0 pods pending")
        await ui.press_in_turn("i")
        await ui.sees("+00:00:58 to +00:02:38")
        assert ui.row("+00:01:15") == [
            "+00:01:00",
            "+00:01:15",
            "+00:01:30",
            "+00:01:45",
            "+00:02:00",
            "+00:02:15",
        ]
        await ui.press_in_turn("enter")
        await ui.sees("+00:01:48.000")


@in_a_loop
async def test_the_timeline_is_shaded_while_a_pod_waits_and_apps_says_how_long():
    async with driving(Player(RunSetup(ONE_WAITS, start=Goal("now", 150_000))), size=(111, 40)) as ui:
        await ui.press_in_turn("4")
        assert ui.app.debugger.timeline.data.waiting == frozenset(range(50))
        # One pod waited for 0 s and the other for 100 s.
        assert "50s 2m 30s" in " ".join(ui.row("Running"))
        await ui.press_in_turn("enter")
        first, second = ui.row("│ p-0 ")[2], ui.row("│ p-1 ")[2]
        assert first == "━" * len(first)
        assert second.count("▒") == len(first)
        assert second.rstrip("━") == "▒" * len(first)


@in_a_loop
async def test_t_opens_the_editor_and_an_invalid_edit_is_not_lost(monkeypatch):
    given = []
    limited = "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: other}]}]}]"
    edits = iter(["partitions: [oops", limited])

    def edit(text, **options):
        given.append(text)
        return next(edits)

    monkeypatch.setattr(click, "edit", edit)
    async with driving(Player(RunSetup(ONE_WAITS, start=Goal("now", 50_000)))) as ui:
        monkeypatch.setattr(ui.app, "suspend", nullcontext)
        await ui.answer("t", "")
        await ui.until(lambda: "the edited config" in ui.toasts)
        await ui.answer("t", "")
        await ui.sees("AFTER: ", "root.other", "+00:00:50.000", "0 run")
    assert "partitions:" in given[0]
    assert given[1] == "partitions: [oops"


@in_a_loop
async def test_the_map_shows_scattered_room_and_stranded_gpus():
    gpu_node = {"name": "g", "capacity": {"vcore": 4, "nvidia.com/gpu": 2}, "labels": {"gpu": "yes"}}
    apps = [app("x", pods("p", 4, node_selector={"gpu": "yes"})), app("y", pods("p", 1, count=2), at="1s")]
    built = scenario(nodes=[gpu_node, node("n", 4, count=2)], apps=apps)
    async with driving(Player(RunSetup(built, start=Goal("now", 5000))), size=(119, 40)) as ui:
        await ui.press_in_turn("9")
        await ui.sees("cpu on 3 nodes", "6 free, at most 3 on one node", "2 free GPUs are stranded")
        # The bar is 100 columns long, and the queue a holds one of the four cores.
        assert "n-0 " + " a 1".ljust(25) + "·" * 75 + " 3 free" in ui.screen
        await ui.press_in_turn("u")
        await ui.sees("gpu on 1 node")


@in_a_loop
async def test_the_map_fits_five_thousand_nodes_on_a_small_screen():
    built = scenario(nodes=[node("n", 1, count=5000)], until="1s")
    async with driving(Player(RunSetup(built, paused=True)), size=(80, 24)) as ui:
        await ui.press_in_turn("9")
        await ui.sees("5,000 nodes, 5 to a character")
        assert ui.screen.count("·") == 1000 + 1  # With that of the legend.


@in_a_loop
async def test_a_recording_has_a_history_that_agrees_with_its_moments():
    replay = Replay(read_recording(recorded_night("1.9")))
    async with driving(replay) as ui:
        await ui.press_in_turn("8", "less_than_sign", "enter")
        await ui.sees("Longest wait", "root at")
        chart = ui.app.debugger.body.active.data
        assert chart.now == chart.cursor
        state = replay._state().view.diagnosis.snapshot
        assert f"{rounded('vcore', state.queues['root'].usage['vcore'])} cpu in use" in ui.screen


@in_a_loop
async def test_a_recording_learns_the_reason_of_every_column_in_which_pods_waited():
    replay = Replay(read_recording(recorded_night("1.9")))
    async with driving(replay) as ui:
        await ui.press_in_turn("8")
        pane = ui.app.debugger.body.active

        def has_all_reasons():
            lanes = [lane for (lane,) in pane.data.lanes.values()]
            return all([bool(pods) for pods in lane.waiting] == [bool(each) for each in lane.reasons] for lane in lanes)

        await ui.until(lambda: pane.data and has_all_reasons())
        assert any(pane.data.lanes["root"][0].waiting)
        selected = pane.data.selected
        await ui.press_in_turn("enter")
        diagnosis = replay._state().view.diagnosis
    in_pending_tab = Counter(diagnosis.of(app, ask).reason for app, ask in diagnosis.pending if app.queue == selected)
    learnt = replay._state().view.reasons.waiting_for[selected]
    assert +Counter({reason: steps.at(diagnosis.snapshot.now) for reason, steps in learnt.items()}) == in_pending_tab
    assert in_pending_tab


@in_a_loop
async def test_an_edit_that_was_refused_is_not_offered_for_another_config(monkeypatch):
    given = []

    def edit(text, **options):
        given.append(text)
        return "partitions: [oops"

    monkeypatch.setattr(click, "edit", edit)
    async with driving(Player(RunSetup(ONE_WAITS, paused=True))) as ui:
        monkeypatch.setattr(ui.app, "suspend", nullcontext)
        await ui.answer("t", "")
        await ui.until(lambda: "the edited config" in ui.toasts)
        ui.app._play(RunSetup(scenario(config=config({"name": "another"})), paused=True))
        await ui.answer("t", "")
        await ui.until(lambda: len(given) == 2)
    assert "another" in given[1]


@in_a_loop
async def test_history_names_a_wait_for_a_node_to_boot():
    pool = {"name": "pool", "count": 1, "capacity": {"vcore": 1}, "autoscale": {"max": 5, "boot": "2m"}}
    built = scenario(nodes=[pool], apps=[app("x", pods("p", 1, count=3, duration="20m"))])
    async with driving(Player(RunSetup(built, paused=True))) as ui:
        await ui.press_in_turn("8")
        await ui.sees("2 pods pending", "a node to boot", "▓ node_is_booting")


def test_the_lane_of_work_has_the_heaviest_cycle_of_each_column():
    log = CycleLog()
    log.add(1, 0, Op.ALLOCATE, 1, 3, 1, 1, 0)
    log.add(2, 5, Op.ALLOCATE, 1, 9, 2, 1, 0)
    log.add(3, 12, None, 1, 4, 2, 1, 0)
    log.add_skipped(20)  # These try 4 nodes each, until the next row begins at 30.
    log.add(21, 30, Op.ALLOCATE, 1, 1, 3, 0, 0)
    assert _most_nodes_tried(log, [0, 10, 20, 30, 40, 50]) == [9, 4, 4, 1, 0]
