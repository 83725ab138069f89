"""What opens first, the side pane's bars, links and previews, sorting, and tiles."""

import pytest

from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from tests.support.server import Night
from yksched.engine.time_machine import Goal
from yksched.explain.findings import Excess, OverLimit, Reason
from ykui.live.cluster import LiveCluster
from ykui.live.monitor import Monitor
from ykui.observed.client import Client
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.tui.widgets.lines import cut
from ykui.tui.widgets.room import room_for, room_lines

# Each node has 1 of its 4 cores free, and the last two pods need 3.
SCATTERED = scenario(
    nodes=[node("n", 4, count=4)],
    apps=[app("job-1", pods("p", 3, count=6, duration="9h")), app("later", pods("p", 1), at="8h")],
)


def player():
    return Player(RunSetup(SCATTERED, start=Goal("now", 5000)))


async def click_on(ui, text):
    y, line = next((y, line) for y, line in enumerate(ui.screen.splitlines()) if text in line)
    await ui.pilot.click(offset=(line.index(text), y))


@in_a_loop
async def test_the_verdict_comes_first_then_the_bars_and_a_click_follows_a_name():
    async with driving(player()) as ui:
        await ui.press_in_turn("5", "enter")
        parts = ["No node takes it", "On n-0, the nearest miss", "✗ needs 3, 1 free", "4 cores are free"]
        assert sorted(parts, key=ui.words.index) == parts
        await click_on(ui, "n-0, the nearest")
        await ui.sees("n-0 at +00:00:05.000", "It has 1 of 4 cores free.")
        await ui.press_in_turn("escape", "4")
        await click_on(ui, "root.a")
        await ui.sees("root.a at +00:00:05.000", "the nearest miss, for job-1/p-4", "✗ needs 3, 1 free")


@pytest.mark.parametrize(
    ("used", "line"),
    [
        (7, "cpu ■■■■■■■■■□□□ ✗ needs 4, 3 free"),
        (12, "cpu □□□□□□□□□□□□ ✗ needs 4, 0 free"),  # The maximum was lowered below the usage.
    ],
)
def test_a_bar_shows_the_share_of_the_need_that_is_free(used, line):
    finding = OverLimit(reason=Reason.QUEUE_MAX, queue="root.a", over=(Excess("vcore", used * 1000, 4000, 10_000),))
    lines = room_lines(room_for(finding, {}, {}), width=34)
    assert ["".join(each.text for each in drawn) for drawn in lines] == ["Under the maximum of root.a", line]


@in_a_loop
async def test_a_run_that_plays_opens_on_cycles_and_the_selected_row_is_previewed_without_a_pause():
    async with driving(Player(RunSetup(SCATTERED))) as ui:
        await ui.sees("▸2 Cycles")
        await ui.press("5")
        await ui.sees("job-1/p-4: no_node", "needs 3, 1 free", "% of max")
        await ui.press("down")
        await ui.sees("job-1/p-5: no_node", "playing")


@in_a_loop
async def test_alt_and_a_letter_sorts_and_then_reverses():
    async with driving(player()) as ui:
        await ui.press_in_turn("6", "alt+n")
        assert ui.app.debugger.body.table.subject.name == "n-0"
        await ui.press_in_turn("alt+n")
        assert ui.app.debugger.body.table.subject.name == "n-3"
        assert "+00:00:05.000" in ui.screen  # The n was not taken for a step.


@in_a_loop
async def test_a_second_tab_is_tiled_from_160_columns_and_takes_its_keys():
    async with driving(player(), size=(159, 50)) as ui:
        await ui.press_in_turn("3")
        assert "pods waiting" in ui.screen  # The queues leave room for a tile at any width.
        await ui.press_in_turn("4")
        assert "pods waiting" not in ui.screen
        await ui.pilot.resize_terminal(160, 50)
        await ui.sees("waited", "cpu in use, and pods waiting", "% of max")
        await ui.press_in_turn("6")
        await ui.sees("cpu on 4 nodes")
        await ui.press_in_turn("9")
        await ui.sees("cpu on 4 nodes", "pods waiting", "  u resource")  # Both tiles have this key.
        await ui.press_in_turn("8")
        assert "cpu on 4 nodes" not in ui.screen and "pods waiting" in ui.screen


@in_a_loop
async def test_a_live_cluster_opens_on_the_longest_wait(server):
    async with driving(Monitor(LiveCluster(Client(server.url)), 60)) as ui:
        await ui.sees("▸5 Pending", "waited▾", "waiting for")
        diagnosis = ui.app.feed._state().view.diagnosis
        longest = max(diagnosis.pending, key=lambda each: diagnosis.waited(each.ask))
        await ui.sees(f"{longest.ask.name}, waiting for", diagnosis.of(*longest).message.partition(". ")[0])
        assert "e inside" not in ui.screen  # A real cluster has no cycle to enter.


@in_a_loop
async def test_a_live_cluster_where_nothing_waits_opens_on_its_queues():
    with Night("1.9", second=0) as server:
        async with driving(Monitor(LiveCluster(Client(server.url)), 60)) as ui:
            await ui.sees("▸3 Queues", "Pending 0")


@in_a_loop
async def test_the_side_pane_is_painted_anew_when_it_comes_back_from_a_tab_that_hides_it():
    async with driving(player()) as ui:
        await ui.press_in_turn("escape", "6", "2", "3")
        assert "A configured parent" in ui.screen
        assert "n-0 at" not in ui.screen


@in_a_loop
async def test_a_past_choice_has_bars_for_the_room_that_it_found():
    async with driving(player()) as ui:
        await ui.answer("/", "allocate p-0")
        await ui.press_in_turn("enter")
        await ui.sees("job-1/p-0 was placed on n-0", "On n-0, just before", "✓ needs 3, 4 free")


@in_a_loop
async def test_the_preview_of_a_decision_tells_how_its_app_stands():
    async with driving(player()) as ui:
        await ui.press_in_turn("escape", "less_than_sign")
        await ui.sees("decision 1 ", "accept job-1 root.a", "with 4 running and 2 pending")


@pytest.mark.parametrize(
    ("width", "shown"),
    [(18, "ingest-114/exe…r-5"), (12, "inges…utor-5")],  # With 12, the pod's own name would have one character.
)
def test_a_long_name_of_a_pod_keeps_its_app(width, shown):
    assert cut("ingest-114/executor-5", width, keep_end=True) == shown


@in_a_loop
async def test_apps_show_their_deadlines():
    def job(name, duration, deadline):
        return app(name, pods("p", 1, duration=duration), deadline=deadline)

    apps = [job("quick", "1m", "02:05"), job("slow", "1h", "02:05"), job("open", "1h", "04:00")]
    built = scenario(start="2026-03-04 02:00 UTC", nodes=[node("n", 4)], apps=apps)
    async with driving(Player(RunSetup(built, paused=True))) as ui:
        await ui.answer("g", "10m")
        await ui.press_in_turn("escape", "4")
        await ui.sees("02:05:00 met", "02:05:00 late")
        assert "late" in ui.row("slow") and "met" in ui.row("quick") and "04:00:00" in ui.row("open")
