"""Scenarios made from a seed. They are crowded, so that limits, gangs, reservations and preemption all come into play.

Each seed turns on only some features. With all of them at once, most shortcuts would never be taken.
"""

from collections.abc import Sequence
from enum import Enum, auto
from random import Random
from typing import Any, NamedTuple

from yksched.config.model import Config
from yksched.config.writing import config_to_data
from yksched.reading.document import Data
from yksched.rules.releases import RELEASES, Rules
from yksched.scenario.model import VERSION
from yksched.scheduler.preemption.search import STALE_AFTER
from yksched.units import HOUR, MINUTE, SECOND, duration_text
from yksched.workbench.kinds import add_kinds

_GPU = "nvidia.com/gpu"
_USERS = ("ann", "bo", "cy")
_LEAVES = ("root.a", "root.b", "root.p.c", "root.p.d")


class Scale(NamedTuple):
    """How large a scenario is. Each pair is the least and the most."""

    nodes: tuple[int, int]
    apps: tuple[int, int]
    pods: tuple[int, ...]  # The counts that a group may have.
    until: int


SMALL = Scale(nodes=(1, 2), apps=(2, 12), pods=(1, 1, 2, 3, 5), until=70 * SECOND)
FULL = Scale(nodes=(3, 6), apps=(8, 30), pods=(1, 1, 2, 5, 14), until=5 * MINUTE)  # Far more work than room.
LONG = Scale(nodes=(1, 2), apps=(3, 8), pods=(1, 1, 2, 3), until=3 * HOUR)  # Reservations time out, and go stale.
_SCALES = (*[SMALL] * 16, *[FULL] * 3, LONG)  # A larger run costs more, so it is rarer.


class Feature(Enum):
    GUARANTEES = auto()
    MAXIMA = auto()
    USER_LIMITS = auto()
    APP_LIMITS = auto()
    PROPERTIES = auto()
    DYNAMIC_QUEUES = auto()
    PRIORITIES = auto()
    GANGS = auto()
    CONSTRAINTS = auto()
    MEMORY = auto()
    GPUS = auto()
    POOL = auto()
    EVENTS = auto()
    SERVICES = auto()  # Most pods run for ever, so the cluster comes to rest while others wait.
    OLD_PODS = auto()  # As in an import: some have waited for about as long as makes a reservation stale.


# Features that only together reach much of preemption, which has the most shortcuts. Each seed takes one set.
_THEMES = (
    (),
    (Feature.GUARANTEES, Feature.PRIORITIES),
    (Feature.GUARANTEES, Feature.PRIORITIES, Feature.SERVICES, Feature.OLD_PODS),
)


def generate(
    seed: int | str, scale: Scale | None = None, releases: Sequence[Rules] = (), config: Config | None = None
) -> Data:
    """A scenario as plain data. The seed also chooses the scale and the release, unless they are given.

    It runs on the first of the `releases`, and the others accept its configs too.
    With a `config`, that is the only one, and the apps go to its leaves.
    """
    random = Random(seed)
    any_scale, any_release = random.choice(_SCALES), random.choice(list(RELEASES.values()))
    scenario = _Generator(random, scale or any_scale, releases or [any_release], config).scenario()
    add_kinds(scenario, seed)
    return scenario


