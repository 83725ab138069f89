"""`run` replaces only its own earlier output."""

import gzip

import pytest

from yksched import Simulation, load_scenario, read_trace, write_trace
from ykui.shipped import FOLDER

OUTPUTS = [("--trace", "out.jsonl"), ("--trace", "out.jsonl.gz"), ("--cycles", "out.csv")]
OTHER_FILES = {
    "text": b"my notes\n",
    "json": b'{"a": 1}\n',
    "binary": b"\xff\x00",
    "gzip": gzip.compress(b"notes", mtime=0),
    "deep": b"[" * 9999,
}


@pytest.mark.parametrize(("option", "name"), OUTPUTS)
@pytest.mark.parametrize("content", OTHER_FILES.values(), ids=OTHER_FILES)
def test_another_file_is_replaced_only_with_force(option, name, content, ykui, write):
    path = write(name, content)
    refused = ykui("run", "pod-slots", option, name)
    assert (refused.code, path.read_bytes()) == (2, content)
    assert f"{name}: already exists" in refused.err and "--force" in refused.err
    assert ykui("run", "pod-slots", option, name, "--force").code == 0
    assert path.read_bytes() != content


@pytest.mark.parametrize(("option", "name"), OUTPUTS)
def test_an_empty_file_and_earlier_output_are_replaced(option, name, ykui, write):
    path = write(name, "")
    assert ykui("run", "pod-slots", option, name).code == 0
    first = path.read_bytes()
    assert ykui("run", "quota-cut", option, name).code == 0
    assert path.read_bytes() != first


def test_output_of_the_other_kind_is_kept_and_then_nothing_is_written(ykui, tmp_path):
    ykui("run", "pod-slots", "--trace", "first")
    assert ykui("run", "pod-slots", "--trace", "second", "--cycles", "first").code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["first"]


def test_force_does_not_overwrite_the_scenario_itself(ykui, write):
    path = write("s.yaml", (FOLDER / "pod-slots.yaml").read_text())
    assert ykui("run", path, "--trace", path, "--force").code == 2


def test_the_header_of_a_trace_names_the_release(ykui, tmp_path):
    assert ykui("run", "pod-slots", "--trace", "-").out.startswith('{"trace":1,"recorded_by":"ykui","yunikorn":"1.9"}')
    ykui("run", "pod-slots", "--yunikorn", "1.7", "--trace", "t.jsonl")
    assert read_trace(tmp_path / "t.jsonl").release == "1.7"
    assert "1.6, 1.7, 1.8, 1.9, master" in ykui("run", "pod-slots", "--yunikorn", "1.5").err


def test_write_trace_takes_a_name_as_text(tmp_path):
    decisions = list(Simulation(load_scenario(FOLDER / "pod-slots.yaml")).run())
    write_trace(str(tmp_path / "t.jsonl"), decisions)
    assert read_trace(tmp_path / "t.jsonl").decisions == decisions
