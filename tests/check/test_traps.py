"""`ykui check`: the wrappers of a config, and each warning of a trap."""

import base64
import gzip
import json
import textwrap

import pytest

from tests.support.building import app, config, node, pods, scenario_text
from tests.support.recorded import REST, dump_at

BAD = """\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: a
            resources: {guaranteed: {vcore: 4}, max: {vcore: 2}}
"""
GOOD = BAD.replace("vcore: 4", "vcore: 1")
CONFIGMAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: yunikorn-configs}\n"
WRAPPERS = {
    "bare": ("", 0),
    "configmap": (f"{CONFIGMAP}data:\n  queues.yaml: |\n", 4),
    "helm": ("yunikornDefaults:\n  queues.yaml: |\n", 4),
    "umbrella": ("yunikorn:\n  yunikornDefaults:\n    queues.yaml: |\n", 6),
    "second document": (f"kind: Service\n---\n{CONFIGMAP}data:\n  queues.yaml: |\n", 4),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_an_error_has_the_line_in_the_users_own_file(name, ykui, write):
    head, indent = WRAPPERS[name]
    result = ykui("check", write("q.yaml", head + textwrap.indent(BAD, " " * indent)))
    assert result.code == 1
    assert f"q.yaml:{head.count(chr(10)) + 8}: queue root.a: its guarantee is above its own maximum" in result.out
    assert ykui("check", write("q.yaml", head + textwrap.indent(GOOD, " " * indent))).out.endswith("valid config\n")


def test_gzipped_binary_data_the_rest_reply_and_standard_input(ykui, write):
    zipped = f"{CONFIGMAP}binaryData:\n  queues.yaml.gz: {base64.b64encode(gzip.compress(BAD.encode())).decode()}\n"
    assert "q.yaml:5: queues.yaml.gz:8: queue root.a" in ykui("check", write("q.yaml", zipped)).out
    assert ykui("check", REST / "t090s/ws/v1/config.yaml").code == 0
    assert ykui("check", dump_at(90)).code == 0
    as_json = json.dumps(json.loads(dump_at(90).read_text())["config"])
    assert ykui("diff", REST / "cluster.yaml", "--config", write("config.json", as_json)).code == 0
    assert ykui("check", "-", stdin=BAD).code == 1


@pytest.mark.parametrize(("content", "words"), [("replicas: 1", "holds no queues"), (b"\x89PNG\0", "not UTF-8")])
def test_a_file_with_nothing_to_judge_is_unusable(content, words, ykui, write):
    result = ykui("check", write("q.yaml", content))
    assert result.code == 2 and words in result.err


def guaranteed(name, **more):
    return {"name": name, "resources": {"guaranteed": {"vcore": 1}}, **more}


UNDER_ROOT = [{"name": "user", "create": True, "parent": {"name": "fixed", "value": "root"}}]
CONFIG_TRAPS = {
    "chart ignores queues under yunikornConfig": {"yunikornConfig": {"queues.yaml": GOOD}},
    "YuniKorn calls it vcore": config({"name": "a", "resources": {"max": {"cpu": 4}}}),
    "memory has no unit": config({"name": "a", "resources": {"max": {"memory": 4000}}}),
    "did you mean 'preemption.delay'": config({"name": "a", "properties": {"preemption.dely": "1s"}}),
    "'FAIR' is not one of": config({"name": "a", "properties": {"application.sort.policy": "FAIR"}}),
    "'1d' has days": config({"name": "a", "properties": {"preemption.delay": "1d"}}),
    "no submit ACL": {"partitions": [{"name": "default", "queues": [{"name": "root", "queues": [{"name": "a"}]}]}]},
    "rejects every app": config({"name": "a"}, placementrules=[{"name": "tag"}]),
    "means the queue root.root": config({"name": "a"}, placementrules=UNDER_ROOT),
    "acts as allow": config({"name": "a"}, placementrules=[{"name": "provided", "filter": {"type": "Deny"}}]),
    "its limits never apply": config({"name": "Team", "limits": [{"users": ["*"], "maxapplications": 1}]}),
    "switched off in the partition": config(guaranteed("a"), {"name": "b"}, preemption={"enabled": False}),
    "leaves no victim in reach": config(guaranteed("a", properties={"preemption.policy": "fence"}), {"name": "b"}),
    "has preemption disabled": config(guaranteed("a"), {"name": "b", "properties": {"preemption.policy": "disabled"}}),
    "does not protect it from root.ab": config(guaranteed("a"), guaranteed("ab")),
    "all zeros limits nothing": config({"name": "a", "resources": {"max": {"vcore": 0}}}),
    "no partition called default": {"partitions": [{"name": "gpu", "queues": [{"name": "root", "submitacl": "*"}]}]},
}


def gang(members, vcore):
    return {"task_groups": [{"name": "g", "members": members, "resources": {"vcore": vcore}}]}


SCENARIO_TRAPS = {
    "placeholders (vcore 1, pods 1) are smaller than the p pods (vcore 2, pods 1)": app(
        "x", pods("p", 2, task_group="g"), gang=gang(1, 1)
    ),
    "it needs vcore 7, pods 7, and all nodes together have vcore 6": app("x", gang=gang(7, 1)),
    "the nodes hold 2 of 3": app("x", gang=gang(3, 2)),
    "p fits no node: it asks for vcore 4": app("x", pods("p", 4)),
    "none has the labels zone=b": app("x", pods("p", 1, node_selector={"zone": "b"})),
    "will be rejected": app("x", queue="root.nowhere"),
}


def warnings_of(text, ykui, write):
    """The warnings for a file. They must be no failure."""
    result = ykui("check", write("f.yaml", text), "--json")
    assert result.code == 0
    return result.json["files"][0]["warnings"]


@pytest.mark.parametrize("words", CONFIG_TRAPS)
def test_a_trap_in_a_config(words, ykui, write):
    (warning,) = warnings_of(json.dumps(CONFIG_TRAPS[words], indent=1), ykui, write)
    assert words in warning["cause"]
    assert warning["line"]


@pytest.mark.parametrize("words", SCENARIO_TRAPS)
def test_a_trap_in_a_scenario(words, ykui, write):
    text = scenario_text(nodes=[node("n", 3, count=2)], apps=[SCENARIO_TRAPS[words]])
    (warning,) = warnings_of(text, ykui, write)
    assert words in warning["cause"]
    assert warning["line"]


BY_NAMESPACE = {"name": "tag", "value": "namespace", "create": True}
PROVIDED = {"name": "provided"}


@pytest.mark.parametrize(
    ("rules", "asked", "placed"),
    [
        ([BY_NAMESPACE], "root.small", "root.studio"),
        ([BY_NAMESPACE, PROVIDED], "root.small", "root.studio"),
        ([PROVIDED], "root.smal", "root.default"),
        ([PROVIDED, BY_NAMESPACE], "small", None),
        ([BY_NAMESPACE], "root.Studio", None),
        ([BY_NAMESPACE], "", None),
    ],
)
def test_an_app_that_asks_for_one_queue_and_lands_in_another(rules, asked, placed, ykui, write):
    queues = config({"name": "small"}, {"name": "default"}, placementrules=rules)
    text = scenario_text(config=queues, apps=[app("x", queue=asked, tags={"namespace": "studio"})])
    causes = [warning["cause"] for warning in warnings_of(text, ykui, write)]
    if placed is None:
        assert causes == []
    else:
        assert len(causes) == 1
        assert f"asks for the queue {asked}, but will be placed in {placed}" in causes[0]


def test_a_new_app_is_judged_by_the_rollout_and_a_pinned_app_by_the_config_before_it(ykui, write):
    apps = [app("old", pinned=True), app("new", queue="root.b"), app("late", queue="root.a")]
    warnings = warnings_of(scenario_text(rollout=config({"name": "b"}), apps=apps), ykui, write)
    assert [warning["where"] for warning in warnings] == ["app late"]


def test_no_guaranteed_queue_is_left_unchecked_however_many_there_are(ykui, write):
    many = [guaranteed(f"q{number:04}") for number in range(1500)]
    (warning,) = warnings_of(json.dumps(config(*many, guaranteed("z"), guaranteed("zz"))), ykui, write)
    assert warning["where"] == "queue root.z"
    assert "does not protect it from root.zz" in warning["cause"]


def test_a_fence_with_a_rival_inside_and_a_guaranteed_parent_are_no_traps(ykui, write):
    team = guaranteed("team", queues=[guaranteed("a"), {"name": "b"}])
    fenced = {"name": "org", "properties": {"preemption.policy": "fence"}, "queues": [team, {"name": "other"}]}
    assert warnings_of(json.dumps(config(fenced)), ykui, write) == []


BINPACKING = config({"name": "a"}, nodesortpolicy={"type": "binpacking"})


def pool(**autoscale):
    return node("spot", 4, count=0, autoscale={"min": 1, "max": 3, "boot": "2m"} | autoscale)


def hard_gang(timeout):
    return app("x", gang=gang(3, 4) | {"style": "hard", "timeout": timeout})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"nodes": [pool(min=0)]}, "has no node and will never grow"),
        ({"nodes": [pool()], "config": config({"name": "a"})}, "the node sort policy is fair"),
        (
            {"nodes": [pool()], "apps": [hard_gang("90s")]},
            "times out after 1m30s, but a node of the pool spot takes 2m",
        ),
        (
            {"nodes": [pool(max=2)], "apps": [hard_gang("5m")]},
            "it needs vcore 12, pods 3, and all nodes together have vcore 8",
        ),
    ],
)
def test_a_trap_of_a_pool(keys, words, ykui, write):
    (warning,) = warnings_of(scenario_text(**{"config": BINPACKING} | keys), ykui, write)
    assert words in warning["cause"]


def test_what_fits_on_the_nodes_that_a_pool_can_add_is_no_trap(ykui, write):
    apps = [hard_gang("5m"), app("daemon", pods("p", 1, required_node="spot-70"))]
    text = scenario_text(config=BINPACKING, nodes=[node("small", 1), pool(min=0)], apps=apps)
    assert warnings_of(text, ykui, write) == []


def test_in_version_2_a_gang_needs_a_pod_slot_for_each_member(ykui, write):
    keys = {"nodes": [node("n", 500)], "apps": [app("x", gang=gang(111, 1))]}
    assert warnings_of(scenario_text(version=1, **keys), ykui, write) == []
    (warning,) = warnings_of(scenario_text(version=2, **keys), ykui, write)
    assert "it needs vcore 111, pods 111, and all nodes together have vcore 500, pods 110" in warning["cause"]
