"""Aligning two traces, so that one extra decision does not make all later ones look different.

Equal decisions are matched first. Between those, decisions are paired if they do the same to the same pod or app.
Both steps take the longest increasing run of matches, as patience diff does, in n log n time.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeVar

from attrs import fields

from yksched.decisions import Decision

T = TypeVar("T")
Key = Callable[[T], Hashable]

_COMPARED = [field.name for field in fields(Decision) if field.eq]
_content = attrgetter(*_COMPARED)
_content_and_work = attrgetter(*_COMPARED, "apps_tried", "nodes_tried")


class Kind(Enum):
    SAME = auto()
    CHANGED = auto()  # Both sides do this, but at another time, on another node, or the like.
    MISSING = auto()  # Only the expected side has it.
    EXTRA = auto()


class Stretch(NamedTuple):
    """Consecutive lines of one kind, by their indexes. The ranges are equally long, or one is empty."""

    kind: Kind
    expected: range
    actual: range

    @property
    def size(self) -> int:
        return max(len(self.expected), len(self.actual))


class _Part(NamedTuple):
    is_matched: bool
    left: range
    right: range


def align(expected: Sequence[Decision], actual: Sequence[Decision], *, strict: bool = False) -> list[Stretch]:
    """Stretches that cover both traces in order. With `strict`, other tried counts make a decision CHANGED."""
    return align_by(expected, actual, _content_and_work if strict else _content, _topic)


def align_by(expected: Sequence[T], actual: Sequence[T], content: Key[T], topic: Key[T]) -> list[Stretch]:
    """Lines with the same `content` are SAME, and other lines with the same `topic` are CHANGED."""

    def split(left: range, right: range, key: Key[T]) -> Iterator[_Part]:
        left_keys = {index: key(expected[index]) for index in left}
        right_keys = {index: key(actual[index]) for index in right}
        return _parts(_matches(left_keys, right_keys), left, right)

    stretches = []
    for outer in split(range(len(expected)), range(len(actual)), content):
        if outer.is_matched:
            stretches.append(Stretch(Kind.SAME, outer.left, outer.right))
            continue
        for is_matched, left, right in split(outer.left, outer.right, topic):
            if is_matched:
                stretches += _paired(left, right, lambda one, other: content(expected[one]) == content(actual[other]))
            else:
                stretches += [Stretch(Kind.MISSING, left, right[:0]), Stretch(Kind.EXTRA, left[:0], right)]
    return [stretch for stretch in stretches if stretch.size]


def count_lines(stretches: Sequence[Stretch]) -> Counter[Kind]:
    counts: Counter[Kind] = Counter()
    for stretch in stretches:
        counts[stretch.kind] += stretch.size
    return counts


def _topic(decision: Decision) -> Hashable:
    return decision.op, decision.subject or decision.node, decision.state


def _paired(left: range, right: range, is_same: Callable[[int, int], bool]) -> Iterator[Stretch]:
    """Lines with the same topic can still be equal, if the first step matched them with another copy."""
    for same, row in groupby(map(is_same, left, right)):
        size = len(list(row))
        yield Stretch(Kind.SAME if same else Kind.CHANGED, left[:size], right[:size])
        left, right = left[size:], right[size:]


def _matches(left: dict[int, Hashable], right: dict[int, Hashable]) -> list[tuple[int, int]]:
    """The most pairs of indexes with equal keys that go forward on both sides. A key's nth use meets its nth use."""
    unused: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in reversed(right.items()):
        unused[key].append(index)
    pairs = [(index, unused[key].pop()) for index, key in left.items() if unused.get(key)]

    lowest_ends: list[int] = []  # For each length, the lowest right index at which a run of that length ends.
    lengths = []  # For each pair, how many pairs come before it in the longest run that ends with it.
    for _, index in pairs:
        length = bisect_left(lowest_ends, index)
        lowest_ends[length : length + 1] = [index]
        lengths.append(length)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(lowest_ends) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]


def _parts(matches: list[tuple[int, int]], left: range, right: range) -> Iterator[_Part]:
    """Cut two ranges into rows of matches, and what lies between those."""
    left_end, right_end = left.start, right.start
    # Within a row, both indexes go up in step with the number of the match.
    rows = groupby(enumerate(matches), lambda each: (each[1][0] - each[0], each[1][1] - each[0]))
    for _, numbered in rows:
        row = [match for _, match in numbered]
        left_start, right_start = row[0]
        yield _Part(False, range(left_end, left_start), range(right_end, right_start))
        left_end, right_end = left_start + len(row), right_start + len(row)
        yield _Part(True, range(left_start, left_end), range(right_start, right_end))
    yield _Part(False, range(left_end, left.stop), range(right_end, right.stop))
