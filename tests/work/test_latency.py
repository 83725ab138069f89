"""The plain rules are timed, and what is said of the times is right."""

from itertools import count

from tests.support.full_clusters import full_cluster
from tests.support.patching import skip_if_compiled
from tests.work.test_causes import STUCK, answer, played
from yksched.explain.work import latency
from yksched.explain.work.latency import Latency, LatencySurvey, Phase, Timing
from yksched.scheduler import predicates


def timing(apps, nodes, walking, sorting=0):
    return Timing(1, apps, nodes, dict.fromkeys(Phase, 0) | {Phase.NODES: walking, Phase.SORTING: sorting})


def test_every_node_is_really_asked_and_the_clocks_own_cost_is_taken_off(monkeypatch):
    time_machine, index = played(STUCK)
    asked, readings, node_veto = [], count(1), predicates.node_veto
    skip_if_compiled()
    monkeypatch.setattr(predicates, "node_veto", lambda node, ask: asked.append(node) or node_veto(node, ask))
    # Asking a node seems to take 1 µs, and reading the clock 300 ns.
    monkeypatch.setattr(latency, "thread_time_ns", lambda: 1000 * len(asked) + 300 * next(readings))
    (timed,) = answer(LatencySurvey(time_machine, index), range(5, 6)).timings
    # Three pods ask all four nodes. With the caches, this idle cycle asks none.
    assert (timed.apps, timed.nodes, timed.ns, timed.phases[Phase.NODES]) == (2, 9, 12_000, 12_000)


def test_fewer_cycles_are_timed_if_they_are_heavy(monkeypatch):
    time_machine, index = played(full_cluster(1, until="2m"))
    whole = range(1, time_machine.log.last_cycle + 1)
    assert len(answer(LatencySurvey(time_machine, index), whole).timings) > 50
    monkeypatch.setattr(latency, "_MOST_TRIES_PER_TIMING", 0)
    assert 3 <= len(answer(LatencySurvey(time_machine, index), whole).timings) <= 11


def test_r_and_the_shares():
    timings = [timing(1, nodes, walking, 1) for nodes, walking in ((1, 2), (2, 1), (3, 4), (4, 3), (5, 5))]
    found = Latency(range(1, 6), tuple(timings))
    assert round(found.correlation_with("nodes"), 6) == 0.8
    assert (found.correlation_with("apps"), found.best_count) == (None, "nodes")
    assert found.shares() == {Phase.NODES: 0.75, Phase.SORTING: 0.25}
    assert Latency(range(1, 3), tuple(timings[:2])).correlation_with("nodes") is None
