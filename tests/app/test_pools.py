"""Pools on the screen."""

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
