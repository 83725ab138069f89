"""The Cycles tab and the cards, on the screen."""

import pytest
from attrs import evolve

from tests.support.building import app, config, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from tests.support.panes import state_of
from tests.work.test_causes import STUCK
from yksched import load_policy
from yksched.engine.time_machine import END, Goal
from yksched.explain.work.totals import WorkIndex
from ykui.playback.cursor import Cursor
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.shipped import find_scenario
from ykui.tui.panes.cards import CardsRequest
from ykui.tui.panes.work.columns import Columns, Span, Window
from ykui.tui.widgets import braille
from ykui.wording.work import percent, short_count


def burst(name, at, count):
    """Its pods fit on neither node. They are all tried until the app is killed, a second later."""
    return app(name, pods("p", 4, count=count), at=f"{at}s"), {"at": f"{at + 1}s", "kill": name}


# A pod on each node, and bursts that try 2 x 3, 2 x 9 and 2 x 5 nodes in each cycle.
_APPS, _KILLS = zip(burst("small", 100, 3), burst("large", 300, 9), burst("middle", 500, 5), strict=True)
BURSTS = scenario(
    nodes=[node("n", 4, count=2)],
    apps=[app("base", pods("p", 1, count=2)), *_APPS],
    events=_KILLS,
    until="10m",
    shim=False,
)


def at_the_end(built, size=(120, 40)):
    return driving(Player(RunSetup(built, start=END)), size=size)


async def click_on(ui, text, right=0):
    y, line = next((y, line) for y, line in enumerate(ui.screen.splitlines()) if text in line)
    await ui.pilot.click(offset=(line.index(text) + right, y))


@in_a_loop
async def test_one_key_reaches_the_cause_of_full_backlogs_heaviest_cycle_and_another_its_nodes():
    async with driving(Player(open_run(find_scenario("full-backlog"))), size=(80, 24)) as ui:
        await ui.sees("playing", "Work per cycle", "▾16,720")
        await ui.press("m")
        await ui.sees("paused", "Cycle 165: 836 apps × 20 nodes in root.batch, all short of room")
        await ui.press("e")
        await ui.sees("cycle 165 ›", "score", "node-0")


@in_a_loop
async def test_where_apps_outnumber_nodes_the_heaviest_cycle_is_that_with_most_apps():
    capped = config({"name": "a", "resources": {"max": {"vcore": 1}}})
    built = scenario(
        config=capped, nodes=[node("n", 8)], apps=[app("x", pods("p", 1), count=7)], until="2s", shim=False
    )
    async with at_the_end(built) as ui:
        await ui.press_in_turn("2", "m")
        await ui.sees("Cycle 2: 6 apps in root.a, all above the queue's headroom")


@in_a_loop
async def test_a_policy_that_fails_only_in_a_replay_is_reported():
    broken = []
    policy = load_policy({"node_score": lambda node, pod: 1 / (not broken)})
    async with at_the_end(evolve(STUCK, policy=policy)) as ui:
        await ui.sees("ended")
        await ui.settle()
        broken.append(True)
        await ui.press("2")
        await ui.sees("the policy failed in a replay", "ZeroDivisionError")


@in_a_loop
async def test_keys_and_clicks_go_to_peaks_and_move_the_runs_own_cursor():
    async with at_the_end(BURSTS) as ui:
        await ui.press("2")
        await ui.sees("the whole run", "▾18", "▾10", "▾6")
        for key, clock, cause in (
            ("m", "00:05:00", 9),
            ("m", "00:08:20", 5),
            ("m", "00:01:40", 3),
            ("M", "00:08:20", 5),
        ):
            await ui.press(key)
            await ui.sees(f"{clock}.000", f"{cause} pods × 2 nodes in root.a, all short of room")
        await click_on(ui, "▾18", right=2)
        await ui.sees("00:05:00.000", "9 pods × 2 nodes")
        await ui.press("i", "i")
        await ui.sees("1m, by simulated time", "┴4m 50s", "┴5m 10s")
        # Ten cycles of 1 app and 18 nodes are all the work of this minute.
        await ui.sees("10 apps  180 nodes", ": exact")
        assert "▾10" not in ui.screen
        await ui.press("l")  # One of the 103 characters of a minute.
        await ui.sees("00:05:00.500")
        await ui.press("i")
        await ui.sees("200 cycles, by cycle")


