"""Writing to a .ykr file. Each poll is one transaction, so a killed process or a full disk loses only that poll.

The file is an SQLite database, whose tables `ykui.recording.format` defines. The recorder writes inside `saving`.
A text that comes again and again is stored once, in the table `texts`, and other rows hold its id.
A `Table` lists its columns by how they are stored. Its `texts` and `json` hold such ids, and the others hold values.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from attrs import astuple, frozen

from yksched.errors import InputError, Problem
from ykui.recording import format
from ykui.recording.format import Table
from ykui.recording.rows import RowReader

_TEXTS_TO_REMEMBER = 20_000


@frozen
class Progress:
    """How far the recording has come. It is the only row of the table `progress`.

    `began_at` and `ended_at` are the times of the first poll and the latest, and `polls` counts the polls.
    `instance` is the UUID that the scheduler got at its start. `next_event` is the id of its first unread event.
    """

    began_at: int
    ended_at: int
    instance: str | None
    next_event: int
    polls: int


class StoreError(InputError):
    """The file cannot be used. Nothing more can be saved after this."""


class Store:
    """Opens a recording to go on with it, or creates one. `progress` is None until it holds a poll."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text_id = lru_cache(_TEXTS_TO_REMEMBER)(self._find_or_add_text)
        try:
            self._database = format.connect(path, may_create=True)
            self._database.execute("BEGIN IMMEDIATE")
            if format.is_blank(self._database):
                format.create_tables(self._database)
            format.require_known_format(self._database, path)
            self.progress = self._stored_progress()
            self._database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise StoreError(Problem(str(path), f"cannot be used for a recording: {error}")) from None
        self.rows = RowReader(self._database)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def saving(self, progress: Progress) -> Iterator[None]:
        """All that is written in the block is saved together with the new progress, or not at all."""
        try:
            self._database.execute("BEGIN IMMEDIATE")
            with self._database:  # This commits at the end, or rolls back after an error.
                if self._stored_progress() != self.progress:
                    raise StoreError(Problem(str(self.path), "another ykui record is writing to it"))
                yield
                self._database.execute("DELETE FROM progress")
                self._database.execute("INSERT INTO progress VALUES (?, ?, ?, ?, ?)", astuple(progress))
        except sqlite3.Error as error:
            cause = f"cannot be written: {error}. It holds all earlier polls, and the same command goes on with it"
            raise StoreError(Problem(str(self.path), cause)) from None
        self.progress = progress

    def write(self, table: Table, row: object) -> None:
        """Add the row, or replace the one that has its primary key. `row` has an attribute for each column."""
        values: list[object] = [self._id_of_text(getattr(row, column)) for column in table.texts]
        values += [self._id_of_json(getattr(row, column)) for column in table.json]
        values += [getattr(row, column) for column in table.words + table.numbers + table.flags]
        marks = ", ".join(["?"] * len(values))
        self._database.execute(f"INSERT OR REPLACE INTO {table.name} ({table.column_list}) VALUES ({marks})", values)

    def count(self, table: Table, condition: str = "") -> int:
        """The number of rows. `condition` is SQL, such as WHERE NOT placeholder."""
        return int(self._database.execute(f"SELECT count(*) FROM {table.name} {condition}").fetchone()[0])

    def find_text(self, text: str) -> int | None:
        """The id of a text, if it is stored."""
        query = "SELECT id FROM texts WHERE checksum = ? AND text = ?"
        found = self._database.execute(query, (format.checksum(text), text)).fetchone()
        if found is None:
            return None
        return int(found[0])

    def _id_of_text(self, text: str | None) -> int | None:
        if text is None:
            return None
        return self._text_id(text)

    def _id_of_json(self, value: object) -> int | None:
        if value is None:
            return None
        return self._text_id(json.dumps(value, separators=(",", ":"), sort_keys=True))

    def _find_or_add_text(self, text: str) -> int | None:
        number = self.find_text(text)
        if number is not None:
            return number
        return self._database.execute("INSERT INTO texts VALUES (NULL, ?, ?)", (format.checksum(text), text)).lastrowid

    def _stored_progress(self) -> Progress | None:
        row = self._database.execute("SELECT began_at, ended_at, instance, next_event, polls FROM progress").fetchone()
        if row is None:
            return None
        return Progress(*row)
