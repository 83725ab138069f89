"""Each reader gets its sample with a few words changed. It must give a result, or an error that says where and why."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.readers import READERS
from yksched import InputError

ODD_NUMBERS = [b"0", b"-1", b"1e99", b"9" * 30, b"0.5", b"nan", "٣".encode()]
ODD_SHAPES = [b"", b"null", b"true", b"[]", b"{}", b"[[1]]", b'{"a": [1]}', b"*x", b"\n", b"\xff"]
ODD_NAMES = [b'""', b'"root"', b'"a/b"', b'"a b"', b'"\\u001b"', b'"\\ud800"', b'"*"', b'"root.a.b"']
WORD = re.compile(rb'"[^"\n]*"|[\w./-]+')
# Hypothesis prefers small numbers. Multiplying by a prime spreads them over the whole sample.
SPREAD = 7919

positions = st.integers(0, 10**6)
# A replacement is an odd word, or the position of another word of the sample.
replacements = st.sampled_from(ODD_NUMBERS + ODD_SHAPES + ODD_NAMES) | positions
changes = st.lists(st.tuples(positions, replacements), min_size=1, max_size=3)
# One input in six is also cut short.
shares_kept = st.sampled_from([1, 1, 1, 1, 1, 0.7])


def with_word_replaced(data, position, replacement):
    words = list(WORD.finditer(data))
    word = words[position * SPREAD % len(words)]
    if isinstance(replacement, int):
        replacement = words[replacement % len(words)][0]
    return data[: word.start()] + replacement + data[word.end() :]


@pytest.mark.parametrize("name", READERS)
def test_the_sample_is_sound(name):
    read, sample = READERS[name]
    verdict = read(sample)  # Only `check` gives a verdict. The other readers raise InputError.
    assert verdict is None or verdict.status == "valid"


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=settings().max_examples * 4)
@given(changes=changes, share_kept=shares_kept)
def test_a_reader_gives_a_result_or_a_located_error(name, changes, share_kept):
    read, data = READERS[name]
    for position, replacement in changes:
        data = with_word_replaced(data, position, replacement)
    try:
        read(data[: int(len(data) * share_kept)])
    except InputError as error:
        assert error.problems
        assert all(problem.file and problem.cause for problem in error.problems)
