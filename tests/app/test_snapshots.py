"""Pictures of every tab at both sizes. After a wanted change, renew them with --snapshot-update and look at them."""

import sys
from itertools import count
from pathlib import Path

import pytest
from attrs import evolve

from tests.support.driving import Driver, watched
from yksched import Simulation, load_scenario, with_overrides
from yksched.explain.work import latency
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.tui.app import YkuiApp
from ykui.tui.panes import stats
from ykui.tui.panes.tabs import TABS

SIZES = {"120x40": (120, 40), "80x24": (80, 24)}
SCENARIO = load_scenario(Path(__file__).with_name("three-teams.yaml"))
SETUP = RunSetup(SCENARIO, golden=list(Simulation(SCENARIO).run()), paused=True)


@pytest.fixture(autouse=True)
def same_on_every_machine(monkeypatch):
    """Each cycle seems to take 50 µs, and nothing is said of this machine's memory."""
    nanoseconds = count(step=50_000)
    for name, module in list(sys.modules.items()):
        if name.startswith("yksched") and hasattr(module, "perf_counter_ns"):
            monkeypatch.setattr(module, "perf_counter_ns", nanoseconds.__next__)
    monkeypatch.setattr(latency, "thread_time_ns", count(1000, 1000).__next__)  # Each visit seems to take 1 µs.
    monkeypatch.setattr(latency, "median_low", lambda empty_laps: 0)
    monkeypatch.setattr(stats, "_machine_facts", lambda time_machine: [])
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("tab", [pane.NAME for pane in TABS])
def test_tab(snap_compare, tab, size):
    number_key = str([pane.NAME for pane in TABS].index(tab) + 1)

    async def go_to_the_tab(pilot):
        ui = Driver(pilot)
        await ui.settle()
        await ui.answer("g", "130s")
        await ui.settle()
        await ui.press("escape", number_key)  # Esc puts the overview in place of the explanation.
        await ui.settle()

    assert snap_compare(YkuiApp(watched(Player(SETUP))), terminal_size=SIZES[size], run_before=go_to_the_tab)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("view", ["compared", "life"])
def test_view(snap_compare, view, size):
    other = RunSetup(evolve(SCENARIO, nodes=SCENARIO.nodes[:2], file="no-pool.yaml"))

    async def go_to_the_view(pilot):
        ui = Driver(pilot)
        await ui.settle()
        await ui.answer("g", "130s")
        await ui.press("8" if view == "compared" else "4")
        await ui.settle()
        await ui.press("x" if view == "compared" else "enter")
        await ui.settle()

    player = Player(SETUP, against=other if view == "compared" else None)
    assert snap_compare(YkuiApp(watched(player)), terminal_size=SIZES[size], run_before=go_to_the_view)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("keys", ["de", "N"], ids=["inside", "differences"])
def test_against_a_golden(snap_compare, keys, size):
    packed = evolve(SETUP, scenario=with_overrides(SCENARIO, {"nodesortpolicy": "binpacking"}))

    async def go_to_the_view(pilot):
        ui = Driver(pilot)
        await ui.settle()
        await ui.press_in_turn(*keys)
        ui.app.debugger.message_line.hide()

    assert snap_compare(YkuiApp(watched(Player(packed))), terminal_size=SIZES[size], run_before=go_to_the_view)


@pytest.mark.parametrize(("theme", "tab"), [("light", "3"), ("terminal", "5"), ("colour-blind", "4")])
def test_tiles(snap_compare, theme, tab):
    async def go_to_the_tab(pilot):
        ui = Driver(pilot)
        ui.app.theme = theme
        await ui.settle()
        await ui.answer("g", "130s")
        await ui.press_in_turn("escape", tab)

    assert snap_compare(YkuiApp(watched(Player(SETUP))), terminal_size=(160, 44), run_before=go_to_the_tab)
