"""Pools on the screen."""

from tests.support import karpenter
from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup

POOL = node("spot", 1, count=1, autoscale={"min": 1, "max": 2, "boot": "60s", "idle": "100s"})


@in_a_loop
async def test_a_node_is_shown_as_it_boots_and_as_it_idles():
    apps = [app("long", pods("p", 1)), app("short", pods("p", 1, duration="20s"), at="1s")]
    built = scenario(nodes=[POOL], apps=apps, until="5m")
    async with driving(Player(RunSetup(built, paused=True))) as ui:
        await ui.answer("b", "scale_up")
        await ui.press("right_square_bracket", "6")
        await ui.sees("booting, ready in 1m", "spot: 2 of at most 2, 1 booting")
        await ui.answer("g", "2m")
        await ui.sees("idle, may go in", "1 idle")


@in_a_loop
async def test_history_shows_a_pool_grow_and_shrink_and_the_map_counts_booting_nodes():
    apps = [app("long", pods("p", 1)), app("short", pods("p", 1, duration="20s"), at="1s")]
    async with driving(Player(RunSetup(scenario(nodes=[POOL], apps=apps, until="5m"), paused=True))) as ui:
        await ui.answer("g", "30s")
        await ui.press("9")
        await ui.sees("cpu on 1 node, and 1 booting")
        await ui.press("8")
        await ui.settle()
        # The second node is in use for 20 s, and then stands empty for 100 s. A column is about 3 s.
        top_row = "".join(ui.row("nodes ≤2"))
        assert 6 <= top_row.count("█") <= 8
        assert 32 <= top_row.count("░") <= 37


@in_a_loop
async def test_a_consolidation_shows_in_the_nodes_the_map_and_the_history():
    """work-0 is tainted at 25 s. Its replacement is ready at 35 s, and its pod is then evicted."""
    built = scenario(**karpenter.keys(karpenter.pool(16, consolidate=True), apps=[karpenter.job("x", 3)]))
    async with driving(Player(RunSetup(built, paused=True)), size=(170, 40)) as ui:
        await ui.answer("g", "30s")
        await ui.press_in_turn("6")
        await ui.sees("m16", "going, its replacement is ready in 5s", "work: 2, 1 booting, 1 going")
        await ui.press_in_turn("9")
        await ui.sees("! reserved, cordoned or going")
        await ui.press_in_turn("8")
        await ui.sees("▼ eviction")
        assert "▼" in ui.screen.splitlines()[-2]  # The timeline.
