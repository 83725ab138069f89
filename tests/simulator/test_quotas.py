"""ResourceQuotas, which hold pods back before the scheduler sees them."""

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from tests.conformance.test_traces import PLAIN_BUT_FOR_IDLE_CYCLES
from tests.simulator.test_skipping import agreed
from tests.support.building import app, happenings, node, pods, scenario, scenario_text, trace
from tests.support.strategies import scenarios
from yksched import InputError, Simulation, parse_scenario
from yksched.engine.checkpoints import Checkpoint
from yksched.resources import total, within
from yksched.results.changes import Harm
from yksched.results.final import simulate_to_the_end
from yksched.results.judge import ruined_apps
from yksched.scenario.model import ResourceQuota
from yksched.scenario.writing import scenario_to_yaml
from yksched.trace import to_line


def keys(*apps, cores=4, **more):
    quota = {"name": "share", "requests": {"vcore": cores}}
    return {"nodes": [node("n", 100)], "apps": apps, "resource_quotas": [quota]} | more


def under_quota(*apps, **more):
    return scenario(**keys(*apps, **more))


def starts(built):
    return {pod: time for time, _, pod, _ in happenings(built, "allocate")}


def spark(app_id, executors=2, **more):
    gang = {"timeout": "1m", "task_groups": [{"name": "g", "members": executors, "resources": {"vcore": 1}}]}
    workers = pods("e", 1, count=executors, after="d", task_group="g", duration="10s")
    return app(app_id, pods("d", 1, until="e", originator=True), workers, gang=gang, **more)


def test_a_held_pod_comes_at_the_tick_after_room_and_its_wait_counts_from_the_start():
    built = under_quota(app("x", pods("p", 2, count=3, duration="10s")))
    assert starts(built) == {"x/p-0": 2500, "x/p-1": 2500, "x/p-2": 13_500}
    assert simulate_to_the_end(built).queues["root.a"].waits.longest.ms == 13_500


def test_pending_pods_count_and_other_namespaces_do_not():
    stuck = app("stuck", pods("p", 4, node_selector={"no": "where"}))
    other = app("other", pods("p", 9), tags={"namespace": "free"})
    assert starts(under_quota(stuck, app("x", pods("p", 1), at="1s"), other)) == {"other/p-0": 2500}


def test_the_oldest_pod_that_fits_goes_first():
    first = app("first", pods("p", 3, duration="10s"), pods("q", 1))
    later = [app(name, pods("p", size), at=at) for name, size, at in (("z", 4, "1s"), ("y", 2, "2s"), ("x", 2, "3s"))]
    assert list(starts(under_quota(first, *later))) == ["first/p-0", "first/q-0", "y/p-0"]


def test_a_held_pod_must_fit_every_bound_and_not_only_the_tightest():
    def sized(name, cores, memory, at, **more):
        return app(name, pods("p", 1, **more) | {"resources": {"vcore": cores, "memory": memory}}, at=at)

    running = [sized("stays", 1, "4Gi", "0s"), sized("ends", 3, "4Gi", "0s", duration="10s")]
    held = [sized("memory", 1, "5Gi", "1s"), sized("cores", 4, "1Gi", "2s"), sized("fits", 3, "4Gi", "3s")]
    quota = {"name": "share", "requests": {"vcore": 4}, "limits": {"memory": "8Gi"}}
    built = under_quota(
        *running, *held, nodes=[{"name": "n", "capacity": {"vcore": 9, "memory": "99Gi"}}], resource_quotas=[quota]
    )
    assert starts(built) == {"ends/p-0": 2500, "stays/p-0": 2500, "fits/p-0": 13_500}


def test_a_pod_is_as_old_as_its_real_creation():
    simulation = Simulation(under_quota(app("x", pods("a", 4, duration="10s"), pods("b", 4)), until="20s"))
    list(simulation.run())
    ask = simulation.workload.pods["x/b-0"]
    assert (ask.arrived, ask.created) == (0, 13_000)


def test_limits_count_and_a_pod_that_lacks_one_never_comes():
    quota = {"name": "q", "limits": {"vcore": 6}}
    groups = pods("a", 1, count=2, limits={"vcore": 4}), pods("b", 1, lacks=["limits.cpu"]), pods("c", 1, count=3)
    assert list(starts(under_quota(app("x", *groups), resource_quotas=[quota]))) == ["x/a-0", "x/c-0", "x/c-1"]


