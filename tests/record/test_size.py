"""How large a recording grows, on a made-up day of Spark jobs with names as long as real ones."""

import json
import random
import uuid

import pytest

from tests.support.recordings import record
from tests.support.server import Server
from ykui.observed.store import read_recording

PARTITION = "/ws/v1/partition/default/"
PODS_PER_APP = 5
NODES = [f"ip-10-0-{number}-17.eu-central-1.compute.internal" for number in range(50)]
CONFIG = b"partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: etl}]}]}]"


class BusyDay(Server):
    """Each minute, so many apps arrive. Their pods wait for one minute, and run for the next."""

    start = 1_800_000_000

    def __init__(self, apps_per_minute):
        super().__init__(second=0)
        self._apps_per_minute = apps_per_minute
        self._random = random.Random(1)
        self._waiting = []
        self._running = []
        self._events = []
        self._next_event = 0

    def minutes(self, count):
        """Moves on by one minute each time that the recorder asks for the second of its next poll."""
        for minute in range(count):
            self.second = 60 * minute
            self._next_event += len(self._events)
            self._events = []
            for app in self._running:
                self._end(app)
            for app in self._waiting:
                self._start(app)
            self._running = self._waiting
            self._waiting = [self._submit() for _ in range(self._apps_per_minute)]
            yield self.second

    def _uid(self):
        return str(uuid.UUID(int=self._random.getrandbits(128)))

    def _event(self, numbers, subject, pod=None, **more):
        kind, change, detail = numbers
        event = {"type": kind, "eventChangeType": change, "eventChangeDetail": detail, "objectID": subject}
        event["timestampNano"] = (self.start + self.second) * 10**9
        if pod:
            amounts = {name: {"value": amount} for name, amount in pod["resource"].items()}
            event |= {"referenceID": pod["allocationKey"], "resource": {"resources": amounts}}
        self._events.append(event | more)

    def _submit(self):
        app_id = f"spark-{self._uid().replace('-', '')}"
        stem = f"daily-aggregation-{self._uid()[:18]}"
        size = {"vcore": 1000, "memory": self._random.randrange(8, 64) << 27, "pods": 1}
        self._event((2, 2, 203), app_id)
        self._event((4, 2, 405), "root.etl", referenceID=app_id)
        self._event((2, 1, 204), app_id)
        pods = []
        for number in range(PODS_PER_APP):
            tags = {"kubernetes.io/meta/podName": f"{stem}-exec-{number}", "kubernetes.io/meta/namespace": "etl"}
            pod = {"allocationKey": self._uid(), "allocationTags": tags, "resource": size}
            pod["requestTime"] = (self.start + self.second) * 10**9
            pod["allocationLog"] = [{"message": "Not enough queue quota", "count": 1}]
            pods.append(pod)
            self._event((2, 2, 201), app_id, pod)
            free = f"map[memory:{self._random.getrandbits(30)} pods:93 vcore:500]"
            message = f"Request '{pod['allocationKey']}' does not fit in queue 'root.etl'"
            message += f" (requested {size}, available {free})"
            self._event((1, 0, 0), pod["allocationKey"], referenceID=app_id, message=message)
        submitted = (self.start + self.second) * 10**9
        return {"applicationID": app_id, "queueName": "root.etl", "submissionTime": submitted, "requests": pods}

    def _start(self, app):
        app["allocations"] = app.pop("requests")
        self._event((2, 1, 206), app["applicationID"])
        for pod in app["allocations"]:
            pod["nodeId"] = self._random.choice(NODES)
            message = f"Request '{pod['allocationKey']}' has become schedulable in queue 'root.etl'"
            self._event((1, 0, 0), pod["allocationKey"], referenceID=app["applicationID"], message=message)
            self._event((3, 2, 303), pod["nodeId"], pod)
            self._event((2, 2, 200), app["applicationID"], pod)

    def _end(self, app):
        for pod in app["allocations"]:
            self._event((2, 3, 500), app["applicationID"], pod)
            self._event((3, 3, 303), pod["nodeId"], pod)
            self._event((2, 3, 100), app["applicationID"], pod)
        for numbers in ((2, 1, 207), (2, 1, 208), (2, 3, 0)):
            self._event(numbers, app["applicationID"])
        self._event((4, 3, 405), "root.etl", referenceID=app["applicationID"])

    def events(self, start, count=10_000):
        highest = self._next_event + len(self._events) - 1
        records = self._events[start - self._next_event :]
        return json.dumps(
            {"InstanceUUID": "day", "LowestID": 0, "HighestID": highest, "EventRecords": records}
        ).encode()

    def _dump(self):
        pods = {}
        for app in self._waiting:
            spec = {"labels": {"spark-app-selector": app["applicationID"], "queue": "root.etl"}, "name": "pod"}
            pods |= {pod["allocationKey"]: spec | {"uid": pod["allocationKey"]} for pod in app["requests"]}
        cache = {"pods": pods, "nodes": {name: {"labels": {"kubernetes.io/hostname": name}} for name in NODES}}
        return {"timestamp": (self.start + self.second) * 10**9, "rmDiagnostics": {"cache": cache}}

    def recorded(self, path):
        if path == "/ws/v1/config":
            return CONFIG
        capacity = {"vcore": 16_000, "memory": 64 << 30, "pods": 110}
        replies = {
            "/debug/fullstatedump": self._dump,
            PARTITION + "applications/active": lambda: self._running + self._waiting,
            PARTITION + "nodes": lambda: [{"nodeID": name, "capacity": capacity} for name in NODES],
            PARTITION + "queues": lambda: {"queuename": "root"},
        }
        if path not in replies:
            return None
        return json.dumps(replies[path]()).encode()


@pytest.mark.slow
def test_a_pod_takes_less_than_1000_bytes_so_100_000_take_less_than_100_mb(path):
    with BusyDay(apps_per_minute=20) as server:
        record(server, path, server.minutes(20))
    pods = read_recording(path).pods
    assert len(pods) == 2000
    assert sum(pod.why == "finished" and pod.spec is not None for pod in pods) == 1800
    assert path.stat().st_size / len(pods) < 1000
