"""Any change of a config can be put into its file, and carried over to another config."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.edit.test_command import QUEUES, changed_lines
from tests.edit.wrappers import argo_text, configmap, helm
from tests.support.building import config
from tests.support.strategies import scenarios
from yksched import InputError
from yksched.config.editing import carry_over, left_out
from yksched.config.loading import config_from_data, parse_config, parse_layered_config
from yksched.config.rewriting import rewrite
from yksched.config.writing import config_to_data
from yksched.rules.releases import DEFAULT_RULES


@given(scenarios(), scenarios(), st.sampled_from([False, None, True]), st.sampled_from([str, argo_text]))
def test_a_file_can_be_given_any_other_config(write, one, other, flow, wrap):
    text = yaml.dump(config_to_data(one.config), default_flow_style=flow)
    content = rewrite(write("config.yaml", wrap(text)), other.config, DEFAULT_RULES)
    assert parse_config(content.after) == other.config


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("          - {name: dev, parent: yes}\n", "", ["-          - {name: dev, parent: yes}"]),
        ("                memory: 400Gi\n", "", ["-                memory: 400Gi"]),
        ("          - name: ads\n", "          - name: ci\n          - name: ads\n", ["+          - {name: ci}"]),
        (
            "limits:\n",
            "limits:\n            - {users: [bob], maxapplications: 9}\n",
            ["+            - users: [bob]", "+              maxapplications: 9"],
        ),
    ],
)
def test_queues_and_limits_come_and_go(old, new, lines, write):
    content = rewrite(write("config.yaml", QUEUES), parse_config(QUEUES.replace(old, new)), DEFAULT_RULES)
    assert changed_lines(QUEUES, content.after.decode()) == lines


def capped(name, **amounts):
    return {"name": name, "resources": {"max": amounts}}


def test_a_change_is_carried_over_and_the_rest_of_the_later_config_stays():
    before = config(capped("a", vcore=2, memory="1Gi"), capped("b", vcore=2), {"name": "old"})
    after = config(capped("a", vcore=16, memory="1Gi"), capped("b", vcore=3), {"name": "new"})
    later = config(capped("a", vcore=4, memory="8Gi"), {"name": "old"}, {"name": "late"})
    expected = config(capped("a", vcore=16, memory="8Gi"), {"name": "new"}, {"name": "late"})
    configs = [config_from_data(data) for data in (before, after, later)]
    assert carry_over(*configs) == config_from_data(expected)
    assert [(each.key, each.queue) for each in left_out(*configs)] == [("queues", "root.b")]


def layered(*texts):
    found = parse_layered_config([(f"file{number}", text.encode()) for number, text in enumerate(texts)])
    return [queue.name for queue in found.default.root.children], found.file


def only(queue):
    return f"partitions: [{{queues: [{{name: {queue}}}]}}]\n"


def test_values_are_layered_as_helm_layers_them():
    assert layered(helm(only("base")), helm(only("prod"))) == (["prod"], "file1")
    assert layered(helm(only("base")), "yunikornDefaults: {log.level: DEBUG}", "# Nothing yet.") == (["base"], "file0")
    assert layered(helm(only("base")), f"configuration: '{only('old')}'") == (["base"], "file0")
    assert layered(helm(only("base")), "yunikornDefaults:\n")[0] == []
    assert layered(configmap(only("map")), helm(only("base")))[0] == ["map"]


@pytest.mark.parametrize(("second", "words"), [("", "file1: is empty"), (only("a"), "file1: is a whole queue config")])
def test_what_is_no_layer_is_refused(second, words):
    with pytest.raises(InputError, match=words):
        layered(helm(only("base")), second)
