"""Scenarios, configs and events go to plain data and to YAML, and come back the same."""

import json
import pickle
import random

import pytest
import yaml
from attrs import evolve
from hypothesis import example, given
from hypothesis import strategies as st

from tests.check.test_config_verdicts import VERDICTS
from tests.support.building import app, config, node, pods, scenario, trace
from tests.support.recorded import ROOT, SCENARIOS, label
from yksched import InputError, load_scenario, parse_scenario
from yksched.config.loading import build_config, config_from_data
from yksched.config.model import Config, ConfigSource
from yksched.config.writing import config_to_data, source_to_data
from yksched.reading.document import parse_documents, value_of
from yksched.reading.yaml_writing import yaml_text
from yksched.scenario.apps import AppGroup, Gang, PodGroup
from yksched.scenario.keys import keys_of
from yksched.scenario.model import Caveat, Scenario
from yksched.scenario.nodes import Autoscale, NodeGroup
from yksched.scenario.reading import scenario_from_data, validated
from yksched.scenario.writing import event_to_data, scenario_to_data, scenario_to_yaml

SAMPLE = random.Random(1).sample(SCENARIOS, 60)


def config_texts(built):
    """Which of the configs are the same text. That decides whether a reconfiguration does anything."""
    configs = [built.config] + [getattr(event.change, "config", None) for event in built.events]
    texts = [each.text for each in configs if each]
    return [texts.index(text) for text in texts]


@pytest.mark.parametrize("path", SAMPLE, ids=label)
def test_a_recorded_scenario_comes_back_the_same(path):
    original = load_scenario(path)
    through_json = scenario_from_data(json.loads(json.dumps(scenario_to_data(original))))
    through_yaml = parse_scenario(scenario_to_yaml(original))
    through_pickle = pickle.loads(pickle.dumps(original))
    for copy in (through_json, through_yaml, through_pickle):
        assert copy == original
        assert config_texts(copy) == config_texts(original)


def test_the_keys_that_importers_use_come_back_the_same():
    affinity = [[{"key": "zone", "operator": "In", "values": ["no", "007"]}], [{"key": "gpu", "operator": "Exists"}]]
    tolerations = ["spot", {"key": "team", "value": "1e3"}, {"operator": "Exists"}, {"key": "empty", "value": ""}]
    listed = pods("p", 1, names=["null", "~", "a: b"], age=["1s", "0s", "2d"], running_on=["x"], reserved_on=["y"])
    picky = pods("q", "1500m", node_affinity=affinity, tolerations=tolerations, age="0s", has_preempted=True)
    timed = pods("r", 1, count=2, duration=["1s", None], delay=["0s", "1m"], grace="0s")
    pool = node("spot", 4, count=0, autoscale={"max": 3, "boot": "0s"}, price=0.00005)
    members = {"name": "g", "members": 2, "resources": {"vcore": 1}, "may_preempt": False, "max_per_node": 1}
    original = scenario(
        version=2,
        yunikorn="1.7",
        rollout={},
        nodes=[{"names": ["x", "y"], "capacity": {}, "labels": {"blank": ""}, "price": 0}, pool],
        apps=[app("a", listed, picky, timed, pinned=True, started=True, age="1h", gang={"task_groups": [members]})],
    )
    assert parse_scenario(scenario_to_yaml(original)) == original
    assert original.apps[0].gang.task_groups[0].may_preempt is False


def test_the_yaml_is_tidy():
    built = scenario(config={}, nodes=[node("n", 2, count=3)], apps=[app("x", pods("p", 0.5, duration="90s"))])
    assert scenario_to_yaml(built).splitlines() == [
        "version: 2",
        "yunikorn: '1.9'",
        "nodes:",
        "- name: n",
        "  count: 3",
        "  capacity: {vcore: 2}",
        "apps:",
        "- id: x",
        "  queue: root.a",
        "  pods:",
        "  - name: p",
        "    duration: 1m30s",
        "    resources: {vcore: 500m}",
    ]


