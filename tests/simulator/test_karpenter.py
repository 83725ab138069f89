"""Each of Karpenter's rules, with times in seconds that are worked out by hand."""

import pytest

from tests.support.building import app, config, pods, scenario
from tests.support.karpenter import job, keys, machine, pool
from yksched import InputError, Simulation
from yksched.decisions import Op


class Run:
    def __init__(self, *pools, **more):
        self.decisions = list(Simulation(scenario(**keys(*pools, **more))).run())
        self.launched = self.of(Op.SCALE_UP, "type")
        self.types = [name for _, name in self.launched]
        self.tainted = self.of(Op.TAINT, "node")
        self.taint_times = [time for time, _ in self.tainted]
        self.evicted = self.of(Op.EVICT, "pod")
        self.removed = self.of(Op.SCALE_DOWN, "node")

    def of(self, op, fact):
        return [(each.t / 1000, getattr(each, fact)) for each in self.decisions if each.op is op]


# When it plans


@pytest.mark.parametrize(("second", "launched"), [("500ms", [(2, "m4")]), ("4s", [(2, "m2"), (6, "m2")])])
def test_a_plan_comes_a_second_after_the_marks(second, launched):
    assert Run(pool(), apps=[job("x", 2), job("y", 2, at=second)]).launched == launched


def test_pods_that_wait_keep_a_window_open_for_ten_seconds_at_most():
    """They are marked at 1 s to 10 s, and so trigger again in every second. The last window opens at 10 s."""
    too_large = [job(f"large{second}", 99, at=f"{second}s") for second in range(10)]
    assert Run(pool(), apps=[*too_large, job("x", 2, at="12s")]).launched == [(20, "m2")]


def test_a_gangs_real_pods_bring_no_second_node():
    gang = {"task_groups": [{"name": "g", "members": 2, "resources": {"vcore": 2}}]}
    assert Run(pool(), apps=[app("x", pods("p", 2, count=2, task_group="g"), gang=gang)]).types == ["m4"]


# The plan


def test_a_batch_fills_the_largest_type_first():
    assert Run(pool(), apps=[job("x", 4, count=9)]).types == ["m16", "m16", "m4"]


def test_large_pods_go_first_and_each_takes_the_new_node_with_the_fewest():
    """10 + 3 and 10 + 3. In the order of arrival, or on the first node that fits, one m12 would do."""
    run = Run(pool(sizes=(12, 16)), apps=[job("a", 3, count=2), job("b", 10, count=2)])
    assert run.types == ["m16", "m16"]


def test_a_booting_node_takes_a_later_pod():
    assert Run(pool(), apps=[job("x", 3), job("y", 1, at="4s")]).types == ["m4"]


def test_daemon_sets_need_room_too():
    assert Run(pool() | {"occupied": {"vcore": "100m"}}, apps=[job("x", 2)]).types == ["m4"]


@pytest.mark.parametrize(("selector", "chosen"), [({}, "m8"), ({"disk": "ssd"}, "m16")])
def test_the_cheapest_type_that_the_pods_select_is_launched(selector, chosen):
    types = [machine(2), machine(8, price=0.1), machine(16, labels={"disk": "ssd"})]
    assert Run(pool() | {"types": types}, apps=[job("x", 1, node_selector=selector)]).types == [chosen]


def test_the_first_pool_that_suits_is_taken_whatever_it_costs():
    run = Run(pool(name="z", sizes=(8,)), pool(name="a"), apps=[job("x", 1), job("y", 9, at="4s")])
    assert run.of(Op.SCALE_UP, "node") == [(2, "z-0"), (6, "a-0")]


# Limits


def test_a_new_node_is_of_a_type_that_the_limits_have_room_for():
    run = Run(pool(limits={"vcore": 24}), apps=[job("x", 3, count=10)])
    assert run.types == ["m16", "m8"]
    assert run.decisions[-1].pending == 3


def test_within_a_plan_a_new_node_counts_as_its_largest_type():
    """The first could be an m16, so the second waits until its pod triggers again at 11 s."""
    run = Run(pool(limits={"vcore": 16}, boot="30s"), apps=[job("x", 1, count=2, max_per_node=1)])
    assert run.launched == [(2, "m2"), (12, "m2")]


@pytest.mark.parametrize(("limit", "nodes"), [("4", 2), ("3900m", 1)])
def test_limits_count_whole_machines(limit, nodes):
    small = pool(limits={"vcore": limit}) | {"types": [machine(2, capacity={"vcore": "1900m"})]}
    assert len(Run(small, apps=[job("x", 1, count=3)]).launched) == nodes


def test_a_node_that_is_being_replaced_is_outside_the_limits():
    run = Run(pool(16, limits={"vcore": 16}, consolidate=True), apps=[job("x", 1)])
    assert run.launched == [(25, "m2")]


