"""What the rest of ykui needs because the core may be compiled. This module itself never is."""

from yksched import resources

BUILD = "pure Python" if str(resources.__file__).endswith(".py") else "compiled"


def give_way() -> None:
    """Compiled code keeps the GIL and ignores Ctrl-C until it calls a function that is interpreted, as this one is."""
