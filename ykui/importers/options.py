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
    duration: int | None = None  # How long pods run.
    until: int | None = None  # When the scenario's run ends.
    copies: int = 1  # How many times each app is submitted.
    every: int = 0  # The time from one copy to the next.
    admission_controller: bool | None = None  # Whether YuniKorn also gets the pods that do not name it as scheduler.
    rules: Rules | None = None  # The release that --yunikorn names.
    maps: tuple["ColumnMap", ...] = ()  # Each --map says what the columns of a table mean.
    history: bool = False  # Whether the pods that kubectl listed are read as a history.
    replays: bool = True  # False with --no-replay.
    # --from and --to, which select a part of a history. They stay text, since the date of 02:30 depends on the history.
    since: str | None = None
    to: str | None = None
