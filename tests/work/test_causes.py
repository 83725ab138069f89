"""Work by cause adds up to the tried counts, and names the right causes."""

from collections import Counter
from random import Random

import pytest
from hypothesis import Phase, given, settings

from tests.support.building import app, config, node, pods, scenario
from tests.support.full_clusters import full_cluster
from tests.support.strategies import scenarios
from yksched.engine.time_machine import END, TimeMachine
from yksched.explain.work import causes, sampling
from yksched.explain.work.causes import Cause, CauseSurvey, Outcome
from yksched.explain.work.latency import LatencySurvey
from yksched.explain.work.sampling import evenly
from yksched.explain.work.totals import WorkIndex
from yksched.scheduler.gates import Gate
from yksched.scheduler.predicates import Veto


def played(built):
    time_machine = TimeMachine(built)
    time_machine.seek(END)
    return time_machine, WorkIndex(time_machine.log)


def counts_by_cycle(log):
    rows = map(log.__getitem__, range(len(log)))
    return {row.first + each: row for row in rows for each in range(row.cycles)}


def answer(survey, cycles, **how):
    return list(survey.of(cycles, **how))[-1]


def check_that_the_parts_add_up(built):
    time_machine, index = played(built)
    rows = counts_by_cycle(time_machine.log)
    survey = CauseSurvey(time_machine, index)
    whole = range(1, len(rows) + 1)
    for cycles, rough in ((whole, True), (whole[:120], False), (whole[len(whole) // 2 :][:60], False)):
        work = answer(survey, cycles, rough=rough)
        assert sum(part.apps for part in work.parts) == sum(rows[cycle].apps_tried for cycle in cycles)
        assert sum(part.nodes for part in work.parts) == sum(rows[cycle].nodes_tried for cycle in cycles)
        # The parts are scaled to the totals, so check what was counted in each replayed cycle too.
        for cycle, tallies in survey.sampler.findings.items():
            counted = sum(each.apps for each in tallies.values()), sum(each.nodes for each in tallies.values())
            assert counted == (rows[cycle].apps_tried, rows[cycle].nodes_tried), cycle


@settings(max_examples=30, phases=[Phase.generate])  # Shrinking would take minutes.
@given(scenarios())
def test_the_parts_add_up_to_the_tried_counts(built):
    check_that_the_parts_add_up(built)


@pytest.mark.parametrize("seed", range(12))
def test_the_parts_add_up_in_a_full_cluster(seed):
    check_that_the_parts_add_up(full_cluster(seed, until="2m"))


@pytest.mark.parametrize("seed", range(12))
def test_timing_cycles_under_the_plain_rules_does_not_change_the_run(seed):
    time_machine, index = played(full_cluster(seed, until="2m"))
    del time_machine.checkpoints[1:]  # So that one copy goes through all of the sample.
    survey = LatencySurvey(time_machine, index)
    assert answer(survey, range(1, time_machine.log.last_cycle // 2)).timings
    copy = survey.sampler._copy
    made = copy.decision_count
    assert list(copy.run()) == time_machine.decisions[made:]


@pytest.mark.parametrize("seed", range(3))
def test_totals_and_peaks_of_any_range_are_those_of_its_cycles(seed):
    time_machine, index = played(full_cluster(seed))
    rows, random = counts_by_cycle(time_machine.log), Random(seed)
    tries = [cycle for cycle, row in rows.items() for _ in range(row.apps_tried + row.nodes_tried)]
    for _ in range(40):
        cycles = range(*sorted(random.sample(range(1, len(rows) + 2), 2)))
        nodes = [rows[cycle].nodes_tried for cycle in cycles]
        started = sum(rows[cycle].outcome == "allocate" for cycle in cycles)
        assert index.totals(cycles) == (sum(rows[cycle].apps_tried for cycle in cycles), sum(nodes), started)
        assert index.peak("nodes_tried", cycles) == (max(nodes), cycles[nodes.index(max(nodes))])
        number = random.randrange(len(tries))
        assert index.cycle_of_try(number + 1) == tries[number]


# One pod fills "plain". Three more fit nowhere: "tiny" is too small, "plain" is full, and the two others are tainted.
# The pod of root.b is above its queue's maximum.
STUCK = scenario(
    config=config({"name": "a"}, {"name": "b", "resources": {"max": {"vcore": 1}}}),
    nodes=[node("plain", 4), node("gpu", 4, count=2, taints=["gpu:NoSchedule"]), node("tiny", 1)],
    apps=[app("x", pods("p", 4, count=4)), app("y", pods("q", 2), queue="root.b")],
    until="1s",
    shim=False,
)


def test_each_try_has_its_cause():
    time_machine, index = played(STUCK)
    work = answer(CauseSurvey(time_machine, index), range(3, 8))  # Five idle cycles.
    assert work.sampled is None
    assert [(part.cause, part.apps, part.nodes, part.walks, part.queues) for part in work.parts] == [
        (Cause(Veto.TAINT), 5, 30, 15, (("root.a", 1),)),
        (Cause(Veto.FULL), 0, 15, 15, (("root.a", 1),)),
        (Cause(Gate.QUEUE_LIMIT), 5, 0, 0, (("root.b", 1),)),
    ]


@pytest.mark.parametrize(("full", "tainted", "commonest"), [("a", "b", Veto.FULL), ("b", "a", Veto.TAINT)])
def test_of_equally_common_verdicts_an_app_gets_that_of_the_first_node(full, tainted, commonest):
    busy = {"occupied": {"vcore": 1}}
    nodes = [node(full, 4, **busy), node(tainted, 8, taints=["gpu:NoSchedule"], occupied={"vcore": 2})]
    time_machine, index = played(scenario(nodes=nodes, apps=[app("x", pods("p", 4))], until="1s", shim=False))
    largest = answer(CauseSurvey(time_machine, index), range(3, 4)).parts[0]
    assert (largest.cause.verdict, largest.apps, largest.nodes) == (commonest, 1, 1)


def test_the_node_that_takes_a_pod_is_counted_apart_from_those_before_it():
    time_machine, index = played(STUCK)
    work = answer(CauseSurvey(time_machine, index), range(1, 2))
    assert {part.cause.verdict: part.nodes for part in work.parts if part.nodes} == {Veto.TAINT: 2, Outcome.TAKEN: 1}


def test_an_estimate_says_so_and_is_near_the_exact_split(monkeypatch):
    time_machine, index = played(full_cluster(1, until="2m"))
    whole = range(1, time_machine.log.last_cycle + 1)
    exact = answer(CauseSurvey(time_machine, index), whole)
    monkeypatch.setattr(causes, "MOST_EXACT_CYCLES", 0)
    estimate = answer(CauseSurvey(time_machine, index), whole)
    assert (exact.sampled, 95 <= estimate.sampled <= 200) == (None, True)
    errors = Counter({part.cause: part.tries for part in exact.parts})
    errors.subtract({part.cause: part.tries for part in estimate.parts})
    assert max(map(abs, errors.values())) < 0.05 * exact.totals.tries


def test_a_cycle_that_is_given_up_is_measured_again(monkeypatch):
    monkeypatch.setattr(sampling, "_SECONDS_WORTH_GIVING_UP", 0)
    time_machine, index = played(STUCK)
    survey = CauseSurvey(time_machine, index)
    answers = iter([True, False])
    survey.sampler.keep_going = lambda: next(answers, True)
    assert answer(survey, range(3, 8)) == answer(CauseSurvey(time_machine, index), range(3, 8))


def test_a_sample_keeps_its_members_as_its_range_moves_or_grows():
    sample = evenly(range(6400), 100)
    assert [number // 64 for number in sample] == list(range(100))
    assert evenly(range(640, 7040), 100)[:90] == sample[10:]
    assert set(evenly(range(12_800), 100)[:50]) < set(sample)
    assert evenly(range(5, 8), 4) == [5, 6, 7]


def test_a_sample_does_not_fall_in_step_with_apps_that_take_turns():
    turns = Counter(number % 2 for number in evenly(range(1, 20_001), 100))
    assert 0.4 < turns[0] / turns.total() < 0.6
