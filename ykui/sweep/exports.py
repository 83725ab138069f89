"""A sweep as JSON or CSV, its best scenario as a file, and the commands that follow it up."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from yksched.files import OutputKind, replacing
from yksched.results.conditions import WORK_FIGURES, work_figure
from yksched.results.model import Tried, Work
from yksched.scenario.model import Scenario
from yksched.scenario.writing import scenario_to_yaml
from yksched.variants.node_settings import is_node_pool_path
from yksched.variants.overrides import with_overrides
from ykui.sweep.rows import Row, Sweep, key_of, typed
from ykui.wording.results import finite
from ykui.wording.text import edit_command, set_arguments

# By these marks in the first line, the command knows its own earlier output, which it may replace.
_WINNER_MARK = "# The best run of ykui sweep"
_CSV_MARK = b"best,qualifies,reason"
WINNER_FILE = OutputKind("a scenario that ykui sweep wrote", lambda start: start.startswith(_WINNER_MARK.encode()))
TABLE_FILE = OutputKind("a table that ykui sweep wrote", lambda start: _CSV_MARK in start.partition(b"\n")[0])

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class FollowUp(NamedTuple):
    """Makes the commands that a user may want next."""

    arguments: Sequence[str]  # The scenario's name and options, as the user gave them.
    config_file: str | None  # None if the queue config is not in a file of its own.
    node_pools: Sequence[str] = ()  # The names of the pools that are Karpenter's.

    def watch(self, row: Row) -> str:
        return shlex.join(["ykui", "watch", *self.arguments, *set_arguments(row.set)])

    def edit(self, sweep: Sweep) -> str | None:
        """None unless the best row changes the config."""
        return edit_command(_best_changes(sweep), self.config_file)

    def edit_pools(self, sweep: Sweep) -> str | None:
        """None unless the best row changes a setting of a NodePool."""
        changes = {
            path: text for path, text in _best_changes(sweep).items() if is_node_pool_path(path, self.node_pools)
        }
        return shlex.join(["ykui", "edit", "FILE", *set_arguments(changes)]) if changes else None


def _best_changes(sweep: Sweep) -> dict[str, str]:
    best = sweep.best.set if sweep.best else {}
    return {path: text for path, text in best.items() if text != sweep.todays_values.get(path)}


def sweep_json(sweep: Sweep, follow_up: FollowUp) -> dict[str, Any]:
    def row_json(row: Row) -> dict[str, Any]:
        entry = {"set": typed(row.set), "qualifies": row.qualifies, "refused": row.refused, "reason": row.reason}
        entry |= {
            key_of(label): finite(figure.middle) for label, figure in row.figures.items() if label not in WORK_FIGURES
        }
        if row.figures:
            entry["work"] = _work_json(row)
        if sweep.repeat > 1:
            ranges = {key_of(label): [finite(each.low), finite(each.high)] for label, each in row.figures.items()}
            entry["ranges"] = ranges
        entry |= {"lower_bounds": list(map(key_of, row.lower_bounds)), "left_out": row.left_out}
        return entry | {"today": row is sweep.today, "open": follow_up.watch(row)}

    best, saving = sweep.best, sweep.saving
    return {
        "best": best and row_json(best),
        "today": sweep.today and row_json(sweep.today),
        "saving": saving and {"node_hours": saving.node_hours, "cost": saving.cost, "t": saving.horizon_ms},
        "edit": follow_up.edit(sweep),
        "edit_pools": follow_up.edit_pools(sweep),
        "runs": [row_json(row) for row in sweep.rows],
        "combinations": sweep.combinations,
        "complete": len(sweep.rows) == sweep.combinations,
        "interrupted": sweep.interrupted,
        "t": sweep.horizon_ms,
        "caveats": list(sweep.caveats),
    }


def _work_json(row: Row) -> dict[str, Any]:
    return {
        count: {part: row.figures[work_figure(count, part)].middle for part in Tried._fields} for count in Work._fields
    }


def sweep_csv(sweep: Sweep) -> str:
    records = sweep.records()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if records:
        writer.writerow(map(_safe_in_a_spreadsheet, records[0]))
    for record in records:
        writer.writerow(map(_safe_in_a_spreadsheet, record.values()))
    return text.getvalue()


def _safe_in_a_spreadsheet(value: object) -> object:
    """A text that begins like a formula gets an apostrophe. A signed number, such as -5, is harmless."""
    if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) and not value[1:].isdigit():
        return f"'{value}"
    return value


def write_winner(path: Path, scenario: Scenario, best: Row) -> None:
    text = f"{_WINNER_MARK}\n{scenario_to_yaml(with_overrides(scenario, best.set))}"
    with replacing(path) as stream:
        stream.write(text.encode())
