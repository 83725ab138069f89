"""Writing to a .ykr file. Each poll is one transaction, so a killed process or a full disk loses only that poll."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from attrs import astuple, frozen

from yksched.errors import InputError, Problem
from ykui.observed.events import APP_STATES, ENDINGS, PREEMPTED, Detail, Event
from ykui.observed.model import RecordedApp, RecordedGap, RecordedPod, Recording, Timeline, Topic

# WAS recording.format
# The .ykr file, which is an SQLite database. docs/record.md describes its tables for users.
#
# To keep it small, a text that comes again and again is stored once, in `texts`, and other tables hold its id.

SUFFIX = ".ykr"
VERSION = 1
_APPLICATION_ID = int.from_bytes(b"YKUI")  # SQLite keeps this in the file's header. It marks the file as ours.
_SIGNATURE = b"SQLite format 3\0"  # The first bytes of every SQLite file.
_SECONDS_TO_WAIT_FOR_A_LOCK = 120
# In the message of an event, this stands for the event's subject. Many messages are then the same.
SUBJECT_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


@frozen
class Table:
    """A table whose columns are the fields of a class, such as `RecordedPod` in `model.py`.

    Each tuple names the columns that are stored in one way. `primary_key` is SQL, and is empty if the table has none.
    """

    name: str
    primary_key: str
    numbers: tuple[str, ...]
    words: tuple[str, ...] = ()  # Texts that are stored in the row itself.
    flags: tuple[str, ...] = ()  # True or False.
    texts: tuple[str, ...] = ()  # The row holds the id of a text in the table `texts`.
    json: tuple[str, ...] = ()  # Like `texts`, but the text is a value written as JSON.

    @property
    def columns(self) -> tuple[str, ...]:
        return self.texts + self.json + self.words + self.numbers + self.flags

    @property
    def column_list(self) -> str:
        return ", ".join(f'"{column}"' for column in self.columns)


PODS = Table(
    "pods",
    primary_key="key",
    texts=(
        "key",
        "app",
        "namespace",
        "task_group",
        "required_node",
        "owner",
        "node",
        "replaces",
        "preempted_by",
        "why",
    ),
    json=("request", "spec"),
    words=("name",),
    numbers=("priority", "created_at", "asked_at", "started_at", "told_to_leave_at", "ended_at"),
    flags=("placeholder", "originator", "start_is_exact"),
)
APPS = Table(
    "apps",
    primary_key="id, submitted_at",
    texts=("id", "queue", "user"),
    json=("groups",),
    numbers=("submitted_at", "ended_at"),
    flags=("end_is_exact", "rejected"),
)
EVENTS = Table(
    "events",
    primary_key="",
    texts=("subject", "reference", "message"),
    json=("resources",),
    numbers=("at", "kind", "change", "detail"),
)
GAPS = Table("gaps", primary_key="", words=("cause",), numbers=("start", "end", "lost"))
CHANGES = Table("changes", primary_key="", texts=("topic", "name"), json=("value",), numbers=("at",))


@frozen
class ChangeRow:
    """A row of CHANGES. From the time `at`, the thing of this topic and name has this value.

    A topic is a kind of thing, such as nodes. `Topic` in `model.py` lists them. The value None says that it is gone.
    """

    topic: str
    name: str
    at: int
    value: object


def create_tables(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.execute("CREATE TABLE texts (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, text TEXT NOT NULL)")
    database.execute("CREATE INDEX texts_by_checksum ON texts (checksum)")
    # Its one row says how far the recording has come. `instance` is the id that the scheduler got at its start.
    database.execute("CREATE TABLE progress (began_at, ended_at, instance, next_event, polls)")
    for table in (PODS, APPS):
        columns = f"{table.column_list}, PRIMARY KEY ({table.primary_key})"
        database.execute(f"CREATE TABLE {table.name} ({columns}) WITHOUT ROWID")
    for table in (EVENTS, GAPS, CHANGES):
        database.execute(f"CREATE TABLE {table.name} ({table.column_list})")


def checksum(text: str) -> int:
    """The number by which a stored text is looked up. It also shows whether the text is damaged.

    An index of these numbers is far smaller than an index of the texts themselves.
    """
    return zlib.crc32(text.encode()) - 2**31  # As a signed number, it fits into 4 bytes in SQLite.


def is_recording(path: Path) -> bool:
    """Whether the file is a recording, by its name or else by its first bytes. A pipe is never read here."""
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False


def connect(path: Path, *, may_create: bool) -> sqlite3.Connection:
    """Open the file's database. Raises sqlite3.Error.

    Even a reader opens it for writing. SQLite needs that to undo a half-written poll of a recorder that was killed.
    """
    mode = "rw"
    if may_create:
        mode = "rwc"
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, timeout=_SECONDS_TO_WAIT_FOR_A_LOCK, isolation_level=None)


def is_blank(database: sqlite3.Connection) -> bool:
    """Whether the database has no tables yet."""
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def require_known_format(database: sqlite3.Connection, path: Path) -> None:
    """Raise InputError unless the database is a recording of the version that this ykui reads."""
    (application_id,) = database.execute("PRAGMA application_id").fetchone()
    if application_id != _APPLICATION_ID:
        raise InputError(Problem(str(path), "is a database, but not a recording that ykui record made"))
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        cause = f"is a recording of version {version}, and this ykui reads version {VERSION}. Try a newer ykui"
        raise InputError(Problem(str(path), cause))


# WAS recording.rows
# Reads the rows of a table in a .ykr file as objects, for the reader of recordings and for the recorder.
#
# A row holds most texts only as ids in the table `texts`, so they are looked up here.
# In a `Table`, the columns in `texts` and `json` hold such ids, and those in `words` hold the text itself.
# A damaged value raises sqlite3.DatabaseError.

Row = TypeVar("Row")
_TEXTS_CACHED = 20_000
# A larger number counts as damage. As milliseconds it is after the year 6000, and Python still has dates for it.
_END_OF_TIME = 2**47


class RowReader:
    """Reads rows from one database. Rows that hold the same JSON share one value, so a caller must not change it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._text = lru_cache(_TEXTS_CACHED)(self._look_up_text)
        self._json = lru_cache(_TEXTS_CACHED)(self._look_up_json)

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


