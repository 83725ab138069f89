"""The keys of a ConfigMap, each with its text and its place in the user's file.

Helm values and ConfigMaps are both read into a `Layer` of entries. `merging.py` then merges the layers.
"""

import re

from attrs import define, evolve, field, frozen

from yksched.config.model import ConfigSource
from yksched.errors import Problem
from yksched.reading.document import Value, YamlSyntaxError, parse_documents

DEFAULTS_MAP = "yunikorn-defaults"
CONFIGS_MAP = "yunikorn-configs"
QUEUES_KEY = "queues.yaml"
USES_DEFAULT = "so YuniKorn uses its default config: a queue for each namespace"  # The end of a warning.

_CONTENT_LINE = re.compile(r"^(?!---)[ \t]*[^#\s].*", re.MULTILINE)  # Not blank, not a comment, and not "---".
_CONFIG_START = re.compile(r"""\s*\{?\s*["']?(partitions|checksum)["']?\s*:""")


def begins_like_a_config(text: str) -> bool:
    """Whether a text is meant as a bare queue config, even if it is not valid YAML."""
    first = _CONTENT_LINE.search(text)
    return first is not None and _CONFIG_START.match(text, first.start()) is not None


@frozen
class Entry:
    """One key of a ConfigMap, with its text."""

    key: str
    text: str
    file: str
    line: int
    block: bool = False  # The text is a YAML block after "|", so its lines are lines of the file.
    error: str = ""  # If it is set, `as_config` reports it and does not read the text.

    @classmethod
    def of(cls, key: str, value: Value, file: str) -> "Entry":
        """The entry for a scalar. Any other value has no text."""
        if not isinstance(value.data, str):
            return cls(key, "", file, value.line)
        return cls(key, value.data, file, value.line, block=value.style == "|")

    def problem(self, cause: str) -> Problem:
        return Problem(self.file, cause, self.line or None)

    def holds_queues(self) -> bool:
        """Whether the text looks like a queue config. It need not be a valid one."""
        if self.key == QUEUES_KEY:
            return "partition" in self.text.lower()
        return "queues" in self.text and begins_like_a_config(self.text)

    @property
    def place(self) -> str:
        """What a message about the text gives as the name of the file.

        If the text is not a block, its lines are counted from its own start. The name is then "file:line: key".
        """
        if self.block:
            return self.file
        return str(self.problem(self.key))

    def documents(self) -> list[Value]:
        """The text as YAML, with its empty documents. Raises InputError."""
        if self.block:
            return parse_documents(self.text, self.file, self.line + 1, keep_empty=True)
        return parse_documents(self.text, self.place, keep_empty=True)

    def as_config(self) -> ConfigSource:
        """The text as a queue config that is not yet validated. Only a text of length 0 means the default config."""
        # The arguments are the document, the file, a text that only tells configs apart, and the line.
        source = ConfigSource(None, self.place, repr(self.text), self.line)
        if self.error:
            return evolve(source, errors=(self.problem(self.error),))
        if not self.text:
            return evolve(source, text="", warnings=(self.problem(f"{self.key} is empty, {USES_DEFAULT}"),))
        try:
            documents = self.documents() or [Value(None, self.line)]
        except YamlSyntaxError as error:
            return evolve(source, errors=error.problems)
        return source.with_first_of(documents)


@define
class Layer:
    """One ConfigMap as the shim sees it. With any of the `errors`, none of it reaches the core."""

    name: str  # The name of the ConfigMap.
    file: str
    entries: dict[str, Entry] = field(factory=dict)
    errors: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
