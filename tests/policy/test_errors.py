"""A faulty policy is reported with the user's line."""

import pickle

import pytest

from tests.support.building import app, node, pods, scenario, scenario_text
from yksched import PolicyError, load_policy, simulate

TWO_NODES = {"nodes": [node("a", 2), node("b", 2)], "apps": [app("x", pods("w", 1))], "shim": False}
SCORE = "def node_score(node, pod):\n    "
CALL = "in cycle 1, at 0s: node_score(a, x/w-0)"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SCORE + "return 1 / 0", f":2: {CALL} raised ZeroDivisionError: division by zero"),
        ("def half(n):\n    return n.fre\n" + SCORE + "return half(node)", f":2: {CALL} raised AttributeError"),
        (SCORE + "return node.fre", "a NodeView has no 'fre'; did you mean 'free'?"),
        (SCORE + "return node.free['cpu']", "cpu is not one of this scenario's resources: memory, vcore"),
        (SCORE + "raise SystemExit(0)", f":2: {CALL} raised SystemExit"),
        (SCORE + "return 0, float('nan')", f":1: {CALL} returned (0, nan). It must return a number"),
        (SCORE + "return node.free", f":1: {CALL} returned {{'vcore': 2000}}. It must"),
        (SCORE + "return 1 if node.name == 'a' else 'z'", "returned 1 for a and 'z' for b, which cannot be compared"),
        (SCORE + "node.free['vcore'] -= 1", f":2: {CALL} raised TypeError: a policy's arguments are read-only"),
        (SCORE + "pod.request.clear()", "read-only"),
        (SCORE + "node.name = 'c'", "read-only"),
        ("def app_key(app):\n    app.pending", ":1: before cycle 1, at 0s: app_key(x) returned None"),
        (SCORE + "return 0\ndef app_kye(app):\n    pass", ":3: nothing calls 'app_kye'; did you mean 'app_key'?"),
        ("def score_node(node, pod):\n    pass", ":1: nothing calls 'score_node'. A policy's functions are"),
        ("def node_score(node):\n    pass", ":1: node_score must be a function that takes (node, pod)"),
        ("app_key = 3", "app_key must be a function"),
        ("import os\nimport no_such_module", ":2: cannot be loaded: ModuleNotFoundError"),
        ("x = 1\ndef f(:", ":2: is not valid Python"),
        ("", ": defines none of the functions of a policy"),
    ],
)
def test_a_fault_exits_2_with_its_line_and_writes_nothing(ykui, write, source, message):
    folder = write("mine.py", source).parent
    write("s.yaml", scenario_text(**TWO_NODES))
    result = ykui("run", "s.yaml", "--policy", "mine.py", "--trace", "run.jsonl")
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith("mine.py") and message in result.err
    assert not (folder / "run.jsonl").exists()


def test_helpers_dataclasses_and_printing_are_allowed(ykui, write):
    lines = [
        "from __future__ import annotations",
        "from dataclasses import dataclass",
        "@dataclass",
        "class Weights:",
        "    memory: int = 2",
        "def queue_depth(queue): return 0",
        "def rank_node(node): return Weights().memory * node.free['memory']",
        SCORE + "print('asked about', node)",
        "    return rank_node(node)",
    ]
    write("mine.py", "\n".join(lines))
    write("s.yaml", scenario_text(**TWO_NODES))
    result = ykui("run", "s.yaml", "--policy", "mine.py", "--json")
    assert (result.json["policy"], result.err) == ("mine", "asked about a\nasked about b\n")


def test_from_python_the_users_exception_is_the_cause():
    class Broken:
        def queue_key(self, queue):
            return queue.usage["vcore"] / queue.guaranteed["vcore"]

    with pytest.raises(PolicyError, match=r"test_errors.py:\d+: in cycle 1.*queue_key\(root.a\)") as raised:
        simulate(scenario(**TWO_NODES).with_policy(Broken()))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_lambda_cannot_be_sent_to_another_process():
    with pytest.raises(PolicyError, match="give it as the path of a file"):
        pickle.dumps(load_policy({"app_key": lambda app: 0}))