# WAS recording.reader
# Reads a .ykr file into a `Recording`. The recorder may still be writing to the file.
#
# The file is an SQLite database. A `Topic` is a kind of thing whose changes are recorded, such as a queue or a node.

_DETAILS_OF_DECISIONS = (
    Detail.APP_NEW,
    Detail.APP_REJECT,
    Detail.APP_ALLOC,
    Detail.QUEUE_APP,
    Detail.NODE_RESERVATION,
    *APP_STATES,
    *ENDINGS,
)
# For each topic whose values are mappings, the keys that they must have.
_KEYS: dict[str, set[str]] = {
    Topic.QUEUE: {"guarantee", "maximum", "max_apps", "managed", "draining", "templated"},
    Topic.NODE: {"capacity", "occupied", "cordoned"},
    Topic.NODE_DETAILS: {"labels", "taints"},
    Topic.PRIORITY_CLASS: {"value"},
    Topic.LOG: {"messages", "latest"},
}


class Events(Enum):
    """Which events to read. They are most of a recording, and the lives of apps and pods do not need them.

    Each value is an SQL condition on the table of events.
    """

    ALL = "TRUE"
    NONE = "FALSE"
    # The events that report a decision. The events about a node's pods are not needed: each pod's row has its node.
    DECISIONS = (
        f"detail IN ({', '.join(str(int(detail)) for detail in _DETAILS_OF_DECISIONS)}) "
        f"OR message IN (SELECT id FROM texts WHERE text LIKE '{PREEMPTED}%')"
    )


def read_recording(path: Path, events: Events = Events.ALL) -> Recording:
    """Read the recording, with the chosen events. Raises InputError if the file is missing, empty or damaged."""
    if not path.is_file():
        raise InputError(Problem(str(path), "cannot be read: there is no such file"))
    try:
        with closing(connect(path, may_create=False)) as database:
            database.execute("BEGIN")  # One transaction, so that all tables are read as of the same poll.
            return _read(database, path, events)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(Problem(str(path), f"cannot be read as a recording: {error}")) from None


def _read(database: sqlite3.Connection, path: Path, events: Events) -> Recording:
    has_no_poll = InputError(Problem(str(path), "is empty: the recorder saved no poll in it"))
    if is_blank(database):
        raise has_no_poll
    require_known_format(database, path)
    progress = database.execute("SELECT began_at, ended_at FROM progress").fetchone()
    if progress is None:
        raise has_no_poll
    began_at, ended_at = progress
    rows = RowReader(database)
    return Recording(
        file=str(path),
        began_at=began_at,
        ended_at=ended_at,
        apps=list(rows.read(APPS, RecordedApp, "ORDER BY submitted_at, id")),
        pods=list(rows.read(PODS, RecordedPod, "ORDER BY key")),
        gaps=list(rows.read(GAPS, RecordedGap, "ORDER BY rowid")),
        timelines=_timelines(rows),
        events=list(rows.read(EVENTS, _event, f"WHERE {events.value} ORDER BY rowid")),
    )


def _event(message: str, **fields: Any) -> Event:
    """Make an event of a row. The stored message has a mark in place of the subject's name, which is put back here."""
    return Event(message=message.replace(SUBJECT_MARK, fields["subject"]), **fields)


def _timelines(rows: RowReader) -> dict[Topic, dict[str, Timeline]]:
    """Group the rows of the table `changes` by topic and name. Each group gives one thing's values over time."""
    by_topic: dict[str, dict[str, Timeline]] = {}
    for change in rows.read(CHANGES, ChangeRow, "ORDER BY at, rowid"):
        _check_form(change)
        timeline = by_topic.setdefault(change.topic, {}).setdefault(change.name, Timeline())
        timeline.times.append(change.at)
        timeline.values.append(change.value)
    return {topic: by_topic.get(topic, {}) for topic in Topic}


def _check_form(change: ChangeRow) -> None:
    if change.topic not in _KEYS or change.value is None:
        return
    if not isinstance(change.value, dict) or not _KEYS[change.topic] <= change.value.keys():
        raise sqlite3.DatabaseError(f"a change of {change.name} is damaged")


# WAS record.store
# Writing to a .ykr file. Each poll is one transaction, so a killed process or a full disk loses only that poll.
#
# The file is an SQLite database, whose tables `ykui.recording.format` defines. The recorder writes inside `saving`.
# A text that comes again and again is stored once, in the table `texts`, and other rows hold its id.
# A `Table` lists its columns by how they are stored. Its `texts` and `json` hold such ids, and the others hold values.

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
            self._database = connect(path, may_create=True)
            self._database.execute("BEGIN IMMEDIATE")
            if is_blank(self._database):
                create_tables(self._database)
            require_known_format(self._database, path)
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
        found = self._database.execute(query, (checksum(text), text)).fetchone()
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
        return self._database.execute("INSERT INTO texts VALUES (NULL, ?, ?)", (checksum(text), text)).lastrowid

    def _stored_progress(self) -> Progress | None:
        row = self._database.execute("SELECT began_at, ended_at, instance, next_event, polls FROM progress").fetchone()
        if row is None:
            return None
        return Progress(*row)
