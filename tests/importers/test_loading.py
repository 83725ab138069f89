"""The code of a source is loaded only when a file of its kind is met."""

import subprocess
import sys

import pytest
import yaml

from tests.importers.objects import NODES, job
from ykui.importers.kubernetes.kinds import ALL_KINDS, reader_of

PROGRAM = """
import atexit, sys
from ykui.cli.main import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize("kind", ALL_KINDS, ids=str)
def test_each_kind_has_its_reader(kind):
    assert callable(reader_of(kind))


def test_the_import_of_a_job_loads_no_other_source(write, tmp_path):
    arguments = ["import", write("job.yaml", yaml.safe_dump(job())), *NODES, "-o", tmp_path / "s.yaml"]
    loaded = subprocess.check_output([sys.executable, "-c", PROGRAM, *arguments], text=True).split()
    assert "ykui.importers.kubernetes.workloads.jobs" in loaded
    others = ("dump", "history", "table", "recording", "install.importer", "nodes.pools", "spark_logs.importer")
    others += ("kubernetes.spark", "kubernetes.past", "kubernetes.workloads.ray")
    assert [name for name in others if f"ykui.importers.{name}" in loaded] == []
