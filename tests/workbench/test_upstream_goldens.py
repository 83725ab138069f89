import json

import pytest

from tests.support.building import app, config, node, pods, scenario_text
from tests.support.recorded import ROOT

DATA = ROOT / "tests/data/workbench"
PACK = json.loads((DATA / "pack.json").read_text())


def test_a_match_says_what_was_not_compared(ykui):
    result = ykui("verify", DATA / "pack.yaml", "--golden", DATA / "pack.json")
    assert (result.code, "2 allocations and releases" in result.out) == (0, True)
    assert "holds no times, reservations, queues, states or tried counts" in result.out


@pytest.mark.parametrize(
    ("entries", "difference"),
    [
        ([PACK[0], PACK[1] | {"nodeID": "right:1"}], "job  p2  right:1  ~  2  job  p2  left:1"),
        ([PACK[0], PACK[1] | {"applicationID": "other"}], "1 changed"),
        (PACK[::-1], "2 differences"),
        (PACK[:1], "1 only in actual"),
        ([], "2 only in actual"),
        ([*PACK, {"allocationKey": "p3", "rejected": True}], "ykui rejects only whole apps"),
    ],
)
def test_a_golden_that_differs_fails_and_is_never_replaced(ykui, write, entries, difference):
    golden = write("golden.json", json.dumps(entries))
    result = ykui("verify", DATA / "pack.yaml", "--golden", golden)
    assert (result.code, difference in result.out) == (1, True), result.out
    result = ykui("verify", DATA / "pack.yaml", "--golden", golden, "--update")
    assert (result.code, "refused to replace" in result.out) == (1, True)
    assert json.loads(golden.read_text()) == entries


def entry(app_id, pod, what):
    return {"applicationID": app_id, "allocationKey": pod, "terminationType" if what.isupper() else "nodeID": what}


def test_each_release_is_announced_once_with_its_type(ykui, write):
    """A gang of two has one real pod. Later a preemptor takes both pods of another app, the newer one first."""
    members = {"name": "g", "members": 2, "names": ["ph1", "ph2"], "resources": {"vcore": 1}}
    real = pods("p", 1, names=["real"], task_group="g", duration="10s")
    apps = [
        app("gang", real, gang={"timeout": "5s", "task_groups": [members]}),
        app("low", pods("p", 1, names=["old", "young"], delay=["0s", "1s"]), at="20s"),
        app("high", pods("p", 2, names=["big"]), queue="root.b", at="25s"),
    ]
    queues = config({"name": "a"}, {"name": "b", "resources": {"guaranteed": {"vcore": 2}}})
    write("x.yaml", scenario_text(shim=False, config=queues, nodes=[node("n", 2)], apps=apps))
    expected = [
        entry("gang", "ph1", "n"),
        entry("gang", "ph2", "n"),
        entry("gang", "ph1", "PLACEHOLDER_REPLACED"),
        entry("gang", "real", "n"),
        entry("gang", "ph2", "TIMEOUT"),
        entry("gang", "real", "STOPPED_BY_RM"),
        entry("low", "old", "n"),
        entry("low", "young", "n"),
        entry("low", "young", "PREEMPTED_BY_SCHEDULER"),
        entry("low", "old", "PREEMPTED_BY_SCHEDULER"),
        entry("high", "big", "n"),
    ]
    result = ykui("verify", "x.yaml", "--golden", write("x.json", json.dumps(expected)))
    assert result.code == 0, result.out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('[\n{"allocationKey": "p1", "nodeId": "n"}]', [], "g.json:2: [0]: unknown key 'nodeId'"),
        ('[{"allocationKey": "p1"}]', [], "needs exactly one of"),
        ('[{"nodeID": "n"}]', [], "allocationKey: is missing"),
        ('[{"nodeID": ', [], "g.json"),
        ("[]", ["--strict"], "no tried counts"),
    ],
)
def test_what_cannot_be_compared_is_refused(ykui, write, text, options, message):
    write("g.json", text)
    result = ykui("verify", DATA / "pack.yaml", "--golden", "g.json", *options)
    assert (result.code, message in result.err) == (2, True), result.err
