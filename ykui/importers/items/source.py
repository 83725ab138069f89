"""One input of an import: a file, standard input, or a reply of the REST API.

The importers are offered sources, and read their documents as items.
"""

import pathlib
from collections.abc import Iterator
from functools import cached_property

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading import MAX_YAML_BYTES, Value, parse_documents
from ykui.importers.items.item import Item, Path
from ykui.importers.items.json_text import CutShortError, decode_json_text, looks_like_json, parse_json
from ykui.importers.items.yaml_text import RepeatedKey, plain_data

# Larger JSON is not kept once it is parsed. A fault in it is given by its path, without a line.
_MOST_JSON_BYTES_KEPT = 8 * MIB
TABLE_SUFFIXES = (".csv", ".tsv")


class Source:
    """The bytes of one input, which are parsed when they are first needed.

    `by_hand`: a person may have typed it, so a key that is nearly right is taken for a slip.
    `in_folder`: it was found in a folder, and not named by the user.
    `arrival`: when its work arrives, in milliseconds.
    `event_log`: where it is, if it is one of Spark's event logs. Those are too large to be held as `data`.
    """

    def __init__(
        self,
        name: str,
        data: bytes,
        *,
        by_hand: bool = True,
        in_folder: bool = False,
        arrival: int = 0,
        event_log: pathlib.Path | None = None,
    ) -> None:
        self.name = name
        self.data = data
        self.by_hand = by_hand
        self.in_folder = in_folder
        self.arrival = arrival
        self.event_log = event_log
        self.is_json = looks_like_json(data)
        self.is_null = data[:16].strip() == b"null"
        self.repeated_keys: list[RepeatedKey] = []
        self._parsed: list[object] | None = None
        self.fault: InputError | None = None  # Why `readable_items` found none.

    @property
    def is_named_as_a_table(self) -> bool:
        return self.name.lower().removesuffix(".gz").removesuffix(".xz").endswith(TABLE_SUFFIXES)

    def refuse_arrival(self) -> None:
        """Raises InputError if the user wrote FILE@TIME. An importer calls it for a source that has its own times."""
        if self.arrival:
            raise InputError(Problem(self.name, "has its own times, so it takes no @TIME"))

    @cached_property
    def documents(self) -> list[Value]:
        """The input as YAML, with the line of each value."""
        if len(self.data) > MAX_YAML_BYTES:
            cause = f"holds more YAML than the limit of {MAX_YAML_BYTES // MIB} MiB; use JSON"
            raise InputError(Problem(self.name, cause))
        return parse_documents(self.data, self.name, as_kubectl=True)

    def items(self) -> list[Item]:
        """One for each document. Raises InputError if the input is neither YAML nor JSON."""
        if self._parsed is None:
            self._parsed = self._parse()
        return [Item(data, self, (number,)) for number, data in enumerate(self._parsed)]

    def readable_items(self) -> list[Item]:
        """As `items`, but none if the input cannot be parsed. Another importer may know its format."""
        if self.fault is None:
            try:
                return self.items()
            except InputError as error:
                self.fault = error
        return []

    def whole_items(self) -> Iterator[Item]:
        """As `readable_items`, but of JSON whose last document is cut short, it gives those before that one."""
        yield from self.readable_items()
        if isinstance(self.fault, CutShortError):
            for number, data in enumerate(self.fault.whole_documents):
                yield Item(data, self, (number,))

    def _parse(self) -> list[object]:
        if not self.is_json:
            return [plain_data(document, self.repeated_keys) for document in self.documents]
        text = decode_json_text(self.data, self.name)
        if len(self.data) > _MOST_JSON_BYTES_KEPT:
            self.data = b""
        return parse_json(text, self.name)

    def line_at(self, path: Path) -> int | None:
        """The line of a value, or of the nearest one above it that exists."""
        try:
            value = Value(self.documents, 1)
        except InputError:
            return None
        if not self.documents:
            return None
        for step in path:
            try:
                value = value.data[step]  # type: ignore[index, assignment]
            except (LookupError, TypeError):
                break
        return value.line
