"""Each of our readers as a function of bytes, with a sound sample. Only InputError may come out of one."""

import io
import json
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tests.importers import test_manifests as made
from tests.importers.test_dumps import recorded, with_shim
from tests.support.recorded import FOLDER, REST
from yksched import Simulation, read_trace
from yksched.reading.document import parse_documents
from yksched.results import result_of_trace
from yksched.scenario.reader import read_scenario
from ykui.check.scenario_traps import scenario_traps
from ykui.check.verdicts import judge
from ykui.importers.importing import import_sources
from ykui.importers.items import Source
from ykui.importers.node_flags import parse_nodes


def _play(scenario):
    simulation = Simulation(scenario)
    for _ in islice(iter(lambda: simulation.finished, True), 300):
        simulation.step()


def scenario(data):
    built = read_scenario(parse_documents(data, "s"), "s")
    if built.pod_count + sum(group.size for group in built.all_nodes) + sum(app.size for app in built.apps) < 5000:
        list(scenario_traps(built))
        _play(built)


def trace(data):
    with TemporaryDirectory() as folder:
        Path(folder, "t.jsonl").write_bytes(data)
        result_of_trace(read_trace(Path(folder, "t.jsonl")).decisions)


def imported(data):
    _play(import_sources([Source("in", data)], "s", [parse_nodes("count=2,cpu=8,memory=8Gi")], 1000).scenario)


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
READERS = {
    "scenario": (scenario, (REST / "cluster.yaml").read_bytes()),
    "events": (scenario, (FOLDER / "reference/stories/quota-cut.yaml").read_bytes()),
    "config": (lambda data: judge(io.BytesIO(data)), (REST / "t090s/ws/v1/config.yaml").read_bytes()),
    "trace": (trace, (REST / "cluster.jsonl").read_bytes()),
    "dump": (
        imported,
        json.dumps(with_shim(recorded(50) | {"applications": recorded()["applications"]}), indent=0).encode(),
    ),
    "manifests": (imported, yaml.safe_dump_all(_OBJECTS).encode()),
}
