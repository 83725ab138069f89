"""Reads and writes .ykr files. Each poll is one transaction, so a kill or a full disk loses only that poll."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import Enum
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from attrs import astuple, evolve, frozen

from yksched.errors import InputError, Problem
from yksched.files import MIB
from ykui.observed.events import APP_STATES, PREEMPTED, RELEASES, Detail, Event, Gap
from ykui.observed.format import (
    APPS,
    CHANGES,
    EVENTS,
    GAPS,
    PODS,
    Schema,
    checksum,
    connect,
    create_tables,
    is_blank,
    require_known_format,
)
from ykui.observed.lives import AppLife, PodLife
from ykui.observed.recording import VALUE_KEYS, Recording, Timeline, Topic

Row = TypeVar("Row")

_TEXTS_CACHED = 20_000
_LATEST_GAPS = "rowid > (SELECT max(rowid) FROM gaps) - 100"  # The table has no index, and a month may fill it.
_MILLISECONDS_TO_WAIT_FOR_A_WRITER = 500
_BYTES_OF_LOG_KEPT = 16 * MIB
_END_OF_TIME = 2**47  # A larger number is damage. As a time it is after the year 6000, and Python still has its date.
# This stands for an event's subject in its stored message. Many messages are then the same, and are stored once.
_SUBJECT_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"
_DETAILS_OF_DECISIONS = (
    Detail.APP_NEW,
    Detail.APP_REJECT,
    Detail.APP_ALLOC,
    Detail.QUEUE_APP,
    Detail.NODE_RESERVATION,
    *APP_STATES,
    *RELEASES,
)


class EventFilter(Enum):
    """Which events to read, as SQL. They are most of a recording, and the lives of apps and pods do not need them."""

    ALL = "TRUE"
    NONE = "FALSE"
    DECISIONS = (
        f"detail IN ({', '.join(str(int(detail)) for detail in _DETAILS_OF_DECISIONS)}) "
        f"OR message IN (SELECT id FROM texts WHERE text LIKE '{PREEMPTED}%')"
    )


@frozen
class Progress:
    """The only row of its table."""

    began_at: int
    ended_at: int
    instance: str | None
    next_event: int
    polls: int


@frozen
class _Change:
    topic: str
    name: str
    at: int
    value: object


def read_recording(path: Path, events: EventFilter = EventFilter.ALL) -> Recording:
    """A recorder may still be writing to the file. Raises InputError if it is missing, empty or damaged."""
    with _reading(path) as (database, progress):
        return _read(database, path, progress, events)


def copy_recording(source: Path, target: Path) -> Progress:
    """Copies it as of one poll, even while a recorder writes to it. Only an earlier copy of it is replaced."""
    with _reading(source) as (database, progress), _claiming(target):
        if target.exists():
            _require_earlier_copy(target, source, progress)
        try:
            with TemporaryDirectory(prefix=f".{target.name}.", dir=target.resolve().parent) as folder:
                draft = Path(folder, target.name)
                with closing(connect(draft, may_create=True)) as copy:
                    database.backup(copy)
                    copy.execute("PRAGMA journal_mode = DELETE")
                draft.replace(target.resolve())
        except (sqlite3.Error, OSError) as error:
            raise InputError(Problem(str(target), f"cannot be written: {error}")) from None
    return progress


def _require_earlier_copy(target: Path, source: Path, progress: Progress) -> None:
    with suppress(InputError), _reading(target) as (_, its):
        if its.began_at == progress.began_at and its.polls <= progress.polls and not target.samefile(source):
            return
    raise InputError(Problem(str(target), f"already exists, and is not an earlier copy of {source}"))


@contextmanager
def _reading(path: Path) -> Iterator[tuple[sqlite3.Connection, Progress]]:
    if not path.is_file():
        raise InputError(Problem(str(path), "cannot be read: there is no such file"))
    try:
        with closing(connect(path, may_create=False)) as database:
            database.execute("BEGIN")  # So that all tables are read as of the same poll.
            yield database, _required_progress(database, path)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(Problem(str(path), f"cannot be read as a recording: {error}")) from None


def _required_progress(database: sqlite3.Connection, path: Path) -> Progress:
    has_no_poll = InputError(Problem(str(path), "is empty: the recorder saved no poll in it"))
    if is_blank(database):
        raise has_no_poll
    require_known_format(database, path)
    progress = _read_progress(database)
    if progress is None:
        raise has_no_poll
    return progress


def _read(database: sqlite3.Connection, path: Path, progress: Progress, events: EventFilter) -> Recording:
    rows = _RowReader(database)
    return Recording(
        file=str(path),
        began_at=progress.began_at,
        ended_at=progress.ended_at,
        apps=list(rows.read(APPS, AppLife, "ORDER BY submitted_at, id")),
        pods=list(rows.read(PODS, PodLife, "ORDER BY key")),
        gaps=list(rows.read(GAPS, Gap, "ORDER BY rowid")),
        timelines=_timelines(rows.read(CHANGES, _Change, "ORDER BY at, rowid")),
        events=list(rows.read(EVENTS, _stored_event, f"WHERE {events.value} ORDER BY rowid")),
    )


def _read_progress(database: sqlite3.Connection) -> Progress | None:
    row = database.execute("SELECT began_at, ended_at, instance, next_event, polls FROM progress").fetchone()
    return Progress(*row) if row else None


def _stored_event(message: str, **fields: Any) -> Event:
    return Event(message=message.replace(_SUBJECT_MARK, fields["subject"]), **fields)


def _timelines(changes: Iterable[_Change]) -> dict[Topic, dict[str, Timeline]]:
    by_topic: dict[str, dict[str, Timeline]] = {}
    for change in changes:
        if change.topic in VALUE_KEYS and change.value is not None:
            is_whole = isinstance(change.value, dict) and all(key in change.value for key in VALUE_KEYS[change.topic])
            if not is_whole:
                raise sqlite3.DatabaseError(f"a change of {change.name} is damaged")
        by_topic.setdefault(change.topic, {}).setdefault(change.name, Timeline()).add(change.at, change.value)
    return {topic: by_topic.get(topic, {}) for topic in Topic}


class _RowReader:
    """Raises sqlite3.DatabaseError for damage. Rows with the same JSON share one value, which must not be changed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._text = lru_cache(_TEXTS_CACHED)(self._look_up_text)
        self._json = lru_cache(_TEXTS_CACHED)(self._look_up_json)

    def read(
        self, schema: Schema, make: Callable[..., Row], sql: str, arguments: Sequence[object] = ()
    ) -> Iterator[Row]:
        columns = schema.columns
        for row in self._database.execute(f"SELECT {schema.column_list} FROM {schema.name} {sql}", arguments):
            fields = dict(zip(columns, row, strict=True))
            _check_types(schema, fields)
            for column in schema.texts:
                fields[column] = self._text(fields[column])
            for column in schema.json:
                fields[column] = self._json(fields[column])
            for column in schema.flags:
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
        try:
            return None if text is None else json.loads(text)
        except (ValueError, RecursionError):
            raise sqlite3.DatabaseError(f"text {number} is not JSON") from None


