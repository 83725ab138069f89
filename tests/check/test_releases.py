"""`check --yunikorn` and `check --strict`."""

import json

import pytest

from tests.check.test_installs import CASES, under
from tests.support.building import config, scenario_text

NEEDS_1_8 = CASES / "needs-1.8.yaml"


def test_a_release_refuses_keys_that_came_later(ykui):
    result = ykui("check", NEEDS_1_8, "--yunikorn", "1.7")
    assert result.code == 1
    assert "invalid; YuniKorn 1.7 would refuse it, for 2 errors" in result.out


def test_strict_fails_on_a_warning_and_naming_the_release_removes_this_one(ykui):
    assert ykui("check", NEEDS_1_8).code == 0
    strict = ykui("check", NEEDS_1_8, "--strict", "--json")
    assert (strict.code, strict.json["valid"], strict.json["passed"]) == (1, True, False)
    assert ykui("check", NEEDS_1_8, "--strict", "--yunikorn", "1.9").code == 0


def test_values_are_judged_by_the_version_that_they_install(ykui, write):
    text = "image: {tag: scheduler-%s}\nyunikornDefaults:\n" + under("queues.yaml", NEEDS_1_8.read_text(), 2)
    assert ykui("check", write("v.yaml", text % "1.7.0")).code == 1
    assert ykui("check", write("v.yaml", text % "1.7.0"), "--yunikorn", "1.8").code == 0
    assert ykui("check", write("v.yaml", text % "1.8.0")).out.endswith("valid config for YuniKorn 1.8\n")
    assert "does not model YuniKorn 1.4.0" in ykui("check", write("v.yaml", text % "1.4.0")).out


def test_a_scenario_is_judged_by_its_own_release(ykui, write):
    path = write("s.yaml", scenario_text(yunikorn="1.7", config=str(NEEDS_1_8)))
    assert ykui("check", path).code == 2
    assert ykui("check", path, "--yunikorn", "master", "--json").json["files"][0]["yunikorn"] == "master"


@pytest.mark.parametrize(
    ("key", "release", "ending"),
    [
        ("quota.preemption.delay", "1.8", "in this release its name is 'preemption.quota.delay'"),
        ("preemption.quota.delay", "1.9", "in this release its name is 'quota.preemption.delay'"),
        ("quota.preemption.delay", "1.7", "it works in 1.9 and master"),
        ("application.unschedasks.backoff.delay", "1.6", "it works in 1.8, 1.9 and master"),
    ],
)
def test_a_property_that_this_release_ignores(key, release, ending, ykui, write):
    path = write("q.yaml", json.dumps(config({"name": "a", "properties": {key: "1m"}})))
    (warning,) = ykui("check", path, "--yunikorn", release, "--json").json["files"][0]["warnings"]
    assert warning["cause"] == f"YuniKorn {release} ignores the property '{key}'; {ending}"
