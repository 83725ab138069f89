"""Replacing every name in a scenario, so that it can be published.

Names break ties, so the new ones sort as the old ones did. Text under a key that is not known here is left out, so a
key that is added later cannot leak.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from random import Random
from typing import Any

from yksched.config.loading import build_config, find_config, runnable
from yksched.config.model import ANYONE, GUARANTEE_TAG, SPECIAL, Config, go_regex
from yksched.config.properties import known_properties
from yksched.config.writing import normalised_data
from yksched.constraints import NODE_NAME, Taint
from yksched.reading.document import Data, value_of
from yksched.rules.releases import RELEASES
from yksched.scenario.apps import DEFAULT_USER
from yksched.scenario.events import Reconfigure
from yksched.scenario.model import Scenario
from yksched.scenario.reading import scenario_from_data
from yksched.scenario.values import stem_of, taint
from yksched.scenario.writing import scenario_to_data
from yksched.scheduler.admission import FORCE_TAG, resource_in
from yksched.workbench.entries import NODE_EVENTS

Rule = Callable[[Any], Any]

_RESOURCE_TAGS = ("namespace.resourcequota", GUARANTEE_TAG)
_PLAIN_TAGS = ("namespace.resourcemaxapps", FORCE_TAG)
# These mean something to YuniKorn or to Kubernetes, and tell nothing of their user.
_KEPT = {
    "queue": re.compile(rf"root|default|@recovery@|{DEFAULT_USER}|\*"),
    "user": re.compile(rf"{DEFAULT_USER}|\*"),
    "group": re.compile(r"\*"),
    "partition": re.compile("default"),
    "tag": re.compile("|".join(map(re.escape, ("namespace", *_RESOURCE_TAGS, *_PLAIN_TAGS)))),
    "resource": re.compile(r"vcore|cpu|memory|pods|ephemeral-storage|hugepages-\d+[KMG]i|((nvidia|amd)\.com/)?gpu"),
}
_PROPERTIES = {key: known for rules in RELEASES.values() for key, known in known_properties(rules).items()}
_TIME = re.compile(r"(\d+(ms|[smhd]))+")
_NUMBER = re.compile(r"[+-]?\d{1,19}")
_DIGITS_OF_A_POSITION = 6
_REFUSED_CONFIG = {"partitions": [{"name": "default"}]}  # It has no queues.


class Renaming:
    """New names for a scenario, and for a second config that it is compared with.

    Rarely, names that ykui builds from two others sort differently even so. A `seed` above 0 tries another order.
    """

    def __init__(self, scenario: Scenario, other_config: Config | None = None, seed: int = 0) -> None:
        self._original = scenario
        self._users = {app.user for app in scenario.apps}
        self._groups = {group for app in scenario.apps for group in app.groups or (app.user,)}
        configs = [*scenario.all_configs, *filter(None, [other_config])]
        rules = [rule for config in configs for partition in config.partitions for rule in partition.rules]
        self._users_name_queues = any(each.name.lower() == "user" for rule in rules for each in rule.chain())
        self._node_entries = {name for group in scenario.all_nodes for name in group.listed_names or [group.name]}
        self._apps = {app.id for app in scenario.apps}
        self._key_rules = self._make_key_rules()

        # A first pass only collects the names.
        self._names: dict[str, dict[str, str]] = defaultdict(dict)
        self._scenario_data()
        if other_config:
            self._config_data(other_config)
        for kind, names in self._names.items():
            names.update(_new_names(kind, list(names), seed))

    def scenario(self) -> Scenario:
        return scenario_from_data(self._scenario_data(), rules=self._original.rules)

    def config(self, config: Config) -> Config:
        source = find_config([value_of(self._config_data(config), "config")], "config", "")
        return runnable(build_config(source, config.rules))

    def queue(self, path: str) -> str:
        """A full path, or a name that a placement rule would take as one queue's."""
        parts = path.split(".") if path.lower().startswith("root.") else [path]
        return ".".join(map(self._queue_name, parts))

    def setting(self, path: str, value: str) -> tuple[str, str]:
        """A path and a value of `--set`."""
        if match := re.fullmatch(r"nodes\.(.+?)\.(?:capacity\.(.+)|(\w+))", path):
            return f"nodes.{self._node(match[1])}.{match[3] or f'capacity.{self._resource(match[2])}'}", value
        match = re.fullmatch(
            r"queues\.(.+?)\.((?:childtemplate\.)?(?:max|guaranteed|properties)\..+|limits\..+|childtemplate\.\w+|\w+)",
            path,
        )
        if match is None:
            return path, value
        key = re.sub(
            r"(?<=^limits\.).*\D.*(?=\.max(resources|applications))", lambda who: self._group(who[0]), match[2]
        )
        key = re.sub(r"\b(max|guaranteed|maxresources)\.(.+)", lambda each: f"{each[1]}.{self._resource(each[2])}", key)
        return f"queues.{self.queue(match[1])}.{key}", self._acl(value) if key == "submitacl" else value

    # One name

    def _name(self, kind: str, name: str) -> str:
        if not name or (kind in _KEPT and _KEPT[kind].fullmatch(name)):
            return name
        return self._names[kind].setdefault(name, kind)

    def _numbered(self, kind: str, name: str, entries: set[str]) -> str:
        """A name that an entry with a count has made keeps its number."""
        stem = stem_of(name)
        if stem not in entries:
            return self._name(kind, name)
        return self._numbered(kind, stem, entries) + name.removeprefix(stem)

    def _queue_name(self, name: str) -> str:
        """Case tells no queues apart, but a capital letter can keep a limit from working. So one stays."""
        new = self._name("queue", name.replace(".", "_dot_").lower())
        return new if name == name.lower() else new.capitalize()

    def _node(self, name: str) -> str:
        return self._numbered("node", name, self._node_entries)

    def _app(self, name: str) -> str:
        return self._numbered("app", name, self._apps)

    def _pod_group(self, name: str) -> str:
        """It stays on its side of the placeholders, whose names begin with "tg-"."""
        return self._name("pods" if f"{name}-" < "tg-" else "work", name)

    def _user(self, name: str) -> str:
        return self.queue(name) if self._users_name_queues else self._name("user", name)

    def _group(self, name: str) -> str:
        """A user who is given no groups is in one with the user's own name."""
        is_a_user = name in self._users or name in self._names["user"]
        return self._user(name) if is_a_user else self._name("group", name)

    def _resource(self, name: str) -> str:
        return self._name(
            "gpu" if name.endswith("/gpu") and not _KEPT["resource"].fullmatch(name) else "resource", name
        )

    def _value(self, text: str) -> str:
        """Of a label or a taint. Numbers stay numbers, in their order, for the operators Gt and Lt."""
        return self._name("number" if _NUMBER.fullmatch(text) else "value", text)

    # The scenario

    def _make_key_rules(self) -> dict[str, Rule]:
        def named(kind: str) -> Rule:
            return lambda name: self._name(kind, name)

        def entries(name_rule: Rule, **more: Rule) -> Rule:
            return lambda entry: self._mapping(entry, name=name_rule, **more)

        nodes = entries(self._node, names=self._node)
        pods = entries(self._pod_group, names=named("pod"))
        daemon_set = entries(named("daemons"), nodes=self._mapping)
        amounts = ("capacity", "machine", "occupied", "resources", "requests", "limits")
        return {
            **dict.fromkeys(("yunikorn", "style", "operator", "effect", "lacks", "budget"), str),
            **dict.fromkeys(("start", "deadline", "autoscaler"), str),
            **dict.fromkeys(amounts, self._amounts),
            **dict.fromkeys(("nodes", "add_nodes", "resize_node", "resize_pool"), nodes),
            **dict.fromkeys((*NODE_EVENTS, "required_node", "running_on", "reserved_on"), self._node),
            **dict.fromkeys(("events", "gang", "autoscale", "spark"), self._mapping),
            **dict.fromkeys(("id", "kill"), self._app),
            "apps": lambda app: self._mapping(app, after=self._app),
            **dict.fromkeys(("labels", "node_selector"), self._labels),
            "pods": lambda group: self._mapping(group, name=self._pod_group, names=named("pod"), until=self._pod_group),
            "after": self._pod_group,
            "dynamic": lambda value: self._mapping(value) if isinstance(value, dict) else value,
            "stages": self._stage,
            "task_groups": lambda group: pods(group) | {"name": self._name("gang", group["name"])},
            "task_group": named("gang"),
            "daemon_set": lambda value: daemon_set(value) if isinstance(value, dict) else self._name("daemons", value),
            "resource_quotas": entries(named("quota"), namespace=self.queue),
            "queue": self.queue,
            "user": self._user,
            "groups": self._group,
            "tags": self._tags,
            "types": entries(named("type")),
            "taints": self._taint,
            "tolerations": self._toleration,
            "node_affinity": self._requirement,
        }

    def _scenario_data(self) -> Data:
        original = self._original
        data: Data = self._mapping(scenario_to_data(original)) | {"config": self._config_data(original.config)}
        if original.rollout:
            data["rollout"] = self._config_data(original.rollout)
        for event, written in zip(original.events, data.get("events", []), strict=True):
            if isinstance(event.change, Reconfigure):
                sent = event.change.config or event.change.unbuildable_config
                written["config"] = self._config_data(sent) if sent else _REFUSED_CONFIG
        return data

    def _mapping(self, data: Data, **own_rules: Rule) -> Data:
        renamed = {}
        for key, value in data.items():
            if rule := own_rules.get(key) or self._key_rules.get(key):
                renamed[key] = _each(rule, value)
            elif _names_nothing(value):
                renamed[key] = value
        return renamed

    def _stage(self, stage: str | Data) -> str | Data:
        """A stage that is called by its position keeps that number."""

        def name(text: str) -> str:
            return text if text.isdecimal() and len(text) <= _DIGITS_OF_A_POSITION else self._name("stage", text)

        return stage if isinstance(stage, str) else self._mapping(stage, name=name, reads=name, after=name, tasks=str)

    def _amounts(self, amounts: Mapping[str, Any]) -> Data:
        return {self._resource(name): amount for name, amount in amounts.items()}

    def _labels(self, labels: Mapping[str, str]) -> Data:
        return {self._name("label", key): self._value(value) for key, value in labels.items()}

    def _tags(self, tags: Mapping[str, str]) -> Data:
        return {self._name("tag", key.lower()): self._tag_value(key.lower(), value) for key, value in tags.items()}

    def _tag_value(self, key: str, text: str) -> str:
        if key in _RESOURCE_TAGS:
            amounts = self._amounts(resource_in(text) or {})
            return json.dumps({"resources": {name: {"value": amount} for name, amount in amounts.items()}})
        if key in _PLAIN_TAGS and (_NUMBER.fullmatch(text) or text.lower() in ("t", "true")):
            return text
        return self.queue(text)  # A placement rule can make a queue of any tag.

    def _taint(self, text: str) -> str:
        old = taint(text)
        return str(Taint(self._name("taint", old.key), self._value(old.value), old.effect))

    def _toleration(self, toleration: str | Data) -> str | Data:
        if isinstance(toleration, str):
            return self._name("taint", toleration)
        return self._mapping(toleration, key=lambda key: self._name("taint", key), value=self._value)

    def _requirement(self, requirement: Data) -> Data:
        if requirement["key"] == NODE_NAME:
            return self._mapping(requirement, key=str, values=self._node)
        return self._mapping(requirement, key=lambda key: self._name("label", key), values=self._value)

    # Configs

    def _config_data(self, config: Config) -> Data:
        partitions = [
            self._mapping(
                partition,
                name=lambda name: self._name("partition", name),
                preemption=dict,
                nodesortpolicy=lambda policy: self._mapping(policy, type=str, resourceweights=self._amounts),
                placementrules=self._placement_rule,
                queues=self._queue_config,
            )
            for partition in normalised_data(config)["partitions"]
        ]
        return {"partitions": partitions}

    def _queue_config(self, queue: Data) -> Data:
        return self._mapping(
            queue,
            name=self.queue,
            submitacl=self._acl,
            adminacl=self._acl,
            resources=lambda bounds: {key: self._amounts(amounts) for key, amounts in bounds.items()},
            properties=lambda properties: {key: text for key, text in properties.items() if _is_understood(key, text)},
            limits=lambda limit: self._mapping(limit, users=self._user, maxresources=self._amounts),
            childtemplate=self._queue_config,
            queues=self._queue_config,
        )

    def _acl(self, text: str) -> str:
        if text.strip() == ANYONE:
            return text
        users, space, groups = text.partition(" ")
        return ",".join(map(self._user, users.split(","))) + space + ",".join(map(self._group, groups.split(",")))

    def _placement_rule(self, rule: Data) -> Data:
        kind = rule["name"].lower()
        value = self.queue if kind == "fixed" else lambda tag: self._name("tag", tag.lower())
        name = kind if kind in ("provided", "user", "tag", "fixed") else self._name("rule", kind)
        return self._mapping(rule, name=lambda _: name, value=value, filter=self._filter, parent=self._placement_rule)

    def _filter(self, who: Data) -> Data:
        listed = {
            key: _matching(who[key], known)
            for key, known in (("users", self._users), ("groups", self._groups))
            if key in who
        }
        return self._mapping(who | listed, type=str, users=self._user)