def test_an_event_raises_a_limit_and_keeps_the_max():
    """The pods trigger at 1 s, 11 s, 21 s and so on."""
    raised = [{"at": "25s", "resize_pool": {"name": "work", "limits": {"vcore": 99}}}]
    run = Run(pool(sizes=(2,), limits={"vcore": 2}, max=2), apps=[job("x", 2, count=3)], events=raised)
    assert run.launched == [(2, "m2"), (32, "m2")]


@pytest.mark.parametrize("resize", [{}, {"max": 3}, {"min": 0, "limits": {"vcore": 1}}])
def test_a_resize_that_says_too_little_is_refused(resize):
    with pytest.raises(InputError, match="needs both min and max, or limits"):
        Run(pool(), events=[{"at": "1s", "resize_pool": {"name": "work"} | resize}])


# Empty nodes


@pytest.mark.parametrize(("boot", "tainted_at"), [("5s", 25), ("15s", 55)])
def test_a_node_that_a_plan_has_put_pods_on_stays_for_twenty_seconds(boot, tainted_at):
    """If it still boots at the plan of 12 s, it is nominated until 32 s, and chosen at 40 s."""
    assert Run(pool(boot=boot), apps=[job("x", 1, duration="1s")]).taint_times == [tainted_at]


def test_pods_that_a_quota_holds_back_keep_their_node():
    """Both are marked while the queue is empty."""
    queues = config({"name": "a", "resources": {"max": {"vcore": 2}}})
    run = Run(pool(), apps=[job("x", 2), job("y", 2, at="4s")], config=queues)
    assert (run.types, run.tainted, run.decisions[-1].pending) == (["m2", "m2"], [], 1)


@pytest.mark.parametrize(("duration", "tainted_at"), [("10s", 65), ("9s", 55)])
def test_a_node_is_quiet_after_its_last_recorded_pod_event(duration, tainted_at):
    """The pod starts at 7 s. Its end at 17 s makes the node quiet at 47 s. One at 16 s is dropped, so it is at 37 s."""
    assert Run(pool(boot="5s", idle="30s"), apps=[job("x", 1, duration=duration)]).taint_times == [tainted_at]


@pytest.mark.parametrize(
    ("nodes", "budgets", "times"),
    [
        (3, {}, [25, 50, 75]),
        (11, {}, [25, 25, 50, 75, 100, 125, 150, 175, 200, 225, 250]),
        (3, {"budget": "100%"}, [25, 25, 25]),
        (3, {"budget": ["100%", 2]}, [25, 25, 50]),
        (3, {"budget": 0}, []),
        (3, {"budget": 0, "empty_budget": 3}, [25, 25, 25]),
        (3, {"idle": "never"}, []),
    ],
)
def test_empty_nodes_go_at_the_pace_of_the_budget(nodes, budgets, times):
    run = Run(pool(*[2] * nodes, **budgets))
    assert run.taint_times == times
    assert run.removed == [(time + 5, name) for time, name in run.tainted]


def test_the_dearest_node_goes_first():
    assert Run(pool(2, 4, 8)).tainted == [(25, "work-2"), (50, "work-1"), (75, "work-0")]


def test_a_pod_that_comes_before_the_second_look_saves_its_node():
    assert Run(pool(2), apps=[job("x", 1, at="24s")]).tainted == []


def test_a_tainted_node_takes_no_pod():
    assert Run(pool(2), apps=[job("x", 1, at="26s")]).of(Op.ALLOCATE, "node") == [(38, "work-1")]


def test_a_node_with_only_a_daemon_sets_pod_is_empty():
    run = Run(pool(2), apps=[job("logs", 1, required_node="work-0", restart=False)])
    assert (run.of(Op.TAINT, "why"), run.evicted) == ([(25, "empty")], [])


# Consolidation


def one_on_each(first=None, second=None):
    return [job("x", 1, running_on="work-0", **first or {}), job("y", 1, running_on="work-1", **second or {})]


@pytest.mark.parametrize(("grace", "gone_at"), [("2s", 30), ("20s", 45)])
def test_a_node_whose_pods_fit_elsewhere_is_drained_and_deleted(grace, gone_at):
    run = Run(pool(2, 2, consolidate=True), apps=one_on_each(), grace=grace)
    assert (run.launched, run.evicted, run.removed) == ([], [(25, "x/p-0")], [(gone_at, "work-0")])
    assert run.of(Op.ALLOCATE, "node")[-1] == (25 + int(grace[:-1]), "work-1")


def test_by_default_no_pod_is_evicted():
    assert Run(pool(2, 2), apps=one_on_each()).tainted == []


@pytest.mark.parametrize("dear", [{"evictable": False}, {"priority": 2**25}])
def test_the_node_of_a_protected_or_weightier_pod_is_passed_over(dear):
    assert Run(pool(2, 2, consolidate=True), apps=one_on_each(dear)).evicted == [(25, "y/p-0")]


