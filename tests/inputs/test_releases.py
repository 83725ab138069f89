"""Each release validates configs in its own way."""

import pytest

from tests.support.building import config, scenario, scenario_text
from yksched import InputError, parse_scenario
from yksched.config.loading import config_from_data, parse_config
from yksched.rules.quirks import Quirk
from yksched.rules.releases import RELEASES


def releases_that_load(data):
    loading = []
    for release, rules in RELEASES.items():
        try:
            config_from_data(data, rules=rules)
        except InputError:
            continue
        loading.append(release)
    return loading


def limited(name, max_apps, *children):
    return {"name": name, "limits": [{"users": ["ann"], "maxapplications": max_apps}], "queues": children}


def tree(root):
    return {"partitions": [{"queues": [root]}]}


@pytest.mark.parametrize(
    "keys",
    [
        {"preemption": {"quotapreemptionenabled": False}},
        {"preemption": {"quotapreemptionenabled": None}},
        {"usergroupresolver": None},
    ],
)
def test_older_releases_refuse_newer_keys_whatever_their_value(keys):
    assert releases_that_load(config(**keys)) == ["1.8", "1.9", "master"]


def test_up_to_1_8_a_second_root_gets_a_config_wrongly_taken_or_refused():
    above_the_real_root = limited("root", 1, limited("root", 5))
    assert releases_that_load(tree(above_the_real_root)) == ["1.6", "1.7", "1.8"]
    compared_with_its_nephew = limited("root", 9, limited("a", 9, limited("root", 1)), limited("b", 5))
    assert releases_that_load(tree(compared_with_its_nephew)) == ["1.9", "master"]


@pytest.mark.parametrize("rules", RELEASES.values(), ids=RELEASES)
def test_a_merge_key_beside_a_list_as_key_is_refused(rules):
    with pytest.raises(InputError, match="a key must be plain text"):
        parse_config("partitions: [{<<: {name: default}, [a]: b, queues: []}]", rules=rules)


def test_a_scenario_names_its_release_and_the_caller_may_override_it():
    assert scenario().rules == RELEASES["1.9"]
    assert scenario(yunikorn=1.7).rules == RELEASES["1.7"]
    assert scenario(yunikorn="v1.8.0").rules == RELEASES["1.8"]
    assert parse_scenario(scenario_text(yunikorn=1.7), rules=RELEASES["master"]).rules == RELEASES["master"]
    with pytest.raises(InputError, match=r"yunikorn: '1.5' is not one of 1.6, 1.7, 1.8, 1.9, master"):
        scenario(yunikorn=1.5)


def test_a_refusal_comes_and_goes_with_the_rules():
    newer = config(preemption={"quotapreemptionenabled": True})
    on_1_7 = scenario(events=[{"at": "1s", "config": newer}]).with_rules(RELEASES["1.7"])
    assert on_1_7.events[0].change.config is None
    assert "'quotapreemptionenabled' needs YuniKorn 1.8 or later" in str(on_1_7.events[0].change.problems[0])
    switched = on_1_7.with_rules(RELEASES["1.7"].switched(Quirk.NO_QUOTA_PREEMPTION))
    assert switched.events[0].change.config.default.quota_preemption
    with pytest.raises(InputError, match="quotapreemptionenabled"):
        scenario(config=newer).with_rules(RELEASES["1.7"])
    with pytest.raises(InputError, match="quotapreemptionenabled"):
        on_1_7.with_config(config_from_data(newer))


def test_a_config_whose_rule_cannot_be_built_is_kept():
    unbuildable = {"at": "1s", "config": config(placementrules=[{"name": "tag"}])}
    invalid = {"at": "2s", "config": config({"name": "a b"})}
    first, second = (event.change for event in scenario(events=[unbuildable, invalid]).events)
    assert (first.config, second.config, second.unbuildable_config) == (None, None, None)
    assert first.unbuildable_config.default.rules[0].name == "tag"
