"""An override of the config holds for the whole run, and applies to a config that has no scenario."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import InputError, simulate
from yksched.config.loading import config_from_data
from yksched.variants.overrides import apply_overrides, config_with_overrides, current_value

MAXIMUM = "queues.root.a.max.vcore"


def queue(name="a", **resources):
    return {"name": name, "resources": {key: {"vcore": cores} for key, cores in resources.items()}}


def reloading(first, later):
    """Eight pods of one core arrive in root.a after the reload."""
    work = [app("x", pods("p", 1, count=8, duration="1m"), at="5m")]
    return scenario(config=first, nodes=[node("n", 8)], apps=work, events=[{"at": "1m", "config": later}])


def peak_cores(variant):
    return simulate(variant.scenario).queues["root.a"].peak_usage["vcore"] / 1000


def causes(variant):
    return [f"{note.where}: {note.cause}" for note in variant.notes]


@pytest.mark.parametrize(("first", "later"), [(16, 16), (16, 4), (2, 16)])
def test_a_later_config_gets_the_setting_too(first, later):
    variant = apply_overrides(reloading(config(queue(max=first)), config(queue(max=later))), {MAXIMUM: "2"})
    assert (peak_cores(variant), variant.notes) == (2, ())


def test_a_queue_that_first_appears_in_an_event_can_be_set():
    variant = apply_overrides(reloading(config(queue("b")), config(queue("a"))), {MAXIMUM: "3"})
    assert peak_cores(variant) == 3
    assert causes(variant) == [f"the first config: it has no queue root.a, so --set {MAXIMUM} does not apply to it"]


def test_an_event_without_the_queue_is_named():
    variant = apply_overrides(reloading(config(queue("a")), config(queue("b"))), {MAXIMUM: "3"})
    assert causes(variant) == [
        f"the config event at 1m: it has no queue root.a, so --set {MAXIMUM} does not apply to it"
    ]


def test_an_event_that_the_setting_makes_invalid_is_an_error():
    with pytest.raises(
        InputError, match=r"config event at 1m: with --set, YuniKorn would refuse it: .*\(vcore 4 > 3\)"
    ):
        apply_overrides(reloading(config(queue()), config(queue(guaranteed=4))), {MAXIMUM: "3"})


@pytest.mark.parametrize(
    ("later", "cores", "words"),
    [
        (config(queue(guaranteed=4, max=1)), 3, "refuses it as before"),
        (config(queue(guaranteed=4, max=1)), 5, "takes it with --set"),
        (config(queue(), placementrules=[{"name": "nonsense"}]), 3, "refuses it as before"),
        ({"partitions": [{"name": "default", "queues": 7}]}, 3, "refuses it as before"),
    ],
)
def test_an_event_that_was_refused_is_judged_again(later, cores, words):
    variant = apply_overrides(reloading(config(queue()), later), {MAXIMUM: str(cores)})
    assert peak_cores(variant) == cores
    assert (variant.scenario.events[0].change.config is not None) == (cores == 5)
    (cause,) = causes(variant)
    assert words in cause


def test_a_limit_that_is_named_by_its_position_is_followed_when_it_moves():
    ann, bob = ({"users": [name], "maxapplications": 5} for name in ("ann", "bob"))
    built = reloading(config({"name": "a", "limits": [ann, bob]}), config({"name": "a", "limits": [bob, ann]}))
    later = apply_overrides(built, {"queues.root.a.limits.0.maxapplications": "1"}).scenario.events[0].change.config
    assert [limit.max_apps for limit in later.default.root.children[0].limits] == [5, 1]


def test_a_setting_has_a_current_value_only_if_it_keeps_it():
    assert current_value(reloading(config(queue(max=4)), config(queue(max=4))), MAXIMUM, ["2", "4000m"]) == "4000m"
    assert current_value(reloading(config(queue(max=4)), config(queue(max=8))), MAXIMUM) is None


@pytest.mark.parametrize("resource", ["memory", "ephemeral-storage", "hugepages-2Mi", "nvidia.com/gpu", "licences"])
def test_a_bare_config_takes_the_usual_resources_and_those_that_it_names(resource):
    bare = config_from_data(config(queue(max=4), {"name": "b", "resources": {"max": {"licences": 1}}}))
    changed = config_with_overrides(bare, {f"queues.root.a.max.{resource}": "2"})
    assert changed.default.root.children[0].settings.maximum == {"vcore": 4000, resource: 2}


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("queues.root.a.max.memroy", "did you mean 'memory'?"),
        ("nodes.n.count", "a setting of a scenario"),
        ("queue.root.a.max.vcore", "did you mean 'queues'?"),
        ("queues.root.a.guaranteed.vcore", "vcore 5 > 4"),
    ],
)
def test_a_wrong_override_of_a_bare_config_is_explained(path, words):
    with pytest.raises(InputError) as error:
        config_with_overrides(config_from_data(config(queue(max=4))), {path: "5"})
    assert words in str(error.value)