def _new_names(kind: str, names: list[str], seed: int) -> dict[str, str]:
    # An entry's name is mostly compared with a dash and a number after it.
    names.sort(key=int if kind == "number" else lambda name: f"{name}-" if kind in ("pods", "work", "gang") else name)
    if seed and kind != "number":
        Random(f"{seed} {kind}").shuffle(names)
    pattern = {"number": "{}", "gpu": "vendor{}/gpu"}.get(kind, kind + "{}")
    width = len(str(len(names)))
    return {name: pattern.format(str(number).zfill(width)) for number, name in enumerate(names, 1)}


def _each(rule: Rule, value: Any) -> Any:
    return [_each(rule, item) for item in value] if isinstance(value, list) else rule(value)


def _names_nothing(value: Any) -> bool:
    """A number, a flag, a time, or a list of those."""
    if isinstance(value, list):
        return all(map(_names_nothing, value))
    return bool(_TIME.fullmatch(value)) if isinstance(value, str) else not isinstance(value, dict)


def _is_understood(key: str, text: str) -> bool:
    try:
        _PROPERTIES[key].parse(text)
    except (KeyError, ValueError):
        return False
    return True


def _matching(entries: list[str], known: Iterable[str]) -> list[str]:
    """A filter's regular expression becomes the names that it matches. If there are none, it counts as a name."""
    if len(entries) != 1 or not SPECIAL.search(entries[0]):
        return entries
    return sorted(filter(go_regex(entries[0]).search, known)) or entries
