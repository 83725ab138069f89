"""Variants of pools with types, and of pipelines."""

from datetime import datetime

import pytest

from yksched import load_scenario
from yksched.errors import InputError
from yksched.variants.overrides import current_value, with_overrides

POOL = """
version: 2
autoscaler: karpenter
config: {}
nodes:
  - name: work
    count: 3
    autoscale: {limits: {vcore: 64}, budget: 20%, empty_budget: 100%}
    types:
      - {name: c.small, capacity: {vcore: 2, memory: 4Gi}, price: 1, count: 1}
      - {name: m.large, capacity: {vcore: 8, memory: 32Gi}, price: 5, count: 2}
      - {name: c.large, capacity: {vcore: 8, memory: 16Gi}, price: 4}
apps:
  - {id: a, queue: root.a, pods: [{name: p, count: 3, resources: {vcore: 1}, running_on: [work-0, work-1, work-2]}]}
"""
PIPELINES = """
version: 2
start: 2026-03-04 00:00 UTC
config: {}
nodes: [{name: n, capacity: {vcore: 8, memory: 8Gi}}]
apps:
  - {id: load, count: 2, every: 1h, pods: [{name: p, resources: {vcore: 1}, duration: 1m}]}
  - {id: sum, count: 2, after: load, deadline: 2026-03-04 03:00, pods: [{name: p, resources: {vcore: 1}, duration: 1m}]}
"""


@pytest.fixture
def pool(write):
    return load_scenario(write("pool.yaml", POOL))


def changed(scenario, **overrides):
    return with_overrides(scenario, {f"nodes.work.{key}": value for key, value in overrides.items()})


def test_the_nodes_of_a_type_go_with_it_and_the_others_keep_their_pods(pool):
    variant = changed(pool, types="*.large")
    assert {name: each.name for name, each in variant.nodes[0].first_nodes().items()} == dict.fromkeys(
        ("work-0", "work-1"), "m.large"
    )
    assert variant.apps[0].pods[0].running_on.nodes == ("work-0", "work-1")


def test_a_lower_count_takes_the_last_nodes(pool):
    variant = changed(pool, count="2")
    assert [each.count for each in variant.nodes[0].types] == [1, 1, 0]
    assert variant.apps[0].pods[0].running_on.nodes == ("work-0", "work-1")


def test_a_budget_holds_for_empty_nodes_unless_theirs_is_set_too(pool):
    def allowed(variant):
        return [variant.nodes[0].autoscale.allowed_removals(10, empty=empty) for empty in (False, True)]

    assert allowed(pool) == [2, 10]
    assert allowed(changed(pool, budget="3")) == [3, 3]
    assert allowed(changed(pool, empty_budget="50%", budget="3")) == [3, 5]


@pytest.mark.parametrize(
    ("key", "spellings", "value"),
    [
        ("types", ["c.*", "c.*+m.*"], "c.*+m.*"),
        ("limits.cpu", ["64000m"], "64000m"),
        ("limits.memory", [], "none"),
        ("consolidate", [], "false"),
        ("empty_budget", [], "100%"),
        ("budget", ["20%"], None),
        ("max", [], None),
    ],
)
def test_todays_value(key, spellings, value, pool):
    assert current_value(pool, f"nodes.work.{key}", spellings) == value


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [("types", "r.*", "can only narrow"), ("price", "1", "has its own price"), ("min", "1", "have no minimum")],
)
def test_a_setting_that_the_pool_cannot_have_is_refused(key, value, words, pool):
    with pytest.raises(InputError, match=words):
        changed(pool, **{key: value})


def test_load_copies_and_drops_pipelines_whole(write):
    scenario = load_scenario(write("pipelines.yaml", PIPELINES))
    more = {app.id: app for app in with_overrides(scenario, {"load": "1.5"}).apps}
    assert {app.id: app.after for app in more.values()} == {
        "load-0": (),
        "load-0+copy1": (),
        "load-1": (),
        "sum-0": ("load-0",),
        "sum-0+copy1": ("load-0+copy1",),
        "sum-1": ("load-1",),
    }
    assert more["load-0+copy1"].at == 30 * 60_000
    assert more["sum-0+copy1"].deadline.when == datetime(2026, 3, 4, 3, 30)
    assert [app.id for app in with_overrides(scenario, {"load": "0.5"}).apps] == ["load-0", "sum-0"]


ROLES = """
version: 2
apps:
  - id: spark
    gang: {task_groups: [{name: g, members: 2, resources: {vcore: 1}}]}
    pods:
      - {name: driver, resources: {vcore: 1}, originator: true, until: executor}
      - {name: executor, count: 2, resources: {vcore: 1}, spark: {work: 1h, tasks: 2}}
  - {id: train, pods: [{name: rank, count: 2, resources: {vcore: 1}, together: true}]}
  - {id: web, pods: [{name: lone, resources: {vcore: 1}, originator: true}]}
  - {id: db, pods: [{name: safe, resources: {vcore: 1}, evictable: false}]}
"""


@pytest.mark.parametrize(
    ("roles", "protected"),
    [
        ("none", set()),
        ("drivers", {"driver"}),
        ("executors+ranks", {"executor", "rank"}),
        ("placeholders+others", {"tg-g", "lone"}),
    ],
)
def test_pods_are_protected_by_their_role(write, roles, protected):
    scenario = with_overrides(load_scenario(write("roles.yaml", ROLES)), {"do-not-disrupt": roles})
    groups = [pods for app in scenario.apps for pods in app.all_groups]
    assert {pods.name for pods in groups if not pods.evictable} == protected | {"safe"}


def test_an_unknown_role_is_refused(pool):
    with pytest.raises(InputError, match="did you mean 'drivers'"):
        with_overrides(pool, {"do-not-disrupt": "driver"})
