"""Where the waiting went: the parts of each wait add up to it, and each part has the reason that `why` gives."""

import random

import pytest
from attrs import evolve
from hypothesis import given, settings

from tests.support.building import app, config, node, pods, scenario
from tests.support.recorded import label
from tests.support.strategies import scenarios
from tests.why.helpers import CASES, sample_of_scenarios
from yksched import Op, Simulation, load_scenario
from yksched.cluster.waits import pod_start
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.blockers import Blockers
from yksched.explain.waits import recorder as sampler
from yksched.explain.waits.lives import Phase
from yksched.explain.waits.recorder import WaitRecorder
from ykui.wording.clock import SINCE_START
from ykui.wording.waits import run_sections

MINUTE = 60_000


def profile_waits(built):
    simulation, recorder = Simulation(built), WaitRecorder()
    while not simulation.finished:
        recorder.record(simulation, simulation.step())
    return recorder.profile(simulation)


def check_that_the_parts_add_up(built):
    """The waits are taken from where the summary of a run takes them."""
    simulation, recorder, waits = Simulation(built), WaitRecorder(), {}
    while not simulation.finished:
        decisions = simulation.step()
        recorder.record(simulation, decisions)
        for decision in decisions:
            if decision.op is Op.ALLOCATE:
                waits[decision.pod] = pod_start(simulation.workload, decision.pod, simulation.now).wait
    profile = recorder.profile(simulation)
    parts = {}
    for app_id in profile.records:
        for life in profile.lives(app_id):
            assert all(span.start <= span.end for span in life.spans)
            parts[life.pod] = sum(span.end - span.start for span in life.spans if span.cause)
    assert {pod: parts[pod] for pod, wait in waits.items() if wait is not None} == {
        pod: wait for pod, wait in waits.items() if wait is not None
    }


@given(scenarios())
@settings(max_examples=25)
def test_the_parts_of_each_wait_add_up_to_the_wait(built):
    check_that_the_parts_add_up(built)


@pytest.mark.parametrize("shim", [False, True])
@pytest.mark.parametrize("path", sample_of_scenarios(15, seed=20), ids=label)
def test_the_parts_add_up_in_the_recorded_scenarios(path, shim):
    check_that_the_parts_add_up(evolve(load_scenario(path), shim=shim))


@pytest.mark.parametrize("path", sample_of_scenarios(15, seed=21), ids=label)
def test_each_part_has_the_reason_that_why_gives_at_that_time(path, monkeypatch):
    monkeypatch.setattr(sampler, "_WORK_FOR_A_STEP", 1e9)
    built = load_scenario(path)
    profile, time_machine = profile_waits(built), TimeMachine(built)
    for time in sorted(random.Random(label(path)).sample(range(built.until), 4)):
        time_machine.seek(Goal("now", time))
        blockers = Blockers(time_machine.simulation.scheduler)
        for waiting_app in time_machine.simulation.scheduler.apps.values():
            lives = {life.pod: life for life in profile.lives(waiting_app.id)}
            first_of_each_group = {ask.template: ask for ask in reversed(waiting_app.pending)}
            for ask in first_of_each_group.values():
                [span] = [each for each in lives[ask.name].spans if each.start <= time < each.end]
                if not waiting_app.reservations:  # A group has one hold, but a reservation sets a pod apart.
                    assert (ask.name, time, span.cause.reason) == (ask.name, time, blockers.of(ask).reason)


def test_a_wait_is_split_where_its_cause_changes():
    queues = config({"name": "a", "resources": {"max": {"vcore": 1}}}, {"name": "b"})
    apps = [app("x", pods("w", 1, count=2, duration="3m")), app("y", pods("w", 1, duration="9m"), queue="root.b")]
    events = [{"at": "1m", "config": config({"name": "a"}, {"name": "b"})}]
    profile = profile_waits(scenario(shim=False, config=queues, nodes=[node("n", 2)], apps=apps, events=events))
    assert run_sections(profile, SINCE_START)[0].lines == (
        "   67%         2m  the cluster out of vcore",
        "   33%         1m  root.a's maximum of vcore",
    )
    assert profile.waited_by_reason(app="x") == {"cluster_full": 2 * MINUTE, "queue_max": MINUTE}
    assert profile.top("root.b") == []


