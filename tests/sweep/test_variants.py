"""--set, and the variants of --repeat."""

import random
from collections import Counter

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from tests.support.recorded import SCENARIOS, label
from yksched import InputError, load_scenario
from yksched.results.sources import simulate
from yksched.variants.luck import original_id, with_luck
from yksched.variants.overrides import with_overrides

LIMIT = {"limit": "l", "users": ["bob"], "maxresources": {"vcore": 1}}
ML = {"name": "ml", "resources": {"max": {"vcore": 8}}, "limits": [LIMIT]}
BASE = scenario(
    config=config({"name": "a"}, ML, {"name": "teams", "parent": True}),
    nodes=[node("gpu.large", 4, count=2), node("spot", 4, count=1, autoscale={"max": 3}), node("one", 1)],
    apps=[app("x", pods("p", 1, required_node="gpu.large-1"))],
)


def test_every_kind_of_setting_is_reached():
    changed = with_overrides(
        BASE,
        {
            "nodes.gpu.large.count": "5",
            "nodes.gpu.large.capacity.memory": "1Gi",
            "nodes.one.count": "2",
            "nodes.spot.max": "9",
            "nodes.spot.autoscale.idle": "1m",
            "nodes.spot.price": "0.25",
            "queues.root.ml.guaranteed.vcore": "12",  # This is valid only with the next one.
            "queues.root.ML.resources.max.vcore": "16",
            "queues.root.ml.maxapplications": "3",
            "queues.root.ml.properties.preemption.delay": "5s",
            "queues.root.ml.limits.bob.maxresources.vcore": "500m",
            "queues.root.teams.childtemplate.max.memory": "2Gi",
            "nodesortpolicy": "binpacking",
            "preemption.enabled": "false",
            "queues.root.a.submitacl": "ann,bob",
            "yunikorn": "1.7",
        },
    )
    gpu, spot, one = changed.nodes
    assert (gpu.size, gpu.capacity, one.names()) == (5, {"vcore": 4000, "memory": 2**30}, ["one", "one-added-0"])
    assert (spot.autoscale.max, spot.autoscale.idle, spot.price) == (9, 60_000, 0.25)
    a, ml, teams = changed.config.default.root.children
    assert (a.submit_acl, changed.config.default.preemption) == ("ann,bob", False)
    assert (ml.settings.guarantee, ml.settings.maximum, ml.settings.max_apps) == (
        {"vcore": 12_000},
        {"vcore": 16_000},
        3,
    )
    assert (ml.settings.properties, ml.limits[0].resources) == ({"preemption.delay": "5s"}, {"vcore": 500})
    assert teams.template.maximum == {"memory": 2**31}
    assert (changed.config.default.node_policy, changed.rules.release) == ("binpacking", "1.7")


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("node.spot.max", "1", "did you mean 'nodes'?"),
        ("nodes.spto.max", "1", "did you mean 'spot'?"),
        ("nodes.spot.cuont", "1", "did you mean 'count'?"),
        ("nodes.one.max", "1", "have no autoscale"),
        ("nodes.one.count", "-1", "not a whole number"),
        ("nodes.one.count", "100001", "above the limit"),
        ("nodes.spot.count", "4", "above its max of 3"),
        ("nodes.gpu.large.count", "1", "gpu.large-1"),
        ("queues.ml.max.vcore", "1", "did you mean 'queues.root.ml.max.vcore'?"),
        ("queues.root.mll.max.vcore", "1", "did you mean 'ml'?"),
        ("queues.root.ml.guarantee.vcore", "1", "did you mean 'guaranteed'?"),
        ("queues.root.ml.max.cpu", "1", "did you mean 'vcore'?"),
        ("queues.root.ml.max.memroy", "1", "did you mean 'memory'?"),
        ("queues.root.ml.max.vcore", "1.5", "not a quantity"),
        ("queues.root.ml.guaranteed.vcore", "9", "guarantee"),
        ("queues.root.ml.properties.preemption.dealy", "1s", "did you mean 'preemption.delay'?"),
        ("queues.root.ml.properties.application.sort.policy", "lifo", "fifo"),
        ("queues.root.ml.limits.bop.maxapplications", "1", "did you mean 'bob'?"),
        ("load", "1e9", "not a number"),
        ("load", "300000", "limit"),
    ],
)
def test_a_wrong_override_is_explained(path, value, words):
    with pytest.raises(InputError) as error:
        with_overrides(BASE, {path: value})
    assert words in str(error.value)


