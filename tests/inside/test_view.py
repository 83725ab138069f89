"""Stepping through a cycle on the screen."""

import re

import pytest
from attrs import evolve

from tests.support.building import app, config, node, pods, scenario
from tests.support.driving import driving, in_a_loop
from yksched import Op, Simulation
from yksched.engine.time_machine import Goal
from ykui.bench.workloads import workload
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup

# In the second cycle, "first" runs on n1. Six apps find no node, and then "small" starts on n2.
CROWD = scenario(
    shim=False,
    until="1s",
    nodes=[
        node("n1", 4),
        node("n2", 4),
        node("n3", 4),
        node("gpu", 8, taints=["gpu:NoSchedule"]),
        node("mini", "500m"),
    ],
    apps=[
        app("first", pods("p", 1, priority=9)),
        *(app(f"large-{number}", pods("p", 6, priority=5)) for number in range(6)),
        app("small", pods("p", 2)),
    ],
)


def paused(built, cycle, **more):
    return Player(RunSetup(built, paused=True, start=Goal("cycle", cycle), **more))


def crumbs(ui):
    return " ".join(ui.row("›")).partition(" so far")[0].removesuffix(" tried")


def rank_of(ui, name):
    """The words of a ranking's row, without its bar."""
    rows = (re.sub("[▌━─]", "", line.partition("│")[2]).split() for line in ui.screen.splitlines())
    return next(" ".join(row) for row in rows if row[1:2] == [name])


async def enter(ui):
    await ui.settle()
    await ui.press_in_turn("2", "e")


@in_a_loop
async def test_the_keys_step_into_over_and_out_and_the_counts_run():
    async with driving(paused(CROWD, 2)) as ui:
        await enter(ui)
        assert crumbs(ui) == "cycle 2 › normal pass › root.a › small › p-0"
        assert "5 more, all tainted" in ui.screen
        await ui.press_in_turn("<")
        for keys, place, counts in [
            ("sss", "large-0", "apps 1/7 nodes 0/8"),
            ("n", "5 more", "apps 1/7 nodes 1/8"),
            ("sn", "large-2", "apps 3/7 nodes 2/8"),
            ("ss", "large-2 › p-0 › gpu", "apps 3/7 nodes 3/8"),
            ("o", "large-3", "apps 4/7 nodes 3/8"),
            ("O", "5 more", "apps 1/7 nodes 1/8"),
            ("n", "small", "apps 7/7 nodes 6/8"),
            ("p", "5 more", "apps 1/7 nodes 1/8"),
        ]:
            await ui.press_in_turn(*keys)
            assert crumbs(ui) == f"cycle 2 › normal pass › root.a › {place}"
            assert " ".join(ui.row("so far")).endswith(counts)
        await ui.press_in_turn("o", "n")  # The end of this cycle, and then the next, which decides nothing.
        assert "The cycle tries 6 apps and 6 nodes: no pod starts." in ui.screen
        await ui.press_in_turn("S")
        assert crumbs(ui) == "cycle 2 › end"
        await ui.press_in_turn("escape")
        assert "so far" not in ui.screen


@in_a_loop
async def test_the_ranking_has_usage_scores_verdicts_and_both_choices():
    golden = [each.replace(node="n3") if each.pod == "small/p-0" else each for each in Simulation(CROWD).run()]
    async with driving(paused(CROWD, 2, golden=golden), size=(160, 50)) as ui:
        await enter(ui)
        assert [rank_of(ui, name) for name in ("gpu", "mini", "n2", "n3", "n1")] == [
            "1 gpu 0% 8 0 tainted",
            "2 mini 0% 0.5 0 too small",
            "3 n2 0% 4 0 fits ← chosen",
            "4 n3 0% 4 0 (fits) ← golden",
            "5 n1 25% 3 0.25 (fits)",
        ]
        assert rank_of(ui, "small") == "7 small 0 0 +00:00 starts ← chosen, golden"
        assert "In the golden, small/p-0 starts on n3." in ui.screen


@in_a_loop
async def test_a_policy_shows_its_scores_beside_the_real_usage():
    async with driving(paused(CROWD.with_policy({"node_score": lambda node, pod: node.free["vcore"]}), 2)) as ui:
        await enter(ui)
        assert rank_of(ui, "n1") == "1 n1 25% 3 3000 fits ← chosen"


