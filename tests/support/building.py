"""Small scenarios, written in a test."""

import json

from yksched import Simulation, parse_scenario
from yksched.scheduler.caches.switches import ALL_SHORTCUTS
from yksched.trace import to_line


def config(*queues, **partition):
    return {
        "partitions": [
            {"name": "default", "queues": [{"name": "root", "submitacl": "*", "queues": queues}], **partition}
        ]
    }


def node(name, vcore, **more):
    return {"name": name, "capacity": {"vcore": vcore}, **more}


def pods(name, vcore, **more):
    return {"name": name, "resources": {"vcore": vcore}, **more}


def app(app_id, *groups, queue="root.a", **more):
    return {"id": app_id, "queue": queue, "pods": groups, **more}


def scenario_text(**keys):
    return json.dumps({"version": 2, "config": config({"name": "a"})} | keys, indent=1)


def scenario(**keys):
    return parse_scenario(scenario_text(**keys))


def trace(built, shortcuts=ALL_SHORTCUTS):
    """With the tried counts."""
    return [to_line(decision) for decision in Simulation(built, shortcuts).run()]


def happenings(built, *ops):
    return [
        (each.t, each.op, each.subject, each.node or each.state) for each in Simulation(built).run() if each.op in ops
    ]
