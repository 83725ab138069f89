"""Reads a .ykr file into a `Recording`. The recorder may still be writing to the file.

The file is an SQLite database. A `Topic` is a kind of thing whose changes are recorded, such as a queue or a node.
"""

import sqlite3
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import Any

from yksched.errors import InputError, Problem
from ykui.recording import format
from ykui.recording.events import APP_STATES, ENDINGS, PREEMPTED, Detail, Event
from ykui.recording.format import ChangeRow
from ykui.recording.model import RecordedApp, RecordedGap, RecordedPod, Recording, Timeline, Topic
from ykui.recording.rows import RowReader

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
        with closing(format.connect(path, may_create=False)) as database:
            database.execute("BEGIN")  # One transaction, so that all tables are read as of the same poll.
            return _read(database, path, events)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(Problem(str(path), f"cannot be read as a recording: {error}")) from None


def _read(database: sqlite3.Connection, path: Path, events: Events) -> Recording:
    has_no_poll = InputError(Problem(str(path), "is empty: the recorder saved no poll in it"))
    if format.is_blank(database):
        raise has_no_poll
    format.require_known_format(database, path)
    progress = database.execute("SELECT began_at, ended_at FROM progress").fetchone()
    if progress is None:
        raise has_no_poll
    began_at, ended_at = progress
    rows = RowReader(database)
    return Recording(
        file=str(path),
        began_at=began_at,
        ended_at=ended_at,
        apps=list(rows.read(format.APPS, RecordedApp, "ORDER BY submitted_at, id")),
        pods=list(rows.read(format.PODS, RecordedPod, "ORDER BY key")),
        gaps=list(rows.read(format.GAPS, RecordedGap, "ORDER BY rowid")),
        timelines=_timelines(rows),
        events=list(rows.read(format.EVENTS, _event, f"WHERE {events.value} ORDER BY rowid")),
    )


def _event(message: str, **fields: Any) -> Event:
    """Make an event of a row. The stored message has a mark in place of the subject's name, which is put back here."""
    return Event(message=message.replace(format.SUBJECT_MARK, fields["subject"]), **fields)


def _timelines(rows: RowReader) -> dict[Topic, dict[str, Timeline]]:
    """Group the rows of the table `changes` by topic and name. Each group gives one thing's values over time."""
    by_topic: dict[str, dict[str, Timeline]] = {}
    for change in rows.read(format.CHANGES, ChangeRow, "ORDER BY at, rowid"):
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