def _check_types(schema: Schema, fields: dict[str, Any]) -> None:
    """SQLite lets any column hold anything."""
    for column in schema.inline_texts:
        if not isinstance(fields[column], str | None):
            raise sqlite3.DatabaseError(f"{schema.name}.{column} is damaged")
    for column in schema.numbers:
        number = fields[column]
        if number is not None and not (isinstance(number, int) and abs(number) < _END_OF_TIME):
            raise sqlite3.DatabaseError(f"{schema.name}.{column} is damaged")


class StoreError(InputError):
    """The file cannot be used, so trying again would not help."""


class LockedError(InputError):
    """Another program is writing to the file. Nothing has been saved, and a later attempt may succeed."""


@contextmanager
def _claiming(path: Path) -> Iterator[None]:
    """Keeps other recorders away, by SQLite's lock on an empty file. The lock ends with the process."""
    lock_file = Path(f"{os.path.realpath(path)}-lock")
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(closing(connect(lock_file, may_create=True, patience=0)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            cause = "another ykui record is writing to it" if _is_busy(error) else f"cannot be written: {error}"
            raise StoreError(Problem(str(path), cause)) from None
        try:
            yield
        finally:
            with suppress(OSError):  # Windows does not delete an open file.
                lock_file.unlink()


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


class Store:
    """A recording that is open for writing, whether new or continued. All writing is done inside `saving`.

    Meanwhile the file has a write-ahead log, so that no reader can hold the recorder up.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text_id = lru_cache(_TEXTS_CACHED)(self._find_or_add_text)
        self._saved_lives: dict[Schema, dict[object, object]] = {}  # The values last saved, by primary key.
        with ExitStack() as stack:
            stack.enter_context(_claiming(path))
            try:
                self._database = stack.enter_context(closing(connect(path, may_create=True)))
                self.progress = self._prepare()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise StoreError(Problem(str(path), f"cannot be used for a recording: {error}")) from None
            self._resources = stack.pop_all()
        self._file = path.stat()
        self._rows = _RowReader(self._database)

    def _prepare(self) -> Progress | None:
        self._database.execute("BEGIN IMMEDIATE")
        if is_blank(self._database):
            create_tables(self._database)
        require_known_format(self._database, self.path)
        progress = _read_progress(self._database)
        self._database.execute("COMMIT")
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute(f"PRAGMA journal_size_limit = {_BYTES_OF_LOG_KEPT}")
        self._database.execute("PRAGMA wal_autocheckpoint = 1")  # So that the file itself is as new as readers allow.
        self._database.execute(f"PRAGMA busy_timeout = {_MILLISECONDS_TO_WAIT_FOR_A_WRITER}")
        return progress

    def close(self) -> None:
        with suppress(sqlite3.Error):  # A reader or a full disk may prevent it. The log then stays, and is still read.
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._resources.close()

    def count(self, schema: Schema, sql: str = "") -> int:
        return int(self._database.execute(f"SELECT count(*) FROM {schema.name} {sql}").fetchone()[0])

    def open_pods(self) -> Iterator[PodLife]:
        return self._rows.read(PODS, PodLife, "WHERE ended_at IS NULL")

    def open_apps(self) -> Iterator[AppLife]:
        return self._rows.read(APPS, AppLife, "WHERE ended_at IS NULL")

    def find_pod(self, key: str) -> PodLife | None:
        return self._find(PODS, PodLife, "WHERE key = ?", key)

    def find_app(self, app_id: str) -> AppLife | None:
        """The latest life of this id."""
        return self._find(APPS, AppLife, "WHERE id = ? ORDER BY submitted_at DESC LIMIT 1", app_id)

    def _find(self, schema: Schema, make: Callable[..., Row], sql: str, text: str) -> Row | None:
        found = list(self._rows.read(schema, make, sql, [self._find_text(text)]))
        return found[0] if found else None

    def latest_values(self) -> dict[str, dict[str, Any]]:
        """By topic and name, for each thing that is not gone. The many short-lived logs are left out."""
        latest: dict[str, dict[str, Any]] = {topic: {} for topic in Topic}
        but_logs = "WHERE topic IS NOT ? ORDER BY rowid"
        for change in self._rows.read(CHANGES, _Change, but_logs, [self._find_text(Topic.LOG)]):
            values = latest.setdefault(change.topic, {})
            values[change.name] = change.value
            if change.value is None:
                del values[change.name]
        return latest

    @contextmanager
    def saving(self, progress: Progress) -> Iterator[None]:
        """All that is written in the block is saved together with the new progress, or not at all."""
        self._require_the_same_file()
        try:
            self._begin()
            with self._database:
                if _read_progress(self._database) != self.progress:
                    raise StoreError(Problem(str(self.path), "another program has written polls to it"))
                yield
                self._database.execute("DELETE FROM progress")
                self._database.execute("INSERT INTO progress VALUES (?, ?, ?, ?, ?)", astuple(progress))
        except sqlite3.Error as error:
            cause = f"cannot be written: {error}. It holds all earlier polls, and the same command goes on with it"
            raise StoreError(Problem(str(self.path), cause)) from None
        self.progress = progress

    def _begin(self) -> None:
        try:
            self._database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if _is_busy(error):
                raise LockedError(Problem(str(self.path), "another program has locked it for writing")) from None
            raise

    def _require_the_same_file(self) -> None:
        """With a write-ahead log, SQLite would go on writing to a file that is gone."""
        with suppress(OSError):
            if os.path.samestat(self.path.stat(), self._file):
                return
        raise StoreError(Problem(str(self.path), "has been moved, deleted or replaced"))

    def add_event(self, event: Event) -> None:
        if event.message and event.subject and _SUBJECT_MARK not in event.message:
            event = evolve(event, message=event.message.replace(event.subject, _SUBJECT_MARK))
        self._write(EVENTS, event)

    def add_gap(self, gap: Gap) -> None:
        self._write(GAPS, gap)

    def lengthen_gap(self, gap: Gap) -> bool:
        """Merges this gap into one with the same cause that it touches. Returns whether there is one."""
        touched = f'SELECT max(rowid) FROM gaps WHERE {_LATEST_GAPS} AND cause = ?3 AND start <= ?2 AND "end" >= ?1'
        update = f'UPDATE gaps SET start = min(start, ?1), "end" = max("end", ?2) WHERE rowid = ({touched})'
        return self._database.execute(update, (gap.start, gap.end, gap.cause)).rowcount > 0

    def has_gap_over(self, start: int, end: int) -> bool:
        query = f'SELECT 1 FROM gaps WHERE {_LATEST_GAPS} AND start <= ? AND "end" >= ?'
        return self._database.execute(query, (start, end)).fetchone() is not None

    def add_change(self, topic: Topic, name: str, at: int, value: object) -> None:
        self._write(CHANGES, _Change(topic.value, name, at, value))

    def save_lives(self, schema: Schema, lives: Iterable[PodLife | AppLife]) -> None:
        """Writes those that have changed since the last call."""
        key_of = attrgetter(*schema.primary_key)
        values_of = attrgetter(*schema.columns)
        saved = self._saved_lives.get(schema, {})
        current = self._saved_lives[schema] = {}
        for life in lives:
            key = key_of(life)
            values = current[key] = values_of(life)
            if saved.get(key) != values:
                self._write(schema, life)

    def _write(self, schema: Schema, row: object) -> None:
        texts = [getattr(row, column) for column in schema.texts]
        texts += [_json_text(getattr(row, column)) for column in schema.json]
        values: list[object] = [None if text is None else self._text_id(text) for text in texts]
        values += [getattr(row, column) for column in schema.inline_texts + schema.numbers + schema.flags]
        marks = ", ".join(["?"] * len(values))
        self._database.execute(f"INSERT OR REPLACE INTO {schema.name} ({schema.column_list}) VALUES ({marks})", values)

    def _find_text(self, text: str) -> int | None:
        query = "SELECT id FROM texts WHERE checksum = ? AND text = ?"
        found = self._database.execute(query, (checksum(text), text)).fetchone()
        return int(found[0]) if found else None

    def _find_or_add_text(self, text: str) -> int | None:
        insert = "INSERT INTO texts VALUES (NULL, ?, ?)"
        return self._find_text(text) or self._database.execute(insert, (checksum(text), text)).lastrowid


def _json_text(value: object) -> str | None:
    return None if value is None else json.dumps(value, separators=(",", ":"), sort_keys=True)
