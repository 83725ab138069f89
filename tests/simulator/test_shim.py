"""Scenario version 2: what Kubernetes and the shim add. The shim ticks at 0.5 s, 1.5 s and so on."""

from pathlib import Path

from tests.support.building import app, config, node, pods, scenario
from yksched import Op, Simulation, load_scenario
from yksched.results.sources import simulate

CASES = Path(__file__).with_name("shim_cases")
ONE_MEMBER = {"task_groups": [{"name": "g", "members": 1, "resources": {"vcore": 1}}]}


def with_shim(*apps, nodes=None, **keys):
    return scenario(nodes=nodes or [node("n", 8)], apps=apps, **keys)


def case(name):
    return load_scenario(CASES / f"{name}.yaml")


def starts(built):
    return {each.pod: each.t for each in Simulation(built).run() if each.op is Op.ALLOCATE}


def ends(built):
    return {each.pod: (each.t, each.why) for each in Simulation(built).run() if each.op is Op.RELEASE}


def times_of(built, op):
    return [each.t for each in Simulation(built).run() if each.op is op]


def test_an_app_is_submitted_at_the_first_tick_and_its_pod_starts_at_the_third():
    built = with_shim(app("x", pods("p", 1)), app("y", pods("p", 1), at="1500ms"))
    assert times_of(built, Op.ACCEPT) == [500, 2500]
    assert starts(built) == {"x/p-0": 2500, "y/p-0": 4500}
    assert simulate(built).apps["y"].started_ms == 4500


def test_without_the_shim_it_starts_at_once():
    assert starts(with_shim(app("x", pods("p", 1)), shim=False)) == {"x/p-0": 0}


def test_a_pod_that_is_created_later_comes_at_the_next_tick():
    built = with_shim(app("x", pods("first", 1), pods("late", 1, delay="7s"), pods("next", 1, after="first")))
    assert starts(built) == {"x/first-0": 2500, "x/next-0": 3500, "x/late-0": 7500}


def test_what_is_in_the_cluster_already_is_not_delayed():
    running = app("running", pods("p", 1, running_on="n"))
    pinned = app("pinned", pods("p", 1), pods("late", 1, delay="3s"), pinned=True)
    assert starts(with_shim(running, pinned)) == {"running/p-0": 0, "pinned/p-0": 0, "pinned/late-0": 3500}


def test_each_pod_can_have_its_own_delay_and_duration():
    group = pods("p", 1, count=3, delay=["9s", "0s", "4s"], duration=["1s", "20s", None])
    built = with_shim(app("x", group))
    assert starts(built) == {"x/p-1": 2500, "x/p-2": 4500, "x/p-0": 9500}
    assert ends(built) == {"x/p-0": (10_500, "finished"), "x/p-1": (22_500, "finished")}
    assert starts(with_shim(app("x", group), shim=False)) == {"x/p-1": 0, "x/p-2": 4000, "x/p-0": 9000}


def test_a_pod_that_is_created_again_runs_as_long_as_the_one_that_was_lost():
    group = pods("p", 1, count=2, duration=["60s", "20s"], restart=True)
    events = [{"at": "10s", "remove_node": "b"}]
    built = with_shim(app("x", group), nodes=[node("a", 2), node("b", 2)], events=events)
    assert ends(built)["x/p-2"] == (30_500, "finished")


def test_pods_end_one_at_a_time_in_the_order_of_their_starts():
    apps = app("z", pods("p", 1, duration="11s")), app("a", pods("p", 1, count=2, duration="10s"), at="1s")
    assert [(pod, time) for pod, (time, _) in ends(with_shim(*apps)).items()] == [
        ("z/p-0", 13_500),
        ("a/p-0", 13_501),
        ("a/p-1", 13_502),
    ]


def test_a_driver_ends_100_ms_after_its_executors():
    built = with_shim(app("x", pods("driver", 1, until="worker"), pods("worker", 1, duration="5s")))
    assert ends(built)["x/driver-0"] == (7600, "finished")


