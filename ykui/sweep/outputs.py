"""The machine-readable outputs of `ykui sweep`: its table as JSON or CSV, and its best scenario as a file.

A `Row` is one combination of values. It *qualifies* if its runs meet the sweep's conditions, and `reason` says why not.
It is `refused` if it cannot be run. Its `figures` each have a low, a middle and a high value over the variants.
"""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yksched.files import OutputKind, replacing
from yksched.scenario import Scenario, scenario_to_yaml
from yksched.variants import with_overrides
from ykui.console.options import set_arguments
from ykui.ranges import finite
from ykui.sweep.rows import Row, Sweep, key_of, typed

# The first line of a scenario that the sweep writes, and a part of the first line of its CSV table.
_WINNER_MARK = "# The best run of ykui sweep"
_CSV_MARK = b"best,qualifies,reason"
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")

# The command may replace its own earlier output. These recognise such a file by its first bytes, `start`.
WINNER_FILE = OutputKind("a scenario that ykui sweep wrote", lambda start: start.startswith(_WINNER_MARK.encode()))
TABLE_FILE = OutputKind("a table that ykui sweep wrote", lambda start: _CSV_MARK in start.partition(b"\n")[0])


def watch_command(row: Row, arguments: Sequence[str]) -> str:
    """The command that opens this row's run in the debugger.

    `arguments` are the scenario's name and options, as the user gave them. `row.set` has the row's own values.
    """
    return shlex.join(["ykui", "watch", *arguments, *set_arguments(row.set)])


def sweep_json(sweep: Sweep, arguments: Sequence[str]) -> dict[str, Any]:
    best = None
    if sweep.best is not None:
        best = _row_json(sweep.best, sweep, arguments)
    return {
        "best": best,
        "runs": [_row_json(row, sweep, arguments) for row in sweep.rows],
        "combinations": sweep.combinations,
        "complete": len(sweep.rows) == sweep.combinations,
        "interrupted": sweep.interrupted,
        "t": sweep.horizon_ms,
    }


def _row_json(row: Row, sweep: Sweep, arguments: Sequence[str]) -> dict[str, Any]:
    entry = {"set": typed(row.set), "qualifies": row.qualifies, "refused": row.refused, "reason": row.reason}
    entry |= {key_of(label): finite(figure.middle) for label, figure in row.figures.items()}
    if sweep.repeat > 1:
        entry["ranges"] = {key_of(label): [finite(each.low), finite(each.high)] for label, each in row.figures.items()}
    return entry | {"open": watch_command(row, arguments)}


def sweep_csv(sweep: Sweep) -> str:
    records = sweep.records()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if records:
        writer.writerow(map(_as_text_in_a_spreadsheet, records[0]))
    for record in records:
        writer.writerow(map(_as_text_in_a_spreadsheet, record.values()))
    return text.getvalue()


def _as_text_in_a_spreadsheet(value: object) -> object:
    """Put an apostrophe before a text that begins like a formula, so that a spreadsheet does not run it.

    A sign with only digits after it, such as -5, is harmless and stays as it is.
    """
    if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) and not value[1:].isdigit():
        return f"'{value}"
    return value


def write_winner(path: Path, scenario: Scenario, best: Row) -> None:
    text = f"{_WINNER_MARK}\n{scenario_to_yaml(with_overrides(scenario, best.set))}"
    with replacing(path) as stream:
        stream.write(text.encode())
