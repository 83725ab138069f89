"""The numbers and pictures that users act on, as they appear on the screen."""

import pytest

from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from tests.support.recorded import ROOT
from yksched import load_scenario
from yksched.engine.time_machine import END
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup

SLOW_CYCLES = load_scenario(ROOT / "tests/data/results/slow-cycles.yaml")


@in_a_loop
async def test_stats_counts_pods_that_still_wait_and_queues_shows_gpus_at_any_width():
    async with driving(Player(RunSetup(SLOW_CYCLES, start=END))) as ui:
        await ui.sees("ended")
        await ui.press("7")
        await ui.sees("median wait")
        # Four pods started at once. Ten each have waited for 6m 30s, 7m, 7m 30s and 8m, and two for 9m.
        assert ui.row("root.ray")[:4] == ["root.ray", "4", "42", "7m+"]
        await ui.press("3")
        # Of the 32 GPUs all are in use, while root.ray has 16 of 4,928 cores.
        await ui.sees("32/32", "100% gpu")
        for width in (112, 80):
            await ui.pilot.resize_terminal(width, 24)
            await ui.settle()
            assert "32/32" in ui.row("root.ray")
            assert "gpu" in ui.row("memory")


@pytest.mark.parametrize("tab", ["3", "6"])
@in_a_loop
async def test_a_quarter_of_the_cores_fills_a_quarter_of_the_bar(tab):
    built = scenario(nodes=[node("only", 4)], apps=[app("x", pods("p", 1))], until="5s")
    async with driving(Player(RunSetup(built, start=END)), size=(80, 24)) as ui:
        await ui.press(tab)
        await ui.sees("ended", "memory")
        bar = ui.row("▌")[1]
        assert bar == ("━" * round(len(bar) / 4)).ljust(len(bar), "─")