def test_the_first_pod_is_the_originator_so_it_is_the_last_victim():
    queues = config({"name": "a"}, {"name": "b", "resources": {"guaranteed": {"vcore": 4}}})
    squatter = app("x", pods("first", 4), pods("second", 4, originator=True, grace="20s"))
    built = with_shim(squatter, app("y", pods("p", 4), queue="root.b", at="10s"), config=queues)
    assert ends(built) == {"x/second-0": (60_000, "preempted")}


def test_an_app_is_forced_into_a_queue_only_if_its_first_pod_has_a_node():
    forced = app("forced", pods("p", 1, running_on="n"), queue="root.gone")
    tags = {"application.create.force": "true"}
    late = app("late", pods("p", 1), pods("q", 1, running_on="n"), queue="root.gone", tags=tags)
    assert starts(with_shim(forced, late)) == {"forced/p-0": 0}


def test_a_gangs_timeout_is_shortened_by_the_age_of_its_app():
    members = [{"name": "g", "members": 9, "resources": {"vcore": 1}}]
    built = with_shim(app("x", pods("p", 1), gang={"style": "hard", "timeout": "30s", "task_groups": members}))
    assert set(times_of(built, Op.EXPIRE)) == {2500 + 30_000 - 500}
    assert "x/p-0" not in starts(built)


def test_placeholders_stay_when_the_first_pod_merely_finishes():
    built = with_shim(app("x", pods("p", 1, duration="1s"), gang=ONE_MEMBER))
    assert ends(built)["x/tg-g-0"] == (34_500, "expired")


def test_a_driver_and_its_pods_may_lose_one_node_together():
    driver, workers = pods("driver", 1, originator=True), pods("worker", 1, count=9, after="driver", restart=True)
    events = [{"at": "10s", "remove_node": "n"}, {"at": "20s", "add_nodes": node("m", 8)}]
    built = with_shim(app("x", driver, workers), events=events)
    assert set(ends(built).values()) == {(10_000, "node_removed")}
    assert max(starts(built).values()) == 3500
    assert list(Simulation(built).run())[-1].pending == 0


def test_a_lost_driver_takes_its_executors_and_placeholders_with_it():
    assert {pod: end for pod, end in ends(case("driver-lost")).items() if end[1] != "replaced"} == {
        "job/driver-0": (20_000, "node_removed"),
        "job/tg-ex-2": (20_000, "owner_deleted"),
        "job/executor-0": (21_000, "owner_deleted"),
        "job/executor-1": (21_001, "owner_deleted"),
    }
    assert "job/executor-2" not in starts(case("driver-lost"))


def test_a_held_pod_is_as_old_as_its_creation_so_it_preempts_at_once():
    """The gang gives up at 2.5 + 60 - 0.5 s, and the pod comes at the next tick."""
    assert times_of(case("gang-creation-time"), Op.PREEMPT) == [62_500]


def test_a_placeholder_leaves_at_once_whatever_the_grace():
    assert starts(case("grace")) == {"job/tg-g-0": 2500, "job/p-0": 3500}


def test_every_pod_takes_a_slot():
    end = list(Simulation(case("implied-pod-slot")).run())[-1]
    assert (end.running, end.pending) == (2, 4)


def test_a_node_holds_110_pods():
    assert len(starts(with_shim(app("x", pods("p", "1m", count=120))))) == 110


def test_a_gang_gathers_again_for_a_completed_app():
    again = {pod: time for pod, time in starts(case("resubmitted-gang")).items() if time > 120_000}
    assert again == {"job/tg-g-1": 122_500, "job/second-0": 123_500}


def test_it_does_not_if_only_its_driver_carries_the_terms():
    groups = pods("driver", 1, originator=True, duration="1s", task_group="g"), pods("late", 1, delay="2m")
    assert starts(with_shim(app("x", *groups, gang=ONE_MEMBER))) == {
        "x/tg-g-0": 2500,
        "x/driver-0": 3500,
        "x/late-0": 122_500,
    }


def test_a_pod_that_has_not_started_when_its_job_ends_never_does():
    built = case("until-starts-late")
    assert list(starts(built)) == ["job/lead-0", "job/helper-0", "job/helper-1"]
    assert simulate(built).apps["job"].outcome == "finished"