@in_a_loop
async def test_the_rows_of_causes_add_up_to_the_totals():
    async with at_the_end(STUCK) as ui:
        await ui.press("2")
        # One cycle places a pod, after two tainted nodes. Each of the 11 others tries 2 apps and 3 x 3 nodes.
        await ui.sees("23 apps  102 nodes", "cycles 1–12: exact")
        rows = {
            "nodes tainted": "64% 12 68",
            "nodes short of room": "26% · 33",
            "above the queue's": "9% 11 ·",
            "pods placed": "1% · 1",
        }
        for label, figures in rows.items():
            words = next(line for line in ui.screen.splitlines() if label in line and "%" in line).split("│")[1].split()
            assert " ".join([words[0], *words[-2:]]) == figures


@in_a_loop
async def test_a_small_screen_reaches_the_latency_and_the_table_by_v():
    async with at_the_end(BURSTS, size=(80, 24)) as ui:
        await ui.press("2", "v", "v", "v")
        await ui.sees("Latency", "plain rules", "not YuniKorn's", "with nodes", "trying nodes", "ykui with its caches")
        await ui.press("v")
        await ui.sees("ykui took")
        assert "Work per cycle" not in ui.screen


STEADY = scenario(nodes=[node("n", 400)], apps=[app("x", pods("p", 1), count=90, every="7s")], until="10m", shim=False)


@pytest.mark.parametrize("size", [(80, 24), (120, 40), (200, 55)])
@in_a_loop
async def test_throughput_is_that_of_five_minutes_at_any_size_and_a_click_enlarges_it(size):
    async with at_the_end(STEADY, size) as ui:
        # The 43 pods from 301 s to 595 s.
        rate = "8.6/min" if size == (80, 24) else "8.6 pods/min"
        await ui.sees("ended", rate, "5 min")
        assert ("Decisions" in ui.screen.splitlines()[2]) == (size == (80, 24))
        await click_on(ui, rate)
        await ui.sees("throughput  8.6 pods/min", "12 ┤", "last 5 simulated min")
        await click_on(ui, "click to go back")
        await ui.sees("86 run")


def test_the_sparkline_of_running_pods_has_the_count_at_the_end_of_each_five_seconds():
    cursor = Cursor(STEADY)
    cursor.go_to(Goal("now", 22_000))
    assert CardsRequest().answer(state_of(cursor)).cards[-1].series == (None,) * 55 + (1, 2, 3, 3, 4)


def test_the_columns_hold_every_cycle_and_pod_once_as_the_run_grows():
    cursor = Cursor(STEADY)
    log = cursor.time_machine.log
    kept, window = Columns(WorkIndex(log)), Window(Span("now", 600_001), columns=37)
    for time in range(0, 600_000, 9700):
        cursor.go_to(Goal("now", time))
        columns = kept.of(window, log.last_cycle, time)
        assert kept.cycles == range(1, log.last_cycle + 1)
        assert sum(column.started for column in columns if column) == time // 7000 + 1


def test_bars_and_dots():
    assert braille.bars([0, 1, 4, 5, 8, 8], rows=2) == [" ⢀⣿", "⢀⣿⣿"]
    assert braille.scatter([(0, 0), (1, 1)], width=2, rows=2) == [" ⠈", "⡀ "]
    assert not braille.Scale.of([0, 10, 12, 100]).is_logarithmic
    assert braille.Scale.of([9, 9, 999]).height(9, rows=3) == 4


def test_counts_and_shares_are_never_rounded_into_another_meaning():
    assert [short_count(each) for each in (9999, 16_720, 999_600, 9_420_000)] == ["9,999", "16.7k", "1M", "9.42M"]
    assert [percent(each) for each in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