def test_a_replaced_node_is_drained_once_the_new_one_is_ready():
    run = Run(pool(16, consolidate=True), apps=[job("x", 3)])
    assert (run.tainted, run.launched) == ([(25, "work-0")], [(25, "m4")])
    assert (run.evicted, run.removed) == ([(35, "x/p-0")], [(40, "work-0")])


def test_a_replacement_holds_the_budget_while_it_boots():
    """work-0 goes at 90 s, and the loop then runs at 95 s."""
    apps = [job("x", 9, running_on="work-0"), job("y", 9, running_on="work-1")]
    run = Run(pool(16, 16, sizes=(10, 16), consolidate=True, boot="1m"), apps=apps)
    assert run.tainted == [(25, "work-0"), (110, "work-1")]


def test_a_node_is_not_replaced_by_one_that_costs_the_same_or_by_two():
    types = [machine(8, count=1), machine(6, price=0.8), machine(3)]
    assert Run(pool(8, consolidate=True) | {"types": types}, apps=[job("x", 3, count=2)]).tainted == []


@pytest.mark.parametrize(("cores", "launched"), [(2, [(25, "m2")]), (4, [])])
def test_a_type_without_a_price_replaces_only_a_larger_node(cores, launched):
    unpriced = pool(name="other") | {"types": [machine(cores, price=None)]}
    assert Run(unpriced, pool(4, sizes=(4,), consolidate=True), apps=[job("x", 1)]).launched == launched


def test_pools_take_turns_with_their_candidates():
    """Neither of work's first two can go. Its third could, but other's only node has had its turn by then."""
    pools = pool(16, 16, 16, consolidate=True), pool(8, name="other", consolidate=True)
    sizes = {"work-0": (16, 1), "work-1": (16, 1), "work-2": (2, 3), "other-0": (1, 7)}
    apps = [job(name, cores, count=count, running_on=name) for name, (cores, count) in sizes.items()]
    assert Run(*pools, apps=apps).tainted[0] == (25, "other-0")


def test_several_nodes_are_replaced_by_one_if_the_budget_allows():
    run = Run(pool(8, 8, consolidate=True, budget=2), apps=one_on_each())
    assert (run.tainted, run.launched) == ([(25, "work-0"), (25, "work-1")], [(25, "m2")])


def test_several_nodes_are_not_replaced_by_one_of_their_own_type():
    run = Run(pool(2, 2, consolidate=True, budget=2), apps=one_on_each())
    assert (run.tainted, run.launched) == ([(25, "work-0")], [])


@pytest.mark.parametrize(("second_comes", "tainted_at"), [("0s", 75), ("40s", 355)])
def test_pods_are_not_moved_to_a_node_that_is_not_quiet(second_comes, tainted_at):
    """Having found nothing at 60 s, consolidation rests until five minutes after the last change."""
    apps = one_on_each(second={"at": second_comes, "evictable": False})
    assert Run(pool(2, 2, consolidate=True, idle="1m"), apps=apps).taint_times == [tainted_at]


@pytest.mark.parametrize(("events", "tainted_at"), [([], 315), ([{"at": "35s", "kill": "large"}], 55)])
def test_a_pod_that_is_deleted_wakes_consolidation_and_one_that_finishes_does_not(events, tainted_at):
    apps = [job("large", 10, duration="36s"), job("small", 1)]
    assert Run(pool(16, consolidate=True), apps=apps, events=events).taint_times == [tainted_at]


def test_a_pod_that_tolerates_the_taint_goes_with_its_node():
    run = Run(pool(16, consolidate=True), apps=[job("x", 1, tolerations=[{"operator": "Exists"}])])
    assert (run.evicted, run.of(Op.RELEASE, "why")) == ([], [(40, "node_removed")])


def test_an_evicted_driver_takes_the_executors_on_other_nodes_with_it():
    driver = pods("driver", 1, originator=True, until="executor")
    executor = pods("executor", 16, after="driver", duration="9m", restart=True)
    run = Run(pool(16, 16, consolidate=True), apps=[app("x", driver, executor)], shim=True)
    assert run.evicted == [(35, "x/driver-0")]
    assert run.of(Op.RELEASE, "why") == [(37, "evicted"), (39, "owner_deleted")]


@pytest.mark.parametrize(("protection", "evicted"), [({}, ["x/tg-g-0"]), ({"evictable": False}, [])])
def test_a_placeholder_has_only_the_protection_of_its_task_group_and_is_not_made_again(protection, evicted):
    small = {"name": "g", "members": 1, "resources": {"vcore": 1}} | protection
    gang = {"task_groups": [small, {"name": "huge", "members": 1, "resources": {"vcore": 99}}]}
    apps = [app("x", pods("driver", 1, task_group="g", originator=True, evictable=False), gang=gang)]
    run = Run(pool(16, consolidate=True), apps=apps, shim=True)
    assert [pod for _, pod in run.evicted] == evicted
    assert [pod for _, pod in run.of(Op.ALLOCATE, "pod")] == ["x/tg-g-0"]
