"""The .ykr file, which is an SQLite database. docs/record.md describes its tables for users.

To keep it small, a text that comes again and again is stored once, in `texts`, and other tables hold its id.
"""

import sqlite3
import zlib
from pathlib import Path

from attrs import frozen

from yksched.errors import InputError, Problem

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
