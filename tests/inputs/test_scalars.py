"""Numbers in a queue config are read as Go reads them."""

import pytest

from yksched.config.syntax import number


@pytest.mark.parametrize("text", ["0x10", "0X10", "0o20", "0O20", "020", "0b10000", "0B10000", "1_6"])
def test_each_way_to_write_sixteen(text):
    assert number(text) == 16
