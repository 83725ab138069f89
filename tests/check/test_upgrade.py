"""`check` says what version 2 would change for a scenario of version 1."""

from tests.support.building import app, pods, scenario_text

NODES = [{"name": "n", "capacity": {"vcore": 9, "pods": 9}}]


def notes_for(ykui, write, **keys):
    result = ykui(
        "check", write("s.yaml", scenario_text(**{"version": 1, "nodes": NODES} | keys)), "--strict", "--json"
    )
    assert result.code == 0
    return result.json["files"][0]["notes"]


def test_only_the_changes_that_concern_the_file_are_named(ykui, write):
    plain = app("plain", {"name": "p", "resources": {"vcore": 1, "pods": 1}})
    assert len(notes_for(ykui, write, apps=[plain])) == 2  # The opening, and the shim's seconds.

    spark = app("spark", pods("driver", 1, originator=True), pods("executor", 1, after="driver"))
    notes = notes_for(ykui, write, apps=[plain, spark])
    assert "Every pod takes a 'pods' slot" in notes[2]
    assert notes[3:] == ["When an originator is lost, the pods that it owns are deleted: spark."]


def test_version_2_gets_no_note_even_without_the_shim(ykui, write):
    assert notes_for(ykui, write, version=2, shim=False, apps=[app("x", pods("p", 1))]) == []
