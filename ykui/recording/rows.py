"""Reads the rows of a table in a .ykr file as objects, for the reader of recordings and for the recorder.

A row holds most texts only as ids in the table `texts`, so they are looked up here.
In a `Table`, the columns in `texts` and `json` hold such ids, and those in `words` hold the text itself.
A damaged value raises sqlite3.DatabaseError.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from ykui.recording.format import Table, checksum

Row = TypeVar("Row")
_TEXTS_TO_REMEMBER = 20_000
# A larger number counts as damage. As milliseconds it is after the year 6000, and Python still has dates for it.
_END_OF_TIME = 2**47


class RowReader:
    """Reads rows from one database. Rows that hold the same JSON share one value, so a caller must not change it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._text = lru_cache(_TEXTS_TO_REMEMBER)(self._look_up_text)
        self._json = lru_cache(_TEXTS_TO_REMEMBER)(self._look_up_json)

    def read(
        self, table: Table, make: Callable[..., Row], condition: str = "", arguments: Sequence[object] = ()
    ) -> Iterator[Row]:
        """Give an object for each row. `make` builds it, and gets each column as a keyword argument.

        `condition` is SQL, such as WHERE ended_at IS NULL. `arguments` are the values for its question marks.
        """
        for row in self._database.execute(f"SELECT {table.column_list} FROM {table.name} {condition}", arguments):
            fields = dict(zip(table.columns, row, strict=True))
            _check_types(table, fields)
            for column in table.texts:
                fields[column] = self._text(fields[column])
            for column in table.json:
                fields[column] = self._json(fields[column])
            for column in table.flags:
                fields[column] = bool(fields[column])
            yield make(**fields)

    def _look_up_text(self, number: int | None) -> str | None:
        if number is None:
            return None
        found = self._database.execute("SELECT text, checksum FROM texts WHERE id = ?", (number,)).fetchone()
        if found is None or not isinstance(found[0], str) or checksum(found[0]) != found[1]:
            raise sqlite3.DatabaseError(f"text {number} is damaged")
        return str(found[0])

    def _look_up_json(self, number: int | None) -> Any:
        text = self._look_up_text(number)
        if text is None:
            return None
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise sqlite3.DatabaseError(f"text {number} is not JSON") from None


def _check_types(table: Table, fields: dict[str, Any]) -> None:
    """Raise an error if a value has the wrong type. SQLite itself lets any column hold anything."""
    for column in table.words:
        if not isinstance(fields[column], str | None):
            raise sqlite3.DatabaseError(f"{table.name}.{column} is damaged")
    for column in table.numbers:
        number = fields[column]
        if number is not None and not (isinstance(number, int) and abs(number) < _END_OF_TIME):
            raise sqlite3.DatabaseError(f"{table.name}.{column} is damaged")