def test_pods_that_exist_already_count_and_are_never_held():
    old = app("old", pods("p", 3, running_on="n"), pods("q", 3, age="1m"))
    assert list(starts(under_quota(old, app("x", pods("p", 1), at="5s")))) == ["old/p-0", "old/q-0"]


def test_a_killed_app_gives_its_room_back_and_its_held_pods_never_come():
    apps = app("x", pods("p", 4, count=2)), app("y", pods("p", 4), at="1s")
    assert starts(under_quota(*apps, events=[{"at": "10s", "kill": "x"}])) == {"x/p-0": 2500, "y/p-0": 10_500}


def test_a_pod_that_is_held_for_ever_is_starved_and_one_that_comes_after_the_horizon_is_not():
    def starved(**group):
        result = simulate_to_the_end(under_quota(app("x", pods("p", 1, count=10, **group)), until="1m"))
        return result.apps["x"].stuck, ruined_apps(result, lambda: result)

    assert starved() == (6, {Harm.STARVED: ["x"]})
    assert starved(duration="1h") == (0, {})


def test_a_gang_that_does_not_fit_goes_on_without_placeholders():
    assert starts(under_quota(spark("x"), cores=2)) == {"x/d-0": 2500, "x/e-0": 3500, "x/e-1": 14_500}


def test_placeholders_that_fill_the_quota_hold_their_own_pods_until_they_expire():
    times = starts(under_quota(spark("x"), cores=3))
    assert (times["x/tg-g-1"], times["x/d-0"]) == (2500, 3500) and 60_000 < times["x/e-0"] < 65_000


def test_a_gang_whose_first_pod_is_held_gathers_later():
    times = starts(under_quota(app("first", pods("p", 5, duration="20s")), spark("x", at="5s"), cores=5))
    assert (times["x/tg-g-0"], times["x/d-0"]) == (24_500, 25_500)


def test_idle_cycles_are_skipped_while_pods_are_held():
    decisions, _ = agreed(under_quota(app("x", pods("p", 4, count=3, duration="20s")), until="70s"))
    assert [each.t for each in decisions if each.op == "allocate"] == [2500, 23_500, 44_500]


@given(scenarios(), st.integers(1, 12), st.integers(0, 150))
def test_no_run_goes_over_a_quota_and_every_way_of_running_agrees(built, cores, steps):
    bound = {"vcore": cores * 1000, "pods": 6}
    built = evolve(built, shim=True, resource_quotas=(ResourceQuota("q", requests=bound),))
    can_gather_again = any(each.gang for each in built.apps)  # Those placeholders are never held.
    groups = [group for each in built.apps for group in each.all_groups]
    has_older_pods = any(group.ages or group.running_on.pods or group.reserved_on.pods for group in groups)
    simulation, lines = Simulation(built), []
    while not simulation.finished:
        if simulation.tick == steps:
            simulation = Checkpoint.of(simulation).restore()
        lines += map(to_line, simulation.step())
        asks = simulation.workload.pods.values()
        used = total(ask.request for ask in asks if not (can_gather_again and ask.template.placeholder))
        assert within(used, bound) or has_older_pods  # Those exist already, whether they fit or not.
    assert lines == trace(built, PLAIN_BUT_FOR_IDLE_CYCLES)


def test_quotas_are_written_as_they_were_read_and_need_the_shim():
    built = under_quota(app("x", pods("p", 1, limits={"vcore": 2}, lacks=["limits.memory"])))
    assert parse_scenario(scenario_to_yaml(built)) == built
    with pytest.raises(InputError, match="need the shim"):
        under_quota(shim=False)
    with pytest.raises(InputError, match="needs requests or limits"):
        under_quota(resource_quotas=[{"name": "q"}])


def test_why_names_the_quota_for_a_pod_an_app_and_a_queue(ykui, write):
    file = write("s.yaml", scenario_text(**keys(app("x", pods("p", 3, count=2, duration="100s")))))

    def why(*arguments):
        return " ".join(ykui("why", file, *arguments).out.split())

    cause = "the ResourceQuota share of the namespace default: vcore 3 + 3 > 4"
    assert "resource_quota, waiting for 1m" in why("x/p-1", "--at", "1m") and cause in why("x/p-1", "--at", "1m")
    for subject in ("x", "root.a", "root"):
        assert "1 pod resource_quota, such as x/p-1" in why(subject, "--at", "1m")
    # Of 106 s in all, x/p-1 was held for 103.
    assert "97% 1m 43s the ResourceQuota share" in why("x")
