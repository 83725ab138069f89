"""The bill of a run, in words and as JSON, for `ykui run` and `ykui diff`.

A bill is the node-hours and the cost of one pool, or of all nodes. One node that exists for an hour is a node-hour.
A node is *idle* while it holds no pod other than a DaemonSet's.
"""

from typing import Any

from yksched.results import NodeBill, Result
from ykui.text import listing, three_digits

HEADINGS = ("node-hours", "of them idle", "peak nodes", "cost")
IN_ALL = "in all"
_MOST_POOLS = 10


def money(cost: float | None) -> str:
    """A cost as text, or "-" if there is no price. It has no currency, since the scenario's prices have none."""
    if cost is None:
        return "-"
    return f"{cost:,.2f}"


def bill_cells(bill: NodeBill) -> tuple[str, ...]:
    """The cells under HEADINGS."""
    return three_digits(bill.node_hours), three_digits(bill.idle_node_hours), f"{bill.peak_nodes:,}", money(bill.cost)


def pools_to_show(result: Result, show_all: bool) -> list[str]:
    """The names of the pools. If there are many, only those with the most node-hours, unless `show_all` is set."""
    names = list(result.pools)
    if len(names) <= _MOST_POOLS or show_all:
        return names
    return sorted(names, key=lambda name: result.pools[name].node_hours, reverse=True)[:_MOST_POOLS]


def bill_rows(result: Result, show_all: bool) -> list[tuple[str, ...]]:
    """A row for each pool, and one for their sum unless there is exactly one pool."""
    rows = [(name, *bill_cells(result.pools[name])) for name in pools_to_show(result, show_all)]
    if len(rows) != 1:
        rows.append((IN_ALL, *bill_cells(result.nodes)))
    return rows


def unpriced_note(result: Result) -> str:
    """Empty, unless some nodes have a price and others have none."""
    unpriced = [name for name, bill in result.pools.items() if bill.cost is None]
    if result.nodes.cost is None or not unpriced:
        return ""
    return f"The cost leaves out the nodes that have no price: {listing(unpriced)}."


def bill_json(bill: NodeBill) -> dict[str, Any]:
    return {
        "node_hours": bill.node_hours,
        "idle_node_hours": bill.idle_node_hours,
        "peak_nodes": bill.peak_nodes,
        "cost": bill.cost,
    }
