import pytest

from yksched.compiling import BUILD


def skip_if_compiled():
    if BUILD == "compiled":
        pytest.skip("a patch does not reach compiled code")
