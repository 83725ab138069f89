"""What the user chooses for an import, apart from its files."""

from attrs import frozen

from yksched.rules import Rules
from ykui.importers.nodes.flag import NodesOption


@frozen
class Options:
    """Each field is an option of `ykui import`. Times are milliseconds, and None means that it was not given."""

    nodes: tuple[NodesOption, ...] = ()
    duration: int | None = None
    until: int | None = None
    copies: int = 1
    every: int = 0
    admission_controller: bool | None = None
    rules: Rules | None = None