def test_many_sizes_with_one_cause_share_a_row():
    apps = [app(f"x{cores}", pods("w", cores)) for cores in (3, 4, 5, 6)]
    profile = profile_waits(scenario(shim=False, nodes=[node("n", 2, count=4)], apps=apps, until="1m"))
    assert run_sections(profile, SINCE_START)[0].lines == ("  100%         4m  no node large enough for 3 to 6 cores",)


def test_time_in_which_several_pods_wait_counts_once_for_their_app(why):
    answer = why("x", nodes=[node("n", 1)], apps=[app("x", pods("w", 1, count=3, duration="1m"))])
    assert answer["waited_by_reason"] == {"cluster_full": 2 * MINUTE, "not_arrived": 2500}
    assert [share["ms"] for share in answer["top"]] == [3 * MINUTE, 3 * 2500]


def test_a_victims_life_ends_with_its_grace():
    queues = config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"})
    apps = [app("old", pods("w", 1), queue="root.b"), app("x", pods("w", 1), at="5s")]
    [life] = profile_waits(scenario(shim=False, config=queues, nodes=[node("n", 1)], apps=apps)).lives("old")
    assert [span[:3] for span in life.spans] == [(0, 35_000, Phase.RUNNING), (35_000, 36_000, Phase.PREEMPTED)]
    assert life.ended == "preempted"


def test_a_finished_gang_is_told_what_held_its_placeholders(ykui):
    path = CASES / "fragmented-night.yaml"
    assert ykui("why", path, "train-0", "--json").json["waited_by_reason"] == {"no_node": 2_410_000, "swapping": 1000}
    assert "its gang gathered for 40m 10s (room too scattered for 28 cores)" in ykui("why", path, "train-0").out
    assert "train-1: 100% room too scattered for 28 cores" in ykui("why", path, "root.ml").out


def test_the_shims_seconds_are_a_part_of_their_own(why):
    answer = why("x", version=2, nodes=[node("n", 1)], apps=[app("x", pods("w", 1, duration="1m"))])
    assert answer["waited_by_reason"] == {"not_arrived": 2500}


def test_sampling_keeps_the_sum_and_says_so(monkeypatch):
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("w", 1, duration="1s"), count=30)])
    monkeypatch.setattr(sampler, "_WORK_AT_THE_START", 1)
    profile = profile_waits(built)
    assert profile.sampled
    assert sum(share.ms for share in profile.top()) == sum(range(30)) * 1000 + 30 * 2500


def test_the_waits_of_other_apps_do_not_get_an_apps_causes_sampled(why, monkeypatch):
    monkeypatch.setattr(sampler, "_WORK_AT_THE_START", 20)
    apps = [
        app("crowd", pods("w", 1, duration="1s"), count=50),
        app("x", pods("w", 1, count=2, duration="9s"), at="9m"),
    ]
    keys = {"shim": False, "nodes": [node("n", 1)], "apps": apps}
    assert why("root", **keys)["sampled"]
    answer = why("x", **keys)
    assert (answer["sampled"], answer["waited_by_reason"]) == (False, {"cluster_full": 9000})


@pytest.mark.parametrize(("name", "message"), [("root.mk", "did you mean 'root.ml'"), ("trian-0", "'train-0'")])
def test_a_misspelt_name_gets_a_suggestion(ykui, name, message):
    outcome = ykui("why", CASES / "fragmented-night.yaml", name, "--at", "1s")
    assert outcome.code == 2
    assert message in outcome.err