def partitions_or_none(document):
    try:
        return build_config(ConfigSource(document, "config", "")).partitions
    except InputError:
        return None


def test_a_config_keeps_its_verdict_and_its_meaning():
    compared = 0
    for verdict in VERDICTS:
        try:
            (document,) = parse_documents(verdict["yaml"], "config")
            data = source_to_data(ConfigSource(document, "config", ""))
        except (InputError, ValueError):  # It is not one YAML document, or it repeats a key.
            continue
        expected = partitions_or_none(document)
        assert partitions_or_none(value_of(data, "config")) == expected, verdict["name"]
        assert partitions_or_none(parse_documents(yaml_text(data), "config")[0]) == expected, verdict["name"]
        if expected:
            from_model = config_to_data(Config(expected))
            assert partitions_or_none(value_of(from_model, "config")) == expected, verdict["name"]
        compared += 1
    assert compared > 0.9 * len(VERDICTS)


def test_an_event_comes_back_the_same_even_if_its_config_is_refused():
    refused = {"at": "1m30s", "config": config({"name": "a", "maxapplications": "5"})}
    (event,) = scenario_from_data({"version": 2, "events": [refused]}).events
    assert "without quotes" in event.change.problems[0].cause
    assert json.loads(json.dumps(refused)) == event_to_data(event)


def test_a_scenario_that_a_program_built_is_validated():
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1))])
    assert validated(built) == built
    with pytest.raises(InputError, match=r"^scenario: two nodes are called 'n'$"):
        validated(evolve(built, nodes=built.nodes * 2))
    with pytest.raises(InputError, match="until: '-1s' is not a duration"):
        validated(evolve(built, until=-1000))


def test_a_config_that_a_program_changed_is_not_taken_for_the_one_in_force():
    built = scenario(nodes=[node("n", 4)], apps=[app("x", pods("p", 1, count=4, delay="1s"), pinned=True)])
    capped = config_from_data(config({"name": "a", "resources": {"max": {"vcore": 1}}}))
    changed = evolve(built.config, partitions=capped.partitions)
    for each in (built.with_config(changed), evolve(built, rollout=changed)):
        assert sum("allocate" in line for line in trace(each)) == 1


@pytest.mark.parametrize("model", [Scenario, Caveat, NodeGroup, Autoscale, AppGroup, Gang, PodGroup])
def test_the_manual_has_every_key(model):
    manual = (ROOT / "docs/scenarios.md").read_text()
    assert [name for name in keys_of(model).names if f"`{name}`" not in manual] == []


AWKWARD = ["no", "null", "~", "010", "1e3", "0o7", "12:30", "<<", "=", "---", "...", "- a", "a: b", "a #b", "é\n", "?"]
words = st.sampled_from(AWKWARD) | st.text(" -?:,[]{}#&*!|>'\"%@`\\\t\x85\u2028.a1", max_size=4)
texts = words | st.lists(words, max_size=80).map(" ".join)
singles = texts | st.integers() | st.booleans() | st.none() | st.floats(allow_nan=False)
plain_data = st.recursive(singles, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=12)


@given(st.dictionaries(words, plain_data, max_size=3))
@example({"tags": {"k" * 2000: "v"}, "long": ["word " * 40 + "- x", *AWKWARD * 5], "nested": [[[1], []], {}]})
def test_any_data_is_read_back_as_it_was_written(data):
    assert yaml.load(yaml_text(data), yaml.CSafeLoader) == data


def test_the_layout_of_yaml():
    data = {"apps": [{"id": "007", "pods": [{"name": "a b", "size": {"cpu": 1.5}}], "after": ["x" * 60, "y" * 60]}]}
    expected = f"""apps:
- id: '007'
  pods:
  - name: a b
    size: {{cpu: 1.5}}
  after: [{"x" * 60},
    {"y" * 60}]
"""
    assert yaml_text(data) == expected
