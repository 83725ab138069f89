"""The command line, as a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from ykui.bench.trials.base import Facts, Trial, require

YKUI = (sys.executable, "-m", "ykui")
_NOW = 1_767_225_600 * 10**9


class Command(Trial):
    def __init__(self, *arguments: str, expected: str, watch_memory: bool = False) -> None:
        self._arguments, self._expected, self._watch_memory = arguments, expected, watch_memory
        self._output, self._rss = "", 0

    def prepare(self) -> None:
        self._output, self._rss = "", 0

    def operate(self) -> None:
        with psutil.Popen([*YKUI, *self._arguments], stdout=subprocess.PIPE, text=True) as process:
            while self._watch_memory and process.status() != psutil.STATUS_ZOMBIE:
                self._rss = max(self._rss, process.memory_info().rss)
                time.sleep(0.02)
            self._output = process.stdout.read()

    def check(self) -> Facts:
        require(self._expected in self._output, f"the command did not say '{self._expected}'")
        return {"max_rss_bytes": self._rss} if self._watch_memory else {}


class ImportDump(Command):
    """A dump in a real one's form and indentation, with the shim's part, in which few pods are alike in age."""

    def __init__(self, nodes: int, pods: int) -> None:
        self._folder = TemporaryDirectory()
        dump, scenario = (str(Path(self._folder.name, name)) for name in ("dump.json", "scenario.yaml"))
        with Path(dump).open("w") as stream:
            json.dump(large_dump(nodes, pods), stream, indent=2)
        super().__init__("import", dump, "-o", scenario, "--force", expected=f"{pods:,} pods", watch_memory=True)


def large_dump(nodes: int, pods: int) -> dict[str, Any]:
    asks = list(_asks(nodes, pods))
    by_app: dict[str, list[dict[str, Any]]] = {}
    by_node: dict[str, list[dict[str, Any]]] = {}
    for ask in asks:
        by_app.setdefault(ask["applicationId"], []).append(ask)
        by_node.setdefault(ask.get("nodeId", ""), []).append(ask)
    names = [f"node-{number}" for number in range(nodes)]
    capacity = {"vcore": 32_000, "memory": 128 << 30, "pods": 110}
    root = {"Name": "root", "SubmitACL": "*", "Queues": [{"Name": f"team-{number}"} for number in range(20)]}
    infos = [
        {"nodeID": name, "capacity": capacity, "allocations": by_node.get(name), "schedulable": True} for name in names
    ]
    return {
        "timestamp": _NOW,
        "partitions": [{"name": "default"}],
        "applications": [_app(number, *each) for number, each in enumerate(by_app.items())],
        "nodes": [{"partitionName": "default", "nodesInfo": infos}],
        "config": {"Partitions": [{"Name": "default", "Queues": [root]}]},
        "rmDiagnostics": {
            "cache": {
                "nodes": {
                    name: {"name": name, "labels": {"kubernetes.io/hostname": name, "pool": "a"}} for name in names
                },
                "pods": {f"batch/{ask['allocationKey']}": _pod(ask) for ask in asks},
            }
        },
    }


def _asks(nodes: int, pods: int) -> Iterator[dict[str, Any]]:
    """A tenth of them wait."""
    for number in range(pods):
        name, app = f"job-{number // 10}-exec-{number % 10}", f"job-{number // 10}"
        tags = {"kubernetes.io/meta/podName": name, "kubernetes.io/meta/namespace": "batch"}
        yield {
            "allocationKey": name,
            "allocationTags": tags | {f"kubernetes.io/label/label-{each}": f"{app}-{each}" for each in range(8)},
            "requestTime": _NOW - number % 997 * 10**9,
            "resource": {"vcore": 1000 * (1 + number % 3), "memory": 4 << 30, "pods": 1},
            "priority": "0",
            "applicationId": app,
        } | ({"nodeId": f"node-{number % nodes}"} if number % 10 != 9 else {})


def _app(number: int, name: str, asks: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "applicationID": name,
        "queueName": f"root.team-{number % 20}",
        "applicationState": "Running",
        "user": f"user{number % 50}",
        "submissionTime": _NOW - 1000 * 10**9,
        "allocations": [ask for ask in asks if "nodeId" in ask],
        "requests": [ask for ask in asks if "nodeId" not in ask],
    }


def _pod(ask: dict[str, Any]) -> dict[str, Any]:
    kinds = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "name": ask["allocationKey"],
        "uid": ask["allocationKey"],
        "labels": {key.rpartition("/")[2]: value for key, value in ask["allocationTags"].items()},
        "nodeName": ask.get("nodeId"),
        "nodeSelector": {"pool": "a"},
        "containers": [{"name": "main", "resources": {"requests": {"cpu": "1", "memory": "4Gi"}}}],
        "status": {
            "conditions": [
                {"type": kind, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"} for kind in kinds
            ]
        },
    }
