"""Small clusters with far more work than room, made from a seed. Most of their cycles fail, as the shortcuts expect."""

from random import Random

from tests.support.building import config, scenario

LEAVES = ("root.a", "root.b", "root.p.c", "root.p.d")
NODES = ("big-0", "big-1", "big-2", "small-0", "gpu-0")


def full_cluster(seed, **keys):
    """Each seed turns on only some of the features, so that the others leave the shortcuts at work."""
    random = Random(seed)
    features = {name for name in ("guarantees", "maxima", "limits", "app-limits", "odd", "churn") if chance(random, 45)}
    nodes = [
        {"name": "big", "count": random.randint(3, 6), "capacity": {"vcore": 8, "memory": 32}},
        {"name": "small", "count": 1, "capacity": {"vcore": random.choice([2, 8]), "memory": 32}},
        {"name": "gpu", "count": 1, "capacity": {"vcore": 8, "memory": 32}},
    ]
    if "odd" in features:
        nodes[2]["taints"] = ["gpu:NoSchedule"]
    if chance(random, 30):
        bounds = {"max": 3, "boot": "20s", "idle": "30s"}
        nodes.append({"name": "pool", "count": 0, "capacity": {"vcore": 8, "memory": 32}, "autoscale": bounds})
    apps = [random_app(random, features, number) for number in range(random.randint(8, 30))]
    events = [random_event(random, features) for _ in range(6 if "churn" in features else 0)]
    written = {"config": random_config(random, features), "nodes": nodes, "apps": apps, "events": events}
    return scenario(**{"shim": chance(random, 50), "until": "5m"} | written | keys)


def chance(random, percent):
    return random.randrange(100) < percent


def random_config(random, features):
    a, b, c, d = (random_leaf(random, features, name) for name in "abcd")
    parent = {"name": "p", "queues": [c, d]}
    if "guarantees" in features and chance(random, 40):
        parent["resources"] = {"guaranteed": {"vcore": 30}}
    return config(a, b, parent, nodesortpolicy={"type": random.choice(["fair", "binpacking"])})


def random_leaf(random, features, name):
    leaf = {"name": name, "resources": {}, "properties": {"preemption.delay": random.choice(["3s", "30s"])}}
    if "guarantees" in features and chance(random, 70):
        leaf["resources"]["guaranteed"] = {"vcore": random.randint(4, 14)}
    if "maxima" in features and chance(random, 60):
        leaf["resources"]["max"] = {"vcore": random.randint(14, 24)}
    if "limits" in features and chance(random, 60):
        who = random.choice([{"users": ["*"]}, {"groups": ["dev"]}])
        leaf["limits"] = [who | {"maxresources": {"vcore": random.randint(5, 12)}}]
        if "app-limits" in features and chance(random, 50):
            leaf["limits"][0]["maxapplications"] = 2
    if "app-limits" in features and chance(random, 50):
        leaf["maxapplications"] = random.randint(2, 4)
    if "odd" in features and chance(random, 20):
        leaf["properties"]["application.unschedasks.backoff"] = "3"
    if chance(random, 20):
        leaf["properties"]["application.sort.policy"] = "fair"
    return leaf


def random_app(random, features, number):
    groups = [random_pods(random, features, name) for name in ("x", "y")[: random.randint(1, 2)]]
    app = {
        "id": f"app{number}",
        "at": f"{random.choice([0, random.randrange(60_000)])}ms",
        "queue": random.choice(LEAVES),
        "user": random.choice(["ann", "bo", "cy"]),
        "groups": ["dev"],
        "pods": groups,
    }
    if len(groups) == 2 and chance(random, 40):
        groups[0] |= {"count": 1, "originator": True, "until": "y"}
        groups[0].pop("duration", None)
        groups[1]["after"] = "x"
    if chance(random, 20):
        groups[0]["task_group"] = "g"
        members = {"name": "g", "members": random.randint(1, 4), "resources": groups[0]["resources"]}
        app["gang"] = {"timeout": f"{random.randint(10, 90)}s", "task_groups": [members]}
    return app


def random_pods(random, features, name):
    pods = {
        "name": name,
        "count": random.choice([1, 1, 2, 5, 14]),
        "resources": {"vcore": random.randint(1, 6), "memory": random.randint(1, 18)},
        "priority": random.choice([0, 0, 0, 1]),
        "restart": chance(random, 50),
        "delay": f"{random.choice([0, 0, 5])}s",
    }
    if chance(random, 70):
        pods["duration"] = f"{random.randrange(1000, 40_000)}ms"
    if "odd" in features and chance(random, 20):
        pods |= random.choice([{"max_per_node": 1}, {"tolerations": ["gpu"]}, {"required_node": "big-0", "count": 1}])
    return pods


def random_event(random, features):
    node = random.choice(NODES)
    change = random.choice(
        [
            {"remove_node": node},
            {"cordon": node},
            {"uncordon": node},
            {"add_nodes": {"name": "late", "count": random.choice([1, 50]), "capacity": {"vcore": 6, "memory": 20}}},
            {"resize_node": {"name": node, "capacity": {"vcore": random.randint(2, 12), "memory": 32}}},
            {"kill": f"app{random.randrange(8)}"},
            {"config": random_config(random, features)},
            {"config": random_config(random, features | {"guarantees"})},
        ]
    )
    return {"at": f"{random.randrange(280_000)}ms"} | change
