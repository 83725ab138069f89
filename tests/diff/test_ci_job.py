"""The manual's CI job: its shell steps are run in a git repository, with a stand-in for gh."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.diff.test_configs import queue
from tests.results.test_figures import CASES
from tests.support.building import config
from tests.support.recorded import ROOT
from yksched.reading.document import parse_documents

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("git"), reason="needs git and bash")


def values(web_maximum):
    queues = config(queue("web", web_maximum), queue("batch"))
    return json.dumps({"yunikornDefaults": {"queues.yaml": json.dumps(queues)}})


def shell_steps():
    workflow = re.search(r"```yaml\n(# \.github.*?)```", (ROOT / "docs/diff.md").read_text(), re.DOTALL)[1]
    (document,) = parse_documents(workflow.encode(), "workflow")
    steps = document.bare()["jobs"]["queues"]["steps"]
    return [step["run"] for step in steps if "run" in step and not step["run"].startswith("pipx")]


@pytest.mark.parametrize(
    ("proposed", "code", "first_words"),
    [(values(8), 0, "Passed."), (values(1), 1, "**Failed, because"), (values("much"), 2, None)],
    ids=["pass", "finding", "broken"],
)
def test_the_job_posts_a_verdict_and_nothing_else(proposed, code, first_words, write, tmp_path):
    write("bin/gh", '#!/bin/sh\ncp "$5" "posted-to-$3"\n').chmod(0o755)
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(script):
        environment = os.environ | {"PATH": path, "PULL_REQUEST": "7"}
        return subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True).returncode

    commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -m change"
    shutil.copy(CASES / "running-service.yaml", tmp_path / "cluster.yaml")
    write("values.yaml", values(16))
    write("values-prod.yaml", "image: {tag: scheduler-1.9.0}\n")
    assert run(f"git init && {commit}") == 0
    write("values-prod.yaml", proposed)
    assert run(commit) == 0

    assert next(filter(None, map(run, shell_steps())), 0) == code
    posted = tmp_path / "posted-to-7"
    assert posted.exists() is (first_words is not None)
    if first_words:
        assert posted.read_text().split("\n\n")[1].startswith(first_words)
        assert "vcore 16 →" in posted.read_text()
