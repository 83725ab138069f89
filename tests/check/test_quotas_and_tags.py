"""`ykui check`: pods that no quota has room for, guarantees beyond the nodes, and tags that Kubernetes never sets."""

import json

import pytest

from tests.support.building import app, config, node, pods, scenario_text

NODES = [node("n", 8, count=2)]
WIDE = app("x", pods("narrow", 2), pods("wide", 5), queue="root.team.a", user="bob", groups=["dev"])


@pytest.fixture
def causes(ykui, write):
    def of(text):
        result = ykui("check", write("f.yaml", text), "--strict", "--json")
        warnings = result.json["files"][0]["warnings"]
        assert result.code == (1 if warnings else 0)
        assert all(warning["line"] for warning in warnings)
        return [warning["cause"] for warning in warnings]

    return of


def maximum(vcore):
    return {"resources": {"max": {"vcore": vcore}}}


def limit(vcore, **who):
    return {"limits": [{**who, "maxresources": {"vcore": vcore}}]}


def team(parent=None, leaf=None):
    return config({"name": "team", "queues": [{"name": "a", **(leaf or {})}], **(parent or {})})


@pytest.mark.parametrize(
    ("queues", "quota"),
    [
        (team(leaf=maximum(3)), "the maximum of root.team.a"),
        (team(parent=maximum(3)), "the maximum of root.team"),
        (team(leaf=limit(3, users=["bob"])), "the limit for user bob in root.team.a"),
        (team(parent=limit(3, users=["*"])), "the limit for user bob in root.team"),
        (team(parent=limit(3, groups=["dev"])), "the limit for group dev in root.team"),
        (
            config(
                {"name": "team", "parent": True, "childtemplate": maximum(3)},
                placementrules=[{"name": "provided", "create": True}],
            ),
            "the maximum of root.team.a",
        ),
    ],
)
def test_a_pod_above_a_quota(queues, quota, causes):
    assert causes(scenario_text(config=queues, nodes=NODES, apps=[WIDE])) == [
        f"each wide pod asks for vcore 5, which is above {quota} (vcore 3), so it can never start"
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {"config": team(leaf=maximum(5))},
        {"config": team(leaf=limit(3, users=["ann"]))},
        {"config": team(leaf=maximum(3)), "events": [{"at": "1h", "config": team(leaf=maximum(5))}]},
        {"config": team(leaf=maximum(3)), "rollout": team(), "apps": [WIDE | {"pinned": True}]},
        {"config": team(), "events": [{"at": "1h", "config": team(leaf=maximum(3))}]},
        {"config": team(leaf=maximum(3)), "apps": [WIDE | {"pods": [pods("wide", 5, running_on="n-0")]}]},
    ],
)
def test_a_pod_that_has_room_at_some_time_is_no_trap(keys, causes):
    assert causes(scenario_text(**{"nodes": NODES, "apps": [WIDE]} | keys)) == []


def test_an_app_is_judged_by_the_config_in_force_when_it_comes(causes):
    events = [{"at": "1m", "config": team(leaf=maximum(3))}]
    (cause,) = causes(scenario_text(config=team(), nodes=NODES, apps=[WIDE | {"at": "2m"}], events=events))
    assert "above the maximum of root.team.a" in cause


def test_a_gang_above_a_users_limit_and_executors_with_no_room_beside_their_driver(causes):
    gang = app("g", gang={"task_groups": [{"name": "w", "members": 4, "resources": {"vcore": 1}}]})
    spark = app("s", pods("driver", 2, until="exec"), pods("exec", 2, after="driver", duration="1m"))
    queues = config({"name": "a", **limit(3, users=["*"])})
    quota = "which is above the limit for user nobody in root.a (vcore 3)"
    assert causes(scenario_text(config=queues, nodes=NODES, apps=[gang, spark])) == [
        f"its gang needs vcore 4, {quota}, so it can never gather",
        f"driver and one exec pod together ask for vcore 4, {quota}, so none can start while driver runs",
    ]


def guaranteed(name, vcore, **more):
    return {"name": name, "resources": {"guaranteed": {"vcore": vcore}}, **more}


def test_guarantees_are_compared_with_all_the_nodes_that_there_can_be(causes):
    # The guarantee of root.p includes that of its child. root.q has none of its own.
    queues = config(
        guaranteed("p", 10, queues=[guaranteed("x", 6)]),
        {"name": "q", "queues": [guaranteed("y", 7)]},
        nodesortpolicy={"type": "binpacking"},
    )
    assert causes(scenario_text(config=queues, nodes=NODES)) == [
        "the guarantees of root.p and root.q.y add up to vcore 17, but all nodes together have vcore 16, "
        "so not all of it can be had"
    ]
    pool = node("spot", 1, count=0, autoscale={"max": 1})
    assert causes(scenario_text(config=queues, nodes=[*NODES, pool])) == []


def by_tag(name, **more):
    return {"name": "tag", "value": name, "create": True, **more}


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (by_tag("team"), "never sets the tag 'team', so the rule places no app"),
        (by_tag("namespaces"), "did you mean 'namespace'?"),
        (by_tag("namespace", parent=by_tag("org")), "never sets the tag 'org', so the parent rule gives no queue"),
    ],
)
def test_a_tag_that_kubernetes_never_sets(rule, words, causes):
    queues = config(placementrules=[rule])
    (cause,) = causes(json.dumps(queues, indent=1))
    assert words in cause
    assert causes(scenario_text(config=queues)) == [cause]
    assert causes(scenario_text(config=queues, shim=False)) == []


def test_the_tags_of_a_namespace_are_set(causes):
    rule = by_tag("Namespace", parent=by_tag("namespace.parentqueue"))
    assert causes(json.dumps(config(placementrules=[rule]))) == []