class _Generator:
    def __init__(self, random: Random, scale: Scale, releases: Sequence[Rules], config: Config | None) -> None:
        self._random = random
        self._scale = scale
        self._releases = releases
        self._given_config = config
        percent = self._one_of(15, 40, 60)
        self._features = {each for each in Feature if self._chance(percent)}.union(random.choice(_THEMES))
        self._leaves = _leaves_of(config) if config else _LEAVES
        # With few sizes, many pods are identical, and share what the caches know.
        self._sizes = [random.randint(1, 3), random.randint(5, 8), *random.sample(range(1, 8), random.randint(0, 5))]
        self._app_count = random.randint(*scale.apps)
        self._big_nodes = random.randint(*scale.nodes)
        self._cores = 8 * (self._big_nodes + 2)  # About those of the whole cluster.

    def scenario(self) -> Data:
        event_count = self._random.randint(1, 6) if Feature.EVENTS in self._features else 0
        return {
            "version": VERSION,
            "yunikorn": self._releases[0].release,
            "shim": self._chance(50),
            "until": duration_text(self._scale.until),
            "config": self._config(),
            "nodes": self._nodes(),
            "apps": [self._app(number) for number in range(self._app_count)],
            "events": [{"at": self._time(0.9)} | self._change() for _ in range(event_count)],
        }

    def _chance(self, percent: int) -> bool:
        return self._random.randrange(100) < percent

    def _uses(self, feature: Feature, percent: int) -> bool:
        return feature in self._features and self._chance(percent)

    def _one_of(self, *choices: Any) -> Any:
        return self._random.choice(choices)

    def _time(self, share: float) -> str:
        """Up to this share of the run. Most are multiples of half a second, so that things often happen at once."""
        step = self._one_of(1, 500, 500, 500)
        return duration_text(self._random.randrange(0, int(self._scale.until * share), step))

    def _share_of_cores(self, least: float, most: float) -> Data:
        return {"vcore": max(1, round(self._cores * self._random.uniform(least, most)))}

    # The config

    def _config(self) -> Data:
        if self._given_config:
            return config_to_data(self._given_config)
        a, b, c, d = (self._leaf(name) for name in "abcd")
        parent: Data = {"name": "p", "queues": [c, d], "resources": {}}
        # YuniKorn refuses a parent that is smaller than its children.
        least = sum(each["resources"].get("guaranteed", {}).get("vcore", 0) for each in (c, d))
        most = max(least, *(each["resources"].get("max", {}).get("vcore", 0) for each in (c, d)))
        if self._uses(Feature.GUARANTEES, 40):
            parent["resources"]["guaranteed"] = {"vcore": least + self._random.randint(1, 4)}
        if self._uses(Feature.MAXIMA, 30):
            parent["resources"]["max"] = {"vcore": most + self._random.randint(4, 8)}
        root = {"name": "root", "submitacl": "*", "queues": [a, b, parent]}
        partition: Data = {"name": "default", "nodesortpolicy": {"type": self._one_of("fair", "binpacking")}}
        if Feature.DYNAMIC_QUEUES in self._features:
            partition["placementrules"] = [{"name": "provided", "create": True}]
            if self._chance(50):
                root["queues"] = [a, parent]
        if self._uses(Feature.MAXIMA, 60) and not any(rules.no_quota_preemption for rules in self._releases):
            partition["preemption"] = {"quotapreemptionenabled": True}
        return {"partitions": [partition | {"queues": [root]}]}

    def _leaf(self, name: str) -> Data:
        leaf: Data = {"name": name, "resources": {}, "properties": self._properties()}
        has_maximum = self._uses(Feature.MAXIMA, 60)
        if self._uses(Feature.GUARANTEES, 75):
            # Under a large guarantee, a pod tries to preempt again and again, and finds no victims.
            leaf["resources"]["guaranteed"] = self._share_of_cores(0.05, 0.3 if has_maximum else self._one_of(0.3, 1))
        if has_maximum:
            leaf["resources"]["max"] = self._share_of_cores(0.3, 0.5)
            leaf["properties"] |= {"quota.preemption.delay": "3s", "preemption.quota.delay": "3s"}  # By release.
        if self._uses(Feature.APP_LIMITS, 50):
            leaf["maxapplications"] = self._random.randint(2, 4)
        if self._uses(Feature.USER_LIMITS, 60):
            who = self._one_of({"users": ["*"]}, {"users": ["ann"]}, {"groups": ["dev"]})
            leaf["limits"] = [who | {"maxresources": self._share_of_cores(0.1, 0.25)}]
            if self._uses(Feature.APP_LIMITS, 50):
                leaf["limits"][0]["maxapplications"] = self._random.randint(1, 2)
        return leaf

    def _properties(self) -> dict[str, str]:
        properties = {"preemption.delay": self._one_of("1s", "4s", "30s")}
        rare = {
            "application.sort.policy": "fair",
            "application.sort.priority": "disabled",
            "preemption.policy": self._one_of("fence", "disabled"),
            "priority.policy": "fence",
            "priority.offset": self._one_of("-2", "3"),
            "application.unschedasks.backoff": self._one_of("1", "3"),
            "application.unschedasks.backoff.delay": "4s",
        }
        return properties | {key: value for key, value in rare.items() if self._uses(Feature.PROPERTIES, 25)}

    # Nodes and events

    def _nodes(self) -> list[Data]:
        big = {"name": "big", "count": self._big_nodes, "capacity": self._capacity(8)}
        small = {"name": "small", "count": 1, "capacity": self._capacity(self._one_of(1, 2, 2, 5, 8))}
        gpu = {"name": "gpu", "count": 1, "capacity": self._capacity(8), "labels": {"zone": "a"}}
        if Feature.GPUS in self._features:
            big["capacity"] = gpu["capacity"] = self._capacity(8) | {_GPU: 4}
        if self._chance(50):
            gpu["taints"] = ["gpu:NoSchedule"]
        if self._chance(20):
            small["occupied"] = {"vcore": 1}
        if Feature.POOL not in self._features:
            return [big, small, gpu]
        bounds = {"min": self._one_of(0, 0, 1), "max": self._random.randint(1, 3)}
        autoscale = bounds | {"boot": self._time(0.2), "idle": self._time(0.3)}
        pool = {"name": "pool", "count": self._one_of(0, 1), "capacity": self._capacity(8), "autoscale": autoscale}
        return [big, small, gpu, pool]

    def _capacity(self, cores: int) -> Data:
        return {"vcore": cores, "memory": "32Gi", "pods": self._one_of(3, 110, 110, 110)}

    def _change(self) -> Data:
        node = self._one_of("big-0", f"big-{self._big_nodes - 1}", "small-0", "gpu-0")
        late = self._one_of({"name": node}, {"name": "late", "count": self._one_of(1, 1, 50)})
        return self._random.choice(
            [
                {"remove_node": node},
                {"cordon": node},
                {"uncordon": node},
                {"add_nodes": late | {"capacity": self._capacity(6)}},
                {"resize_node": {"name": node, "capacity": self._capacity(self._random.randint(2, 12))}},
                {"kill": f"app{self._random.randrange(self._app_count)}"},
                {"config": self._config()},
                {"config": self._config_with_guarantees()},
            ]
        )

    def _config_with_guarantees(self) -> Data:
        """It may bring the run's first guarantee."""
        features = self._features
        self._features = features | {Feature.GUARANTEES}
        config = self._config()
        self._features = features
        return config

    # Apps

    def _app(self, number: int) -> Data:
        groups = [self._pods(name) for name in "xy"[: self._random.randint(1, 2)]]
        app = {
            "id": f"app{number}",
            "at": self._one_of("0s", self._time(0.3), self._time(0.6)),
            "queue": self._random.choice(self._leaves),
            "user": self._random.choice(_USERS),
            "groups": ["dev"],
            "pods": groups,
        }
        first = groups[0]
        if len(groups) == 2 and self._chance(40):  # A driver and its executors.
            first |= {"count": self._one_of(1, 1, 2), "originator": self._chance(80), "until": "y"}
            first.pop("duration", None)
            if self._chance(80):
                groups[1]["after"] = "x"
        if self._uses(Feature.GANGS, 40):
            first["task_group"] = "g"
            request = first["resources"] if self._chance(75) else self._request()
            members = {"name": "g", "members": self._random.randint(1, 4), "resources": request}
            app["gang"] = {"style": self._one_of("soft", "hard"), "timeout": self._time(0.3), "task_groups": [members]}
        return app

    def _pods(self, name: str) -> Data:
        pods: Data = {"name": name, "count": self._one_of(*self._scale.pods), "resources": self._request()}
        pods["restart"] = self._chance(50)
        if self._chance(15 if Feature.SERVICES in self._features else 75):
            pods["duration"] = self._time(self._one_of(0.15, 0.4))
        if self._chance(30):
            pods["delay"] = self._time(0.06)
        if Feature.PRIORITIES in self._features:
            pods["priority"] = self._one_of(-1, 0, 0, 1, 3)
            pods["preemptible"] = self._chance(85)
            pods["may_preempt"] = self._chance(90)
        if self._uses(Feature.OLD_PODS, 50):
            pods["age"] = duration_text(STALE_AFTER - self._random.randrange(-MINUTE, MINUTE, SECOND))
        if self._uses(Feature.CONSTRAINTS, 30):
            pods |= self._one_of(
                {"max_per_node": 1},
                {"tolerations": ["gpu"]},
                {"tolerations": ["gpu"], "node_selector": {"zone": "a"}},
                {"required_node": "big-0", "count": 1},
            )
        return pods

    def _request(self) -> Data:
        request: Data = {"vcore": self._random.choice(self._sizes)}
        if self._uses(Feature.MEMORY, 80):
            request["memory"] = f"{self._random.randint(0, 18)}Gi"
        if self._chance(20):
            request["pods"] = 1
        if self._uses(Feature.GPUS, 40):
            request[_GPU] = self._one_of(1, 1, 2, 4)
        return request


def _leaves_of(config: Config) -> Sequence[str]:
    """If it has none, its placement rules must make the queues."""
    queues = config.default.root.walk() if config.default else ()
    return [path for path, queue in queues if queue.is_leaf] or _LEAVES
