"""Each of our readers as a function of bytes, with a sound sample. Only InputError may come out of one."""

import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tests.importers import objects as made
from tests.importers.test_dumps import recorded, with_shim
from tests.support.recorded import FOLDER, REST, ROOT
from yksched import Simulation, read_trace
from yksched.reading.document import parse_documents
from yksched.results.sources import result_of_trace
from yksched.scenario.reading import read_scenario
from yksched.scenario.writing import scenario_to_yaml
from ykui.check.scenario_traps import scenario_traps
from ykui.check.verdicts import judge
from ykui.importers.draft import Options
from ykui.importers.finishing import finish
from ykui.importers.importing import draft_of
from ykui.importers.nodes.option import parse_nodes
from ykui.importers.sources import InputFile

_MOST_STEPS = 300
_LARGEST_TO_RUN = 5000  # Pods, nodes and apps together.


def _play(scenario):
    simulation = Simulation(scenario)
    for _ in range(_MOST_STEPS):
        if simulation.finished:
            return
        simulation.step()


def scenario(data):
    built = read_scenario(parse_documents(data, "s"), "s")
    nodes = sum(group.size for group in built.all_nodes)
    apps = sum(app.size for app in built.apps)
    if built.pod_count + nodes + apps < _LARGEST_TO_RUN:
        scenario_to_yaml(built)
        list(scenario_traps(built))
        _play(built)


def config(data):
    return judge(io.BytesIO(data))


def trace(data):
    with TemporaryDirectory() as folder:
        Path(folder, "t.jsonl").write_bytes(data)
        result_of_trace(read_trace(Path(folder, "t.jsonl")).decisions)


def imported(data):
    options = Options((parse_nodes("count=2,cpu=8,memory=8Gi"),), 1000)
    _play(finish(draft_of([InputFile("in", data)], "s", options, lambda share, label: None), "s").scenario)


_GANG = {
    f"{made.YK}task-groups": '[{"name": "g", "minMember": 2, "minResource": {"cpu": "1"}}]',
    f"{made.YK}user.info": '{"user": "ann"}',
}
_OBJECTS = [
    made.worker(taints=[{"key": "k", "value": "v", "effect": "NoSchedule"}]),
    made.thing("Namespace", "default", {"annotations": {f"{made.YK}namespace.quota": '{"cpu": "9"}'}}),
    made.thing("PriorityClass", value=1),
    made.pod(
        "p",
        {"annotations": _GANG, "creationTimestamp": "2026-01-01T00:00:00Z"},
        schedulerName="yunikorn",
        tolerations=[{"key": "k"}],
    ),
    made.thing("Job", spec={"completions": 3, "template": made.template(priorityClassName="x")}),
    made.thing("DaemonSet", spec={"template": made.template()}),
    made.spark(driver={"memory": "1g", "cores": 1}, executor={"instances": 2}, memoryOverheadFactor="0.2"),
    made.thing("RayJob", "r", made.RAY_LABELS, spec={"rayClusterSpec": made.ray()}),
]
_INSTALL = b"""
kind: Application
source:
  chart: yunikorn
  targetRevision: 1.8.0
  values: |
    embedAdmissionController: true
    yunikornDefaults:
      kubernetes.qps: 1000
      service.policyGroup: queues
      admissionController.filtering.bypassNamespaces: infra
      queues.yaml: |
        partitions: [{name: default, queues: [{name: root, submitacl: ann, queues: [{name: a}]}]}]
---
""" + (ROOT / "tests/check/cases/data-and-gz.yaml").read_bytes()
READERS = {
    "scenario": (scenario, (REST / "cluster.yaml").read_bytes()),
    "events": (scenario, (FOLDER / "reference/stories/quota-cut.yaml").read_bytes()),
    "config": (config, (REST / "t090s/ws/v1/config.yaml").read_bytes()),
    "install": (config, _INSTALL),
    "trace": (trace, (REST / "cluster.jsonl").read_bytes()),
    "dump": (
        imported,
        json.dumps(with_shim(recorded(50) | {"applications": recorded()["applications"]}), indent=0).encode(),
    ),
    "manifests": (imported, yaml.safe_dump_all(_OBJECTS).encode()),
}
