"""What the user chooses for an import, apart from its files.

`command.py` fills it in, and the importers read it as `draft.options`.
"""

from typing import TYPE_CHECKING

from attrs import frozen

from yksched.rules import Rules
from ykui.importers.nodes.flag import NodesOption

if TYPE_CHECKING:
    from ykui.importers.table.mapping import ColumnMap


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
    maps: tuple["ColumnMap", ...] = ()
    history: bool = False
    replays: bool = True
    # These two are as the user typed them, since only a history can tell what 02:30 means.
    since: str | None = None
    to: str | None = None
