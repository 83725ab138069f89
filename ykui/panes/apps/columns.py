"""The rows and columns of the Apps tab. The tab's request makes the records, and `app_table` makes a table of them.

When room is short, the column with the highest `drop_rank` is left out first.
"""

from attrs import field, frozen

from yksched.resources import Amounts
from yksched.results import Wait
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.table.columns import amounts_column, count_column, duration_column, name_column, toned_column
from ykui.panes.table.model import Column, Heading, Holds, Records, Table
from ykui.playback.scene import Subject
from ykui.run.tables import wait_text
from ykui.text import span

# By YuniKorn's names for the states of an app.
_STATE_TONES = {
    "Running": Tone.GOOD,
    "Accepted": Tone.INFO,
    "Resuming": Tone.WARN,
    "Failing": Tone.BAD,
    "Failed": Tone.BAD,
    "Rejected": Tone.BAD,
}


@frozen(kw_only=True)
class AppRecord:
    """One row. `waited` and `ran` are None where they are not known, as for a real cluster.

    `running`, `pending` and `placeholders` are numbers of pods.
    """

    id: str
    queue: str
    user: str
    state: str
    age: int  # The time since it was submitted.
    running: int = 0
    pending: int = 0
    placeholders: int = 0  # Those that hold a node.
    usage: Amounts = field(factory=dict)
    waited: Wait | None = None  # The mean wait of its pods.
    ran: int | None = None  # How long it has run, from the start of its first pod.


def _waited_cell(app: AppRecord) -> Toned:
    if app.waited is None:
        return Toned("")
    return Toned(wait_text(app.waited))


def _ran_cell(app: AppRecord) -> Toned:
    if app.ran is None:
        return Toned("")
    return Toned(span(app.ran))


_COLUMNS: tuple[Column[AppRecord], ...] = (
    name_column("app", lambda app: app.id),
    toned_column("state", lambda app: Toned(app.state, _STATE_TONES.get(app.state, Tone.DIM))),
    name_column("queue", lambda app: app.queue, tone=Tone.DIM),
    name_column("user", lambda app: app.user, tone=Tone.DIM, drop_rank=3),
    count_column("run", lambda app: app.running),
    count_column("wait", lambda app: app.pending),
    count_column("held", lambda app: app.placeholders, drop_rank=2),
    Column(Heading("waited", Holds.NUMBER), _waited_cell, lambda app: app.waited.length if app.waited else -1),
    Column(Heading("ran", Holds.NUMBER), _ran_cell, sort_key=lambda app: app.ran or 0),
    amounts_column("usage", lambda app: app.usage, drop_rank=1),
    duration_column("age", lambda app: app.age, drop_rank=4),
)


def app_table(records: Records[AppRecord]) -> Table[AppRecord]:
    return Table(
        records,
        _COLUMNS,
        subject=lambda app: Subject("app", app.id),
        searched_text=lambda app: f"{app.id} {app.state} {app.queue} {app.user}",
        when_empty="No app has been submitted.",
    )
