"""The layout of a .ykr file, which is an SQLite database.

To keep it small, a text that comes again and again is stored once, in `texts`, and the other tables hold its id.
"""

import sqlite3
import zlib
from pathlib import Path

from attrs import frozen

from yksched.errors import InputError, Problem

_SUFFIX = ".ykr"
_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"YKUI")
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_SECONDS_TO_WAIT_FOR_A_LOCK = 10


@frozen
class Schema:
    """The columns of one table, by how they are stored. They are named as the fields of the class of its rows."""

    name: str
    primary_key: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()  # Ids in `texts`.
    json: tuple[str, ...] = ()  # Ids of texts that hold JSON.
    inline_texts: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.texts + self.json + self.inline_texts + self.numbers + self.flags

    @property
    def column_list(self) -> str:
        return ", ".join(f'"{column}"' for column in self.columns)


PODS = Schema(
    "pods",
    primary_key=("key",),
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
    inline_texts=("name",),
    numbers=("priority", "created_at", "asked_at", "started_at", "told_to_leave_at", "ended_at"),
    flags=("placeholder", "originator", "start_is_exact"),
)
APPS = Schema(
    "apps",
    primary_key=("id", "submitted_at"),
    texts=("id", "queue", "user"),
    json=("groups",),
    numbers=("submitted_at", "ended_at"),
    flags=("end_is_exact", "rejected"),
)
EVENTS = Schema(
    "events", texts=("subject", "reference", "message"), json=("resources",), numbers=("at", "kind", "change", "detail")
)
GAPS = Schema("gaps", inline_texts=("cause",), numbers=("start", "end", "lost"))
CHANGES = Schema("changes", texts=("topic", "name"), json=("value",), numbers=("at",))


def is_recording(path: Path) -> bool:
    """By its name, or else by its first bytes. A pipe is never read here."""
    if path.suffix.lower() == _SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
    except OSError:
        return False


def connect(path: Path, *, may_create: bool, patience: float = _SECONDS_TO_WAIT_FOR_A_LOCK) -> sqlite3.Connection:
    """Even a reader opens the file for writing: SQLite needs that to tidy up after a killed recorder."""
    address = f"{path.absolute().as_uri()}?mode={'rwc' if may_create else 'rw'}"
    return sqlite3.connect(address, uri=True, timeout=patience, isolation_level=None)


def is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def create_tables(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {_VERSION}")
    database.execute("CREATE TABLE texts (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, text TEXT NOT NULL)")
    database.execute("CREATE INDEX texts_by_checksum ON texts (checksum)")
    database.execute("CREATE TABLE progress (began_at, ended_at, instance, next_event, polls)")
    for schema in (PODS, APPS):
        columns = f"{schema.column_list}, PRIMARY KEY ({', '.join(schema.primary_key)})"
        database.execute(f"CREATE TABLE {schema.name} ({columns}) WITHOUT ROWID")
    for schema in (EVENTS, GAPS, CHANGES):
        database.execute(f"CREATE TABLE {schema.name} ({schema.column_list})")


def require_known_format(database: sqlite3.Connection, path: Path) -> None:
    (application_id,) = database.execute("PRAGMA application_id").fetchone()
    if application_id != _APPLICATION_ID:
        raise InputError(Problem(str(path), "is a database, but not a recording that ykui record made"))
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != _VERSION:
        cause = f"is a recording of version {version}, and this ykui reads version {_VERSION}. Try a newer ykui"
        raise InputError(Problem(str(path), cause))


def checksum(text: str) -> int:
    """Finds a stored text, with a far smaller index than the texts themselves would need, and shows damage."""
    return zlib.crc32(text.encode()) - 2**31  # Signed, it fits into 4 bytes in SQLite.
