from . import terraform
from .entries import USES_DEFAULT, begins_like_a_config
from .merging import find_install

__all__ = ["USES_DEFAULT", "begins_like_a_config", "find_install", "terraform"]
