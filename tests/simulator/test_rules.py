import pytest
from attrs import fields

from tests.support.recorded import ROOT
from yksched.rules.catalogue import CATALOGUE, RELEASE_QUIRKS
from yksched.rules.quirks import Quirk
from yksched.rules.releases import RELEASES, Rules, nearest_release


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


def releases_in_words(releases):
    if releases == tuple(RELEASES):
        return "all"
    if len(releases) == 1:
        return releases[0]
    if releases[-1] == "master":
        return f"from {releases[0]}"
    return f"{releases[0]} to {releases[-1]}"


def test_the_tables_of_the_manual_are_the_catalogue():
    lines = (ROOT / "docs/quirks.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    documented = [row for row in rows if len(row) == 4 and row[0].startswith("`")]
    expected = [
        [f"`{quirk.label}`", releases_in_words(entry.releases), entry.ticket or "", entry.sentence]
        for quirk, entry in CATALOGUE.items()
    ]
    assert sorted(documented) == sorted(expected)


def test_a_search_for_the_name_of_a_quirk_finds_its_code():
    paths = [path for path in (ROOT / "sched/yksched").rglob("*.py") if path.parent.name != "rules"]
    code = "".join(path.read_text() for path in paths).lower()
    assert [quirk for quirk in Quirk if quirk.value not in code] == []
