import pytest
from attrs import fields

from yksched.rules import CATALOGUE, RELEASE_QUIRKS, RELEASES, Quirk, Rules, nearest_release


def test_every_quirk_is_in_the_catalogue_and_every_release_quirk_is_a_field():
    assert set(CATALOGUE) == set(Quirk)
    assert {field.name for field in fields(Rules)} == {"release", *RELEASE_QUIRKS}
    assert all(entry.ticket and entry.fixed_in for entry in RELEASE_QUIRKS.values())


def test_how_many_quirks_set_each_release_apart_from_master():
    counts = {name: len(rules.differences(RELEASES["master"])) for name, rules in RELEASES.items()}
    assert counts == {"1.6": 22, "1.7": 16, "1.8": 16, "1.9": 1, "master": 0}


def test_switching_a_quirk_changes_that_quirk_alone():
    switched = RELEASES["1.7"].switched(Quirk.NO_BACKOFF)
    assert switched.differences(RELEASES["1.7"]) == [Quirk.NO_BACKOFF]
    assert CATALOGUE[Quirk.NO_BACKOFF].fixed_in == "1.8"


@pytest.mark.parametrize(
    ("version", "release", "exact"),
    [("1.8.0", "1.8", True), ("v1.6.3", "1.6", True), ("1.5.2", "1.6", False), ("1.10.0-SNAPSHOT", "master", False)],
)
def test_the_nearest_release(version, release, exact):
    nearest = nearest_release(version)
    assert (nearest.rules.release, nearest.exact) == (release, exact)


def test_a_word_is_no_version():
    assert nearest_release("latest") is None
