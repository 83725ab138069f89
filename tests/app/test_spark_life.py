import pytest

from tests.support.building import app, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from tests.support.karpenter import job, keys, pool
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup

# The node comes at 10m and is replaced at 25m, so `read` runs from 10m to 20m, and again from 25m to 35m.
STAGES = [{"name": "read", "tasks": "10m"}, {"name": "sum", "tasks": "15m"}]
CASE = scenario(
    nodes=[node("small", "1m")],
    apps=[app("etl", pods("e", 1, spark={"stages": STAGES, "max_wait": "0s"}))],
    events=[
        {"at": "10m", "add_nodes": node("a", 1)},
        {"at": "25m", "remove_node": "a"},
        {"at": "25m", "add_nodes": node("b", 1)},
    ],
    shim=False,
)


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
@in_a_loop
async def test_an_apps_life_shows_its_stages_above_its_executors(size):
    async with driving(Player(RunSetup(CASE, paused=True)), size=size) as ui:
        await ui.press_in_turn("n", "4", "enter")
        await ui.sees("Its stages and pods over the whole run")
        bar = ui.screen.partition("stage read ")[2].partition("│")[0]
        columns = len(ui.screen.partition("stage sum  ")[2].partition("■ ")[0]) + 1
        assert "".join(dict.fromkeys(bar)) == "·■ □"
        assert [bar.count(symbol) for symbol in "·■□"] == [pytest.approx(columns / 5, abs=1)] * 3


@in_a_loop
async def test_an_app_that_lost_its_driver_is_not_listed_as_completed():
    etl = app("etl", pods("driver", 1, originator=True, until="executor"), pods("executor", 1, duration="1h"))
    lost_driver = scenario(nodes=[node("a", 2)], apps=[etl], events=[{"at": "1m", "remove_node": "a"}], shim=True)
    async with driving(Player(RunSetup(lost_driver, paused=True))) as ui:
        await ui.press_in_turn("end", "4")
        await ui.sees("Failed")
        assert ui.row("etl")[:2] == ["etl", "Failed"]


@in_a_loop
async def test_an_apps_life_marks_an_eviction():
    consolidated = scenario(**keys(pool(16, consolidate=True), apps=[job("x", 3, duration="1m")]))
    async with driving(Player(RunSetup(consolidated, paused=True)), size=(120, 40)) as ui:
        await ui.press_in_turn("n", "4", "enter")
        await ui.sees("evicted")
        await ui.sees("━▼")
