"""Timing whole commands beside another ykui."""

import sys
from pathlib import Path

import pytest

from ykui.bench.beside import compare
from ykui.bench.wording import beside_row

INSTALLED = Path(sys.executable).with_name("ykui")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


def stand_in(write, script):
    path = write("other", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_the_ratio_of_the_medians_is_multiplied_by_the_measured_ratio():
    comparison = compare("full-backlog", [1.0, 4.0, 2.0], [14.0, 12.0, 16.0], "0.1.0")
    assert beside_row(comparison) == ["full-backlog", "2 s", "14 s", "7", "3 to 14", "14"]


@pytest.mark.parametrize(("name", "version"), [("full-backlog", "0.2.0"), ("full-day", "0.1.0")])
def test_no_ratio_to_the_real_scheduler_is_given_where_none_was_measured(name, version):
    assert compare(name, [1.0], [2.0], version).times_real is None


def test_both_run_the_workload_as_a_command(ykui):
    (command,) = ykui("bench", "throughput-500", "--beside", INSTALLED, "--samples", "1", "--json").json["commands"]
    assert command["name"] == "throughput-500"
    assert command["times_as_fast"] == command["other_seconds"] / command["seconds"]


def test_a_ykui_that_decides_otherwise_is_not_timed(ykui, write):
    trace = '{"trace":1}\n{"op":"end","running":0,"pending":0}'
    other = stand_in(write, f"echo '{trace}' > trace.jsonl; echo ykui decisions 0.1.0")
    result = ykui("bench", "throughput-500", "--beside", other, "--samples", "1")
    assert result.code == 1
    assert "the other ykui: the decisions are not the recorded ones" in result.err


def test_what_cannot_be_compared_is_refused(ykui, write):
    assert "is not a program" in ykui("bench", "start-up", "--beside", "./missing").err
    assert "is not ykui" in ykui("bench", "start-up", "--beside", stand_in(write, "echo hello")).err
    assert "only whole commands" in ykui("bench", "veto", "--beside", INSTALLED).err
