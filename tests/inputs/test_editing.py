"""Changing a config from a program."""

import pytest

from tests.support.building import config
from yksched import InputError
from yksched.config.editing import ConfigEditor
from yksched.config.loading import DEFAULT_CONFIG, config_from_data, parse_config
from yksched.config.writing import config_to_data


def test_each_change_lands_in_its_place_and_leaves_the_rest():
    original = config_from_data(config({"name": "Team", "resources": {"max": {"vcore": 2, "memory": "1Gi"}}}))
    editor = ConfigEditor(original)
    editor.set_guarantee("root.team", {"vcore": 2500})
    editor.set_maximum("root.team", {"vcore": 3000})
    editor.set_max_apps("root.team", 7)
    editor.set_property("root.team", "preemption.delay", "5s")
    editor.set_node_policy("binpacking")
    changed = editor.finish()
    partition = config_to_data(changed)["partitions"][0]
    assert partition["nodesortpolicy"] == {"type": "binpacking"}
    assert partition["queues"][0]["queues"][0] == {
        "name": "Team",
        "resources": {"max": {"vcore": 3, "memory": "1Gi"}, "guaranteed": {"vcore": "2500m"}},
        "maxapplications": 7,
        "properties": {"preemption.delay": "5s"},
    }
    assert changed.text != original.text
    assert original.default.root.children[0].settings.guarantee is None


def test_root_can_be_changed_where_the_config_leaves_it_out():
    text = "partitions: [{queues: [{name: a}], limits: [{users: [ann], maxapplications: 1}]}]"
    editor = ConfigEditor(parse_config(text))
    editor.set_limit("root", 0, {"vcore": 1000}, max_apps=2)
    root = editor.finish().default.root
    assert (root.limits[0].resources, root.limits[0].max_apps) == ({"vcore": 1000}, 2)
    assert [child.name for child in root.children] == ["a"]


def test_the_default_config_can_get_a_template():
    editor = ConfigEditor(DEFAULT_CONFIG)
    editor.set_maximum("root", {"vcore": 1000}, template=True)
    partition = editor.finish().default
    assert partition.root.template.maximum == {"vcore": 1000}
    assert partition.rules == DEFAULT_CONFIG.default.rules


def test_a_change_that_yunikorn_would_refuse_is_refused():
    editor = ConfigEditor(config_from_data(config({"name": "batch", "resources": {"max": {"vcore": 2}}})))
    with pytest.raises(InputError, match=r"no queue root\.bacth; did you mean 'batch'"):
        editor.queue("root.bacth")
    editor.set_guarantee("root.batch", {"vcore": 3000})
    with pytest.raises(InputError, match=r"guarantee is above its own maximum \(vcore 3 > 2\)"):
        editor.finish()


@pytest.mark.parametrize("text", ["", "\n# only a comment\n"])
def test_an_empty_file_is_no_config_to_try(text):
    with pytest.raises(InputError, match="is empty"):
        parse_config(text)
