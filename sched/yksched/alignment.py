"""Aligning two traces, so that one extra decision does not make all later ones look different.

Equal decisions are matched first. Between those, decisions are paired if they do the same to the same pod or app.
Both steps take the longest increasing run of matches, as patience diff does, in n log n time.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

from yksched.decisions import COMPARED_FIELDS, Decision

T = TypeVar("T")
Key = Callable[[T], Hashable]
Steps = Generator[None, None, T]  # Work that yields often, so that it can be put down, and returns a result.
_Pair = tuple[int, int]  # An index on the left, and one on the right.

_LINES_IN_A_STEP = 1000
_content = attrgetter(*COMPARED_FIELDS)
_content_and_work = attrgetter(*COMPARED_FIELDS, "apps_tried", "nodes_tried")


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
    return [stretch for stretch in _stretches(expected, actual, content, topic) if stretch]


def align_in_steps(expected: Sequence[Decision], actual: Sequence[Decision]) -> Iterator[Stretch | None]:
    """The stretches of `align`. Between them it often yields None, so that the caller can put the work down."""
    return _stretches(expected, actual, _content, _topic)


def count_lines(stretches: Sequence[Stretch]) -> Counter[Kind]:
    counts: Counter[Kind] = Counter()
    for stretch in stretches:
        counts[stretch.kind] += stretch.size
    return counts


def _topic(decision: Decision) -> Hashable:
    return decision.op, decision.subject or decision.node, decision.state


def _stretches(expected: Sequence[T], actual: Sequence[T], content: Key[T], topic: Key[T]) -> Iterator[Stretch | None]:
    def parts(left: range, right: range, key: Key[T]) -> Steps[list[_Part]]:
        pairs = yield from _equal_keys(left, right, lambda at: key(expected[at]), lambda at: key(actual[at]))
        matches = yield from _longest_run(pairs)
        return (yield from _cut(matches, left, right))

    def is_same(one: int, other: int) -> bool:
        return content(expected[one]) == content(actual[other])

    for outer in (yield from parts(range(len(expected)), range(len(actual)), content)):
        if outer.is_matched:
            yield Stretch(Kind.SAME, outer.left, outer.right)
            continue
        for is_matched, left, right in (yield from parts(outer.left, outer.right, topic)):
            if is_matched:
                yield from _paired(left, right, is_same)
                continue
            if left:
                yield Stretch(Kind.MISSING, left, right[:0])
            if right:
                yield Stretch(Kind.EXTRA, left[:0], right)


def _paired(left: range, right: range, is_same: Callable[[int, int], bool]) -> Iterator[Stretch | None]:
    """Lines with the same topic can still be equal, if the first step matched them with another copy."""
    verdicts: list[bool] = []
    for batch in _batches(map(is_same, left, right)):
        verdicts += batch
        yield None
    for same, row in groupby(verdicts):
        size = len(list(row))
        yield Stretch(Kind.SAME if same else Kind.CHANGED, left[:size], right[:size])
        left, right = left[size:], right[size:]


def _equal_keys(left: range, right: range, left_key: Key[int], right_key: Key[int]) -> Steps[list[_Pair]]:
    """A key's nth use on the left meets its nth use on the right."""
    unused: dict[Hashable, list[int]] = defaultdict(list)
    for batch in _batches(reversed(right)):
        for index in batch:
            unused[right_key(index)].append(index)
        yield
    pairs = []
    for batch in _batches(left):
        pairs += [(index, others.pop()) for index in batch if (others := unused.get(left_key(index)))]
        yield
    return pairs


def _longest_run(pairs: list[_Pair]) -> Steps[list[_Pair]]:
    """The most pairs that go forward on both sides."""
    lowest_ends: list[int] = []  # For each length, the lowest right index at which a run of that length ends.
    lengths = []  # For each pair, how many pairs come before it in the longest run that ends with it.
    for batch in _batches(pairs):
        for _, index in batch:
            length = bisect_left(lowest_ends, index)
            lowest_ends[length : length + 1] = [index]
            lengths.append(length)
        yield
    chosen: list[_Pair] = []
    for batch in _batches(reversed(pairs)):
        for pair in batch:
            if lengths.pop() == len(lowest_ends) - len(chosen) - 1:
                chosen.append(pair)
        yield
    return chosen[::-1]


def _cut(matches: list[_Pair], left: range, right: range) -> Steps[list[_Part]]:
    """Cut two ranges into rows of matches, and what lies between those."""
    parts = []
    left_end, right_end = left.start, right.start
    # Within a row, both indexes go up in step with the number of the match.
    rows = groupby(enumerate(matches), lambda each: (each[1][0] - each[0], each[1][1] - each[0]))
    for (left_lead, right_lead), row in rows:
        numbers: list[int] = []
        for batch in _batches(row):
            numbers += [number for number, _ in batch]
            yield
        left_start, right_start = numbers[0] + left_lead, numbers[0] + right_lead
        parts.append(_Part(False, range(left_end, left_start), range(right_end, right_start)))
        left_end, right_end = left_start + len(numbers), right_start + len(numbers)
        parts.append(_Part(True, range(left_start, left_end), range(right_start, right_end)))
    return [*parts, _Part(False, range(left_end, left.stop), range(right_end, right.stop))]


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _LINES_IN_A_STEP)):
        yield batch
