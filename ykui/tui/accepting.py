"""Accepting a run as its scenario's golden. It is `ykui verify --update`, after a question."""

from functools import partial
from pathlib import Path

from yksched.errors import InputError
from yksched.scenario.model import Scenario
from yksched.trace import Trace, read_trace
from ykui.goldens import Update, reason_to_keep, update_golden
from ykui.playback.commands import TakeGolden
from ykui.playback.player import Player
from ykui.tui.changes import Loader
from ykui.tui.debugger import Debugger
from ykui.tui.dialogs import Confirm

LONG_WAIT = "Running the scenario again, also by the plain rules. Nothing is written until that is done…"
_NOT_ITS_OWN_RUN = (
    "This run is not that of a scenario file as it stands, so verify could never match its trace. "
    "Press w to save the scenario or the trace."
)


def ask_to_accept(player: Player, debugger: Debugger, load: Loader, differences: str) -> None:
    """`differences` says in words what would change."""
    setup = player.setup
    scenario, path = setup.scenario, setup.golden_file
    if path is None:
        debugger.tell(_NOT_ITS_OWN_RUN, error=True)
        return
    try:
        reason = reason_to_keep(scenario, path)
    except InputError as error:
        debugger.tell(str(error), error=True)
        return
    if reason:
        debugger.tell(f"Refused to replace {path}: {reason}.", error=True)
        return

    def report(result: tuple[Update, Trace | None]) -> None:
        update, golden = result
        if golden:
            player.send(TakeGolden(golden))
        outcome = update.outcome[:1].upper() + update.outcome[1:]
        debugger.app.clear_notifications()
        debugger.tell("\n".join(filter(None, (outcome, update.note))), error=update.is_refused)

    def accept() -> None:
        load(partial(_update, scenario, path), report)

    lines = [differences] if differences else []
    if setup.golden_is_of_another_release:
        lines.append(f"The golden is of YuniKorn {setup.golden_release}, and this run is of {scenario.rules.release}.")
    lines.append(f"Replace {path} with this run's trace?" if path.exists() else f"Write this run's trace to {path}?")
    debugger.app.clear_notifications()  # They would cover the dialog.
    debugger.app.push_screen(Confirm("Accept as the golden", "\n".join(lines), accept))


def _update(scenario: Scenario, path: Path) -> tuple[Update, Trace | None]:
    """The golden is read back, so that the screen compares with what the file really holds."""
    update = update_golden(scenario, path)
    return update, None if update.is_refused else read_trace(path)