def test_load_adds_and_removes_apps_evenly_over_the_same_time():
    apps = [app("a", pods("p", 1), count=4, every="10m"), app("b", pods("p", 1), count=2, queue="root.b")]
    built = scenario(apps=apps, events=[{"at": "1m", "kill": "a-0"}, {"at": "11m", "kill": "a-1"}])
    more = with_overrides(built, {"load": "1.5"})
    assert Counter(each.queue for each in more.apps) == {"root.a": 6, "root.b": 3}
    assert [each.at // 60_000 for each in more.apps if each.queue == "root.a"] == [0, 5, 10, 20, 25, 30]
    assert [(event.at // 60_000, event.change.app) for event in more.events] == [
        (1, "a-0"),
        (6, "a-0+copy1"),
        (11, "a-1"),
    ]
    fewer = with_overrides(built, {"load": "0.5"})
    assert [each.id for each in fewer.apps] == ["a-0", "a-2", "b-0"]
    assert len(fewer.events) == 1


def test_the_copy_of_an_imported_app_has_to_find_its_own_room():
    running = app("x", pods("p", 1, running_on="n", names=["own-name"]), pinned=True)
    result = simulate(with_overrides(scenario(nodes=[node("n", 1)], apps=[running]), {"load": "2"}))
    assert [each.outcome for each in result.apps.values()] == ["running", "never started"]


def test_luck_decides_a_tie_and_moves_an_arrival_by_at_most_five_seconds():
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1), count=2, at="1m")])
    winners = set()
    for seed in range(8):
        result = simulate(with_luck(built, seed))
        assert all(55_000 <= each.submitted_ms <= 65_000 for each in result.apps.values())
        winners.update(original_id(app_id, seed) for app_id, each in result.apps.items() if each.started)
    assert winners == {"x-0", "x-1"}
    assert with_luck(built, 3) == with_luck(built, 3) != with_luck(built, 4)


@pytest.mark.parametrize("path", random.Random(21).sample(SCENARIOS, 15), ids=label)
def test_a_variant_of_a_recorded_scenario_runs_and_keeps_its_fixed_nodes(path):
    built = load_scenario(path)
    result, variant = simulate(built), simulate(with_luck(built, 1))
    assert {original_id(app_id, 1) for app_id in variant.apps} <= {each for group in built.apps for each in group.ids()}
    assert built.pools or variant.nodes.node_hours == result.nodes.node_hours


def test_set_works_on_run_and_on_the_second_side_of_diff(ykui, write):
    path = write(
        "s.yaml", scenario_text(nodes=[node("n", 1, count=1)], apps=[app("x", pods("p", 1, count=2, duration="1m"))])
    )
    assert ykui("run", path, "--set", "nodes.n.count=2", "--json").json["apps"]["x"]["finished_ms"] == 62_501
    result = ykui("diff", path, "--set", "nodes.n.count=2", "--json").json
    assert result["gains"] == [{"app": "x", "before": 32_500, "after": 2500, "ends_later_ms": -59_999}]
    assert "--set nodes.n.count=2" in result["open"]
    assert "use ykui sweep" in ykui("run", path, "--set", "nodes.n.count=1..3").err


def test_a_kill_moves_with_its_app():
    built = scenario(apps=[app("x", pods("p", 1), at="1m")], events=[{"at": "61s", "kill": "x"}])
    variants = [with_luck(built, seed) for seed in range(4)]
    assert len({each.apps[0].at for each in variants}) == 4
    assert [each.events[0].at - each.apps[0].at for each in variants] == [1000] * 4
