"""The visits of any cycle add up to its counts, agree with its decisions, and are where breakpoints find them."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings

from tests.support.full_clusters import full_cluster
from tests.support.strategies import scenarios
from yksched import RELEASES, Op
from yksched.engine.time_machine import END, Goal
from yksched.explain.cycles import score_of
from yksched.explain.visits import Level, choice_of
from ykui.playback import commands
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.cursor import Cursor
from ykui.playback.inside import Inspection
from ykui.playback.moves import move_cursor
from ykui.playback.run import Run
from ykui.playback.setup import RunSetup
from ykui.tui.panes.inside import InsideRequest, layout_for

POLICY = {
    "node_score": lambda node, pod: (node.free["vcore"] % 3000, -len(node.name)),
    "app_key": lambda app: app.id[::-1],
    "queue_key": lambda queue: queue.path[::-1],
    "victim_key": lambda pod: pod.name[::-1],
}


def steps_from(visit, move):
    while visit:
        yield visit
        visit = getattr(visit, move)()


def check_some_cycles(built, count):
    """Of each outcome, so that the rare ones are met too. The last cycle of a row is usually one that was skipped."""
    cursor = Cursor(built)
    cursor.go_to(END)
    log = cursor.time_machine.log
    rows = [log[index] for index in range(len(log))]
    Random(0).shuffle(rows)
    seen = Counter()
    for row in rows:
        seen[row.outcome] += 1
        if seen[row.outcome] <= count:
            check_cycle(Inspection(cursor, row.first + row.cycles - 1), row)


def check_cycle(inside, row):
    assert not inside.problem
    visits = list(steps_from(inside.root, "into"))
    assert list(steps_from(visits[-1], "back_into")) == visits[::-1]
    apps = nodes = 0
    for visit in visits:
        apps, nodes = apps + visit.own.apps, nodes + visit.own.nodes
        assert visit.tried_so_far() == (apps, nodes)
        parts = [visit.own, *(child.tried for child in visit.children)]
        assert visit.tried == tuple(map(sum, zip(*parts, strict=True)))
        if visit.ask and visit.ask.nodes:
            check_ranking(visit)
    assert (apps, nodes) == inside.root.tried == (row.apps_tried, row.nodes_tried)
    preemption = next((each for each in inside.story.decisions if each.by), None)
    assert (inside.decider and inside.decider.decision) is (choice_of(inside.story) or preemption)
    for inside.at in Random(0).sample(visits, 2):
        assert InsideRequest(layout_for(200, 50)).view_of(inside).total == (apps, nodes)


def check_ranking(pod):
    nodes, walk = pod.ask.nodes, pod.ask.walk
    ranks = [nodes[index] for index in range(len(nodes.names))]
    scores = [score_of(rank.score) for rank in ranks if rank.place]
    assert scores == sorted(scores)
    if walk:
        assert Counter(rank.veto for rank in ranks if rank.place and rank.is_reached and rank.veto) == walk.passed_over
    if pod.decision and pod.decision.op is Op.ALLOCATE:
        assert [rank.node for rank in ranks if rank.is_reached and not rank.veto] == [pod.decision.node]


@settings(max_examples=30)
@given(scenarios())
def test_the_parts_of_a_cycle_add_up_to_its_counts(built):
    check_some_cycles(built, count=2)


@pytest.mark.parametrize("policy", [None, POLICY], ids=["yunikorn", "policy"])
@pytest.mark.parametrize("release", RELEASES)
def test_so_they_do_in_full_clusters_of_every_release(release, policy):
    for seed in range(3):
        check_some_cycles(full_cluster(f"{release}{seed}", yunikorn=release, until="2m").with_policy(policy), count=1)


@pytest.mark.parametrize("text", ["queue=root.p", "app=*3", "pod=*/*-1", "node=gpu-0", "queue=root.p node=big-[12]"])
def test_a_breakpoint_finds_the_first_and_the_last_visit_that_a_look_inside_each_cycle_finds(text):
    point = parse_breakpoint(f"visit {text}")
    run = Run(RunSetup(full_cluster(4, until="25s")), [point])
    run.cursor.go_to(END)
    log = run.cursor.time_machine.log
    rows = [log[index] for index in range(len(log))]

    def first_hit(rows):
        return next(r for r in rows if Inspection(run.cursor, r.first).go_to_hit([point], forwards=True, anywhere=True))

    first, last = first_hit(rows), first_hit(reversed(rows))
    assert move_cursor(run, commands.GoToHit(forwards=False), 1, lambda: True).breakpoint == point
    assert last.first <= run.cycle < last.first + last.cycles
    run.cursor.go_to(Goal("tick", 0))
    assert move_cursor(run, commands.GoToHit(forwards=True), 1, lambda: True).breakpoint == point
    assert run.cycle == first.first
    assert run.inspection().at.level is Level(point.visited)
