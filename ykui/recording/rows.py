"""Reading the rows of a table as objects."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from ykui.recording.format import Table

Row = TypeVar("Row")
_TEXTS_TO_REMEMBER = 20_000


class RowReader:
    """Rows that hold the same JSON share one value, so a caller must not change it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._text = lru_cache(_TEXTS_TO_REMEMBER)(self._look_up_text)
        self._json = lru_cache(_TEXTS_TO_REMEMBER)(self._look_up_json)

    def read(
        self, table: Table, make: Callable[..., Row], condition: str = "", arguments: Sequence[object] = ()
    ) -> Iterator[Row]:
        """`make` is called with each column as a keyword. `condition` is SQL, such as WHERE ended_at IS NULL."""
        for row in self._database.execute(f"SELECT {table.column_list} FROM {table.name} {condition}", arguments):
            fields = dict(zip(table.columns, row, strict=True))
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
        found = self._database.execute("SELECT text FROM texts WHERE id = ?", (number,)).fetchone()
        if found is None:
            raise sqlite3.DatabaseError(f"text {number} is missing")
        return str(found[0])

    def _look_up_json(self, number: int | None) -> Any:
        text = self._look_up_text(number)
        if text is None:
            return None
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise sqlite3.DatabaseError(f"text {number} is not JSON") from None