@pytest.mark.parametrize(
    ("later", "why"),
    [
        (lambda node: -node.free["vcore"], "this step decides otherwise"),
        (lambda node: (node.name != "gpu", node.free["vcore"]), "it tries 7 apps and 8 nodes, but the run counted 7"),
        (lambda node: 1 / 0, "raised ZeroDivisionError"),
    ],
)
@in_a_loop
async def test_a_replay_that_goes_otherwise_shows_no_ranking(later, why):
    scores = [lambda node: node.free["vcore"]]
    policy = {"node_score": lambda node, pod: scores[-1](node) if pod.app == "small" else node.free["vcore"]}
    async with driving(paused(CROWD.with_policy(policy), 2), size=(250, 24)) as ui:
        await ui.settle()
        scores.append(later)
        await ui.press_in_turn("3", "e")
        assert "Cycle 2 cannot be shown" in ui.screen and why in ui.screen and "chosen" not in ui.screen


@in_a_loop
async def test_a_preemption_opens_on_its_victims():
    built = scenario(
        shim=False,
        until="1m",
        config=config({"name": "a", "resources": {"guaranteed": {"vcore": "2"}}}, {"name": "b"}),
        nodes=[node("n", 4)],
        apps=[
            app("old", pods("p", 2), queue="root.b"),
            app("new", pods("p", 2), queue="root.b", at="2s"),
            app("owed", pods("p", 2), at="5s"),
        ],
    )
    number = [each.op for each in Simulation(built).run()].index(Op.PREEMPT) + 1
    player = Player(RunSetup(built, paused=True, start=Goal("decision_count", number)))
    async with driving(player, size=(200, 55)) as ui:
        await ui.settle()
        await ui.press_in_turn("1", "e")
        assert crumbs(ui).endswith("owed › p-0 › search for victims")
        assert rank_of(ui, "new/p-0").endswith("+00:02 preempted ← chosen")
        assert rank_of(ui, "old/p-0").endswith("+00:00 not needed")


@in_a_loop
async def test_playing_stops_on_a_visit_and_goes_from_hit_to_hit():
    point = parse_breakpoint("visit app=large-[35] node=gpu")
    async with driving(Player(RunSetup(CROWD, breakpoints=(point,)))) as ui:
        await ui.sees("cycle 2 › normal pass › root.a › large-3 › p-0 › gpu", "Stopped at the breakpoint")
        for key, place in [("]", (2, 5)), ("]", (3, 3)), ("[", (2, 5))]:
            await ui.press_in_turn(key)
            assert crumbs(ui) == "cycle {} › normal pass › root.a › large-{} › p-0 › gpu".format(*place)


@in_a_loop
async def test_a_cordoned_node_is_visited_by_a_pod_that_requires_it():
    built = scenario(
        shim=False, nodes=[node("off", 4, cordoned=True)], apps=[app("daemon", pods("p", 1, required_node="off"))]
    )
    async with driving(Player(RunSetup(built, breakpoints=(parse_breakpoint("visit node=off"),)))) as ui:
        await ui.sees("cycle 1 › normal pass › root.a › daemon › p-0 › off")
        await ui.settle()
        assert rank_of(ui, "off") == "own off 0% 4 - fits ← chosen"


@pytest.mark.parametrize("text", ["visit", "visit preempt pod=a", "visit app=a waited>1m", "visit queue=a pending>1"])
def test_a_visit_takes_only_names(text):
    with pytest.raises(ValueError, match="visit needs queue=, app=, pod= or node="):
        parse_breakpoint(text)


@in_a_loop
async def test_one_key_leads_from_the_cause_of_the_backlogs_heaviest_cycle_to_its_node_ranking():
    async with driving(paused(evolve(workload("full-backlog"), until=5000), 200)) as ui:
        await ui.settle()
        await ui.press_in_turn("2", "m")
        await ui.sees("Cycle 165: 836 apps × 20 nodes")
        await ui.press("e")
        await ui.sees("cycle 165 › normal pass › root.batch › job-212 › task-0", "835 more, all short of room")
        assert rank_of(ui, "node-7") == "1 node-7 78% 7.1 128Mi 0.7771 short of room"


@in_a_loop
async def test_a_long_ranking_scrolls_and_keeps_its_marked_row():
    nodes = [node("n", 4, count=40, taints=["a:NoSchedule"]), node("z", 4)]
    async with driving(paused(scenario(shim=False, nodes=nodes, apps=[app("a", pods("p", 1))]), 1)) as ui:
        await enter(ui)
        assert rank_of(ui, "n-0").startswith("1 ") and rank_of(ui, "z").endswith("fits ← chosen")
        await ui.press_in_turn("J")
        assert " n-0 " not in ui.screen and rank_of(ui, "z").startswith("41 ")
