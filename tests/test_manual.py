"""Runs the commands of the README and the manual as they are written.

A yaml or python block whose first line is a comment is a file of that name. A command exits 0 unless its comment says
`exits 1`. A text block holds lines that the block before it prints. kubectl is a stub, and YuniKorn is the test server.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.recorded import REST, ROOT
from tests.support.recordings import recorded_night
from tests.support.spark_logs import late_night
from ykui.bench.screen import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)

QUEUES = (REST / "t090s/ws/v1/config.yaml").read_text().partition("checksum")[0]
CONFIGMAP = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "yunikorn-configs"},
    "data": {"queues.yaml": QUEUES},
}
NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "n"},
    "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "9"}},
}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "x"},
    "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]},
}
OBJECTS = {"apiVersion": "v1", "kind": "List", "items": [NODE, POD]}

KUBECTL = f"""
import sys
if "configmap" in sys.argv:
    print({json.dumps(CONFIGMAP)!r})
else:
    print({json.dumps(OBJECTS)!r})
"""
CURL = """
import sys, httpx
print(httpx.get(sys.argv[-1], trust_env=False).text)
"""


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def opens_the_screen(words):
    if words[:2] == ["ykui", "attach"]:
        return "--once" not in words
    return words[:2] == ["ykui", "watch"]


def record_at_once(words):
    """The command is run for one poll. The recording of a whole real night then takes the place of its file."""
    subprocess.run([*words, "--for", "0s"], check=True, capture_output=True)
    shutil.copy(recorded_night("1.9"), words[words.index("-o") + 1])


def run(line):
    """Runs one line of a sh block, and returns what it printed."""
    words = shlex.split(line, comments=True)
    if opens_the_screen(words):
        terminal = Terminal(words[1:])
        assert terminal.wait_for("Decisions"), line
        terminal.press("q")
        assert terminal.close() == 0, line
        return ""
    if words[:2] == ["ykui", "record"]:
        record_at_once(words)
        return ""
    expected_code = 0
    if "# exits 1" in line:
        expected_code = 1
    result = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
    assert result.returncode == expected_code, (line, result.stderr)
    return result.stdout


@pytest.fixture
def shell(write, tmp_path, monkeypatch):
    """An empty folder to work in, with ykui and the stubs on the PATH."""
    for name, code in (("kubectl", KUBECTL), ("curl", CURL)):
        write(f"bin/{name}", f"#!{sys.executable}{code}").chmod(0o755)
    folders = [str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in page.read_text()], ids=lambda page: page.name)
def test_the_commands_of_a_page(page, server, shell, write):
    text = page.read_text().replace("http://localhost:9080", server.url)
    if "ykui import spark-events/" in text:
        for name, log in late_night().items():
            write(f"spark-events/{name}", log)
    printed = []
    for language, body in BLOCK.findall(text):
        lines = body.splitlines()
        if language == "sh":
            printed = "".join(run(line) for line in lines).splitlines()
        elif language == "text":
            missing = [line for line in lines if line != "…" and line not in printed]
            assert missing == []
        else:
            write(lines[0].removeprefix("# "), body)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            assert anchor in [anchor_of(heading) for heading in HEADING.findall(path.read_text())]
