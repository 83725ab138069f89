import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.readers import READERS
from yksched import InputError

ODDITIES = [
    *(
        b"",
        b"0",
        b"-1",
        b"1e99",
        b"9" * 30,
        b"0.5",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b"[[1]]",
        b'{"a": [1]}',
        b'""',
        b"nan",
    ),
    *(
        b'"root"',
        b'"a/b"',
        b'"a b"',
        b'"\\u001b"',
        b'"\\ud800"',
        b"\xff",
        b"*x",
        b'"*"',
        b'"root.a.b"',
        "٣".encode(),
        b"\n",
    ),
]
TOKEN = re.compile(rb'"[^"\n]*"|[\w./-]+')
edits = st.lists(
    st.tuples(st.integers(0, 10**6), st.sampled_from(ODDITIES) | st.integers(0, 10**6)), min_size=1, max_size=3
)


def mutated(data, changes):
    """Each change puts an oddity, or another of the sample's words, in the place of a word."""
    for place, new in changes:
        tokens = list(TOKEN.finditer(data))
        token = tokens[place * 7919 % len(tokens)]
        data = (
            data[: token.start()]
            + (new if isinstance(new, bytes) else tokens[new % len(tokens)][0])
            + data[token.end() :]
        )
    return data


@pytest.mark.parametrize("name", READERS)
def test_the_sample_is_sound(name):
    read, sample = READERS[name]
    assert getattr(read(sample), "status", "valid") == "valid"


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=settings().max_examples * 4)
@given(changes=edits, keep=st.sampled_from([1, 1, 1, 1, 1, 0.7]))
def test_a_reader_gives_a_result_or_a_located_error(name, changes, keep):
    read, sample = READERS[name]
    data = mutated(sample, changes)
    try:
        read(data[: int(len(data) * keep)])
    except InputError as error:
        assert error.problems and all(problem.file and problem.cause for problem in error.problems)
