"""Which rows of a table pass the filter, and in which order they are shown.

`TableRequest` asks a `RowOrder` for this, in the worker thread.
The first `table.settled` records never change, so they are read only once. The others are read for each new order.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from ykui.panes.table.model import Query, Record, Table

_RECORDS_IN_A_BATCH = 2000


class RowOrder:
    """The order of one table's rows. It is kept from frame to frame, so that scrolling does not sort them again.

    A table can have a million settled records. They are read in batches, so that keys can be answered in between.
    """

    def __init__(self) -> None:
        self._read_for: Hashable = None  # The filter and the sort column for which the records were read.
        self._read = 0  # How many of the settled records have been read.
        self._sort_keys: dict[int, Any] = {}  # For each settled record that passes the filter, by its index.
        self._matches: list[int] = []  # The same indexes, in the order in which they were last shown.
        self._order: Sequence[int] = ()
        self._ordered_for: Hashable = None  # All that `_order` depends on.

    def indexes(self, table: Table[Record], query: Query, version: Hashable) -> Sequence[int]:
        """The indexes of the records to show, in order. Those that are `unread` are missing.

        `version` must change whenever the records do.
        """
        if _shows_all_as_they_are(table, query):
            return range(table.records.count)
        self.read_batch(table, query)
        wanted = version, self._read_for, self._read, query.descending
        if wanted != self._ordered_for:
            self._order = self._ordered(table, query)
            self._ordered_for = wanted
        return self._order

    def unread(self, table: Table[Record], query: Query) -> int:
        """How many settled records are still to be filtered and sorted."""
        if _shows_all_as_they_are(table, query):
            return 0
        return max(0, table.settled - self._read)

    def read_batch(self, table: Table[Record], query: Query) -> None:
        """Read some more settled records. If the filter or the sort column has changed, begin again."""
        if self._read_for != (query.filter, query.sort_column):
            self._read_for = (query.filter, query.sort_column)
            self._read, self._sort_keys, self._matches = 0, {}, []
        batch = range(self._read, min(self._read + _RECORDS_IN_A_BATCH, table.settled))
        keys = _sort_keys_of_matches(table, query, batch)
        self._sort_keys |= keys
        self._matches += keys
        self._read += len(batch)

    def _ordered(self, table: Table[Record], query: Query) -> list[int]:
        """Sorting is quick when most rows are in order already. Rows with equal keys keep the order of the table."""
        descending = query.descending and _is_sorted(table, query)
        self._matches.sort(key=self._sort_keys.__getitem__, reverse=descending)
        # After the user has gone back in the run, the table is shorter, and some matches are no longer in it.
        indexes = [index for index in self._matches if index < table.settled]
        changing = _sort_keys_of_matches(table, query, range(table.settled, table.records.count))
        if changing:
            indexes += changing
            indexes.sort(key=(self._sort_keys | changing).__getitem__, reverse=descending)
        return indexes


def _is_sorted(table: Table[Record], query: Query) -> bool:
    return query.sort_column is not None and query.sort_column < len(table.columns)


def _shows_all_as_they_are(table: Table[Record], query: Query) -> bool:
    return not query.filter and not _is_sorted(table, query)


def _sort_keys_of_matches(table: Table[Record], query: Query, indexes: range) -> dict[int, Any]:
    """The sort key of each of these records that passes the filter. With no column to sort by, it is the index."""
    words = query.filter.lower().split()
    is_sorted = _is_sorted(table, query)
    keys = {}
    for index in indexes:
        record = table.records.at(index)
        if words and not _passes(table.searched_text(record).lower(), words):
            continue
        keys[index] = index
        if is_sorted:
            keys[index] = table.columns[query.sort_column or 0].sort_key(record)
    return keys


def _passes(text: str, words: list[str]) -> bool:
    """Whether the text has each plain word, and none of the words that begin with '!'."""
    for word in words:
        if word.startswith("!") and len(word) > 1:
            if word[1:] in text:
                return False
        elif word not in text:
            return False
    return True
