"""Runs the commands of the README and the manual as they are written.

A yaml or python block whose first line is a comment is a file of that name. A command exits 0 unless its comment says
`exits 1`. A text block holds lines that the block before it prints. kubectl is a stub, and YuniKorn is the test server.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.importers.test_manifests import pod, thing, worker
from tests.support.recorded import REST, ROOT
from ykui.bench.trials.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
CONFIGMAP = thing(
    "ConfigMap",
    "yunikorn-configs",
    data={"queues.yaml": (REST / "t090s/ws/v1/config.yaml").read_text().partition("checksum")[0]},
)
OBJECTS = {"apiVersion": "v1", "kind": "List", "items": [worker(), pod()]}
STUBS = {
    "kubectl": f"import sys; print({json.dumps(CONFIGMAP)!r} if 'configmap' in sys.argv else {json.dumps(OBJECTS)!r})",
    "curl": "import sys, httpx; print(httpx.get(sys.argv[-1], trust_env=False).text)",
}


def run(line):
    words = shlex.split(line, comments=True)
    if words[:2] == ["ykui", "watch"] or (words[:2] == ["ykui", "attach"] and "--once" not in words):
        terminal = Terminal(words[1:])
        assert terminal.wait_for("Decisions"), line
        terminal.press("q")
        assert terminal.close() == 0, line
        return ""
    result = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True)
    assert result.returncode == int("# exits 1" in line), (line, result.stderr)
    return result.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in page.read_text()], ids=lambda page: page.name)
def test_the_commands_of_a_page(page, server, write, tmp_path, monkeypatch):
    for name, code in STUBS.items():
        write(f"bin/{name}", f"#!{sys.executable}\n{code}\n").chmod(0o755)
    monkeypatch.setenv(
        "PATH", os.pathsep.join((str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]))
    )
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, body in BLOCK.findall(page.read_text().replace("http://localhost:9080", server.url)):
        if language == "sh":
            printed = "".join(run(line) for line in body.splitlines())
        elif language == "text":
            assert [line for line in body.splitlines() if line != "…" and line not in printed.splitlines()] == []
        else:
            write(body.splitlines()[0].removeprefix("# "), body)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
