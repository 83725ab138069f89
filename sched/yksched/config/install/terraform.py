"""Takes the YAML out of a Terraform file. Only heredocs are read: nothing is evaluated."""

import re
import textwrap
from collections.abc import Iterator

from yksched.errors import InputError, Problem
from yksched.reading.document import Value, parse_documents, value_of

_BLOCK_START = re.compile(r'^(?:resource|module|data|variable|locals)(?: +"[^"\n]*")* *\{', re.MULTILINE)
_HEREDOC_START = re.compile(r"<<-?([A-Za-z_][\w-]*)\s*$")
_CHART = re.compile(r'^[ \t]*chart *= *"(?:[^"\n]*/)?yunikorn"', re.MULTILINE)
_VERSION = re.compile(r'^[ \t]*version *= *"([^"\n]*)"', re.MULTILINE)
# A heredoc concerns YuniKorn if it has one of these words.
_TELLING_WORDS = ("partitions:", "yunikornDefaults", "embedAdmissionController")


def is_terraform(text: str) -> bool:
    return _BLOCK_START.search(text) is not None


def terraform_documents(text: str, file: str) -> list[Value]:
    """The documents of the heredocs that concern YuniKorn. Raises InputError if there are none."""
    documents = []
    for first_line, content in heredocs(text):
        if any(word in content for word in _TELLING_WORDS):
            documents += parse_documents(content, file, first_line)
    if not documents:
        cause = "is Terraform, of which ykui reads only heredocs, and none holds YuniKorn's queues or Helm values"
        raise InputError(Problem(file, cause))
    version = _chart_version(text)
    if version and not documents[0].get("partitions"):
        # This is the form in which Helmfile gives the version.
        documents.append(value_of({"chart": "yunikorn", "version": version}, file))
    return documents


def _chart_version(text: str) -> str | None:
    """The version in the block that installs YuniKorn's chart."""
    for block in _BLOCK_START.split(text):
        version = _VERSION.search(block)
        if version and _CHART.search(block):
            return version[1]
    return None


def heredocs(text: str) -> Iterator[tuple[int, str]]:
    """For each heredoc, the number of the line on which its content begins, and that content."""
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        start = _HEREDOC_START.search(line)
        if start is None:
            continue
        content = []
        for _, inner in lines:
            if inner.strip() == start[1]:
                break
            content.append(inner)
        yield number + 1, textwrap.dedent("\n".join(content) + "\n")
