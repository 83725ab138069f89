"""Puts a changed config back into the file where it is kept, so that only the changed values differ."""

import base64
import codecs
import difflib
import gzip
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from yksched.config.editing import carry_over
from yksched.config.install.search import MAX_TEXTS_IN_TEXTS
from yksched.config.install.terraform import heredocs, is_terraform
from yksched.config.loading import config_in_text, parse_config, unvalidated_config
from yksched.config.model import Config, ConfigSource
from yksched.config.patching import PatchError, Route, with_data, with_indented_lines, with_text
from yksched.config.writing import config_to_data, source_to_data
from yksched.errors import InputError, Problem
from yksched.files import gunzip, read_file
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents
from yksched.rules.releases import Rules

_GZIP_IN_BASE64 = "H4sI"  # How such a text begins.


class Rewritten(NamedTuple):
    """The content of a file, as it is and with the change."""

    before: bytes
    after: bytes

    def diff(self, file: str) -> list[str]:
        """The lines of a unified diff."""
        before, after = (decoded(content, file)[0].splitlines() for content in self)
        return list(difflib.unified_diff(before, after, file, file, lineterm=""))


def rewrite(path: Path, config: Config, rules: Rules) -> Rewritten:
    """Work out the content with which the file holds `config`. Nothing is written.

    Raises InputError if the file has no config that can be changed, or if YuniKorn would refuse the result.
    """
    before = read_file(path, MAX_YAML_BYTES)
    source = config_in_text(before, str(path))
    if source.document is None:
        raise InputError(Problem(str(path), "sets no queues, so it has no value to change; add a queue config first"))
    own = unvalidated_config(source, rules)
    wanted = carry_over(own, config, own)  # This keeps the file's own spelling of all that stays.
    if wanted == own:
        return Rewritten(before, before)

    text, encode = decoded(before, str(path))
    for changed in _Copies(source, config_to_data(wanted)["partitions"]).rewritings(text):
        after = encode(changed)
        with suppress(InputError):
            if parse_config(after, str(path), rules) == wanted:
                return Rewritten(before, after)
    cause = "its queue config is written in a way that ykui cannot change in place; make the change by hand"
    raise InputError(Problem(str(path), cause))


def decoded(data: bytes, file: str) -> tuple[str, Callable[[str], bytes]]:
    """The text, and a function that encodes a text with the same byte order mark and line ends."""
    marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in marks if data.startswith(mark)), b"")
    encoding = marks.get(mark, "utf-8")
    try:
        text = data.removeprefix(mark).decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(Problem(file, f"not UTF-8 text: {error.reason}")) from None
    line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    return text.replace(line_end, "\n"), lambda changed: mark + changed.replace("\n", line_end).encode(encoding)


class _Copies:
    """Finds and changes the copies of one config in a text, also where they are text inside other YAML."""

    def __init__(self, source: ConfigSource, partitions: Any) -> None:
        assert source.document is not None
        self._source = source
        self._old = source.document.bare().get("partitions")
        self._partitions = partitions

    def rewritings(self, text: str) -> Iterator[str]:
        """The text with one copy changed, for each copy; and then with all of them changed.

        A file may hold a copy that YuniKorn does not read, or two that it both reads. Only reading the result tells.
        """
        yield from self._with_one_changed(text)
        while (changed := next(self._with_one_changed(text), text)) != text:
            text = changed
        yield text

    def _with_one_changed(self, text: str) -> Iterator[str]:
        if not is_terraform(text):
            yield from self._in_yaml(text, depth=0)
            return
        for first_line, content in heredocs(text):
            for changed in self._in_yaml(content, depth=0):
                with suppress(PatchError):
                    yield with_indented_lines(text, first_line - 1, content, changed)

    def _in_yaml(self, text: str, depth: int) -> Iterator[str]:
        try:
            documents = _documents(text)
        except InputError:
            return  # It is some other text.
        for route, value in _values(documents, ()):
            with suppress(PatchError, InputError):
                if route[-1] == "partitions" and value.bare() == self._old:
                    yield self._with_partitions(text, route)
                elif isinstance(value.data, str) and depth <= MAX_TEXTS_IN_TEXTS:
                    for changed in self._in_string(value.data, depth + 1):
                        yield with_text(text, route, value.data, changed)

    def _in_string(self, text: str, depth: int) -> Iterator[str]:
        if "partitions" in text:
            yield from self._in_yaml(text, depth)
        elif text.startswith(_GZIP_IN_BASE64):
            with suppress(ValueError):
                content = gunzip(base64.b64decode(text), self._source.file, MAX_YAML_BYTES).decode()
                for changed in self._in_yaml(content, depth):
                    yield base64.b64encode(gzip.compress(changed.encode(), mtime=0)).decode()

    def _with_partitions(self, text: str, route: Route) -> str:
        def read(changed: str) -> Any:
            document = _documents(changed)
            for step in route[:-1]:
                document = _inside(document)[step]
            document = document.with_data({"partitions": document.entries()["partitions"]})
            return source_to_data(evolve(self._source, document=document))["partitions"]

        return with_data(text, route, self._partitions, read)


def _documents(text: str) -> Value:
    return Value(parse_documents(text, "", keep_empty=True), line=1)


def _values(value: Value, route: Route) -> Iterator[tuple[Route, Value]]:
    """All that is inside a value, but for `metadata`, where kubectl keeps an older copy of each object."""
    for step, inner in _inside(value).items():
        if step != "metadata":
            yield (*route, step), inner
            yield from _values(inner, (*route, step))


def _inside(value: Value) -> dict[Any, Value]:
    return dict(enumerate(value.data)) if isinstance(value.data, list) else value.entries()
