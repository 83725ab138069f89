"""What a node costs for an hour, by its instance type."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES
from yksched.reading.items import Source
from yksched.scenario import values
from yksched.scenario.nodes import NodeGroup, NodeType
from ykui.importers.draft import Draft
from ykui.importers.nodes.instance_types import TYPE_LABEL, instance_types
from ykui.importers.nodes.plans import PoolPlan
from ykui.importers.notes import COST, NO_RESULT

_PRICE_LABEL = "eks-node-viewer/instance-price"  # With this a cluster tells eks-node-viewer of its own prices.
_CAPACITY_LABELS = ("karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType")
_LIST_PRICES = (
    "Prices are AWS's on-demand ones for Linux in us-east-1 on 20 July 2026, in dollars; --prices gives your own"
)
# AWS charges for these families by the vCPU, and rounds some of the prices by up to 0.3%. The figures of both tables
# follow those that Karpenter's AWS provider took from the AWS Price List API.
_DOLLARS_PER_CPU = """
    c5:0.0425 c5a:0.0385 c5ad:0.043 c5d:0.048
    c6a:0.03825 c6g:0.034 c6gd:0.0384 c6gn:0.0432 c6i:0.0425 c6id:0.0504 c6in:0.0567
    c7a:0.05132 c7g:0.03625 c7gd:0.04536 c7gn:0.0624 c7i:0.044625 c7i-flex:0.042394
    c8a:0.053885 c8g:0.03988 c8gd:0.04899 c8i:0.046855 c8i-flex:0.04451 c8id:0.05544
    i3en:0.113 i4g:0.07722 i4i:0.0858
    m5:0.048 m5a:0.043 m5ad:0.0515 m5d:0.0565 m5dn:0.068 m5n:0.0595 m5zn:0.082585
    m6a:0.0432 m6g:0.0385 m6gd:0.0452 m6i:0.048 m6id:0.059325 m6idn:0.07956 m6in:0.069615
    m7a:0.05796 m7g:0.0408 m7gd:0.05339 m7i:0.0504 m7i-flex:0.04788
    m8a:0.06086 m8g:0.04488 m8gd:0.05766 m8i:0.05292 m8i-flex:0.050275 m8id:0.06526
    r5:0.063 r5a:0.0565 r5ad:0.0655 r5b:0.0745 r5d:0.072 r5dn:0.0835 r5n:0.0745
    r6a:0.0567 r6g:0.0504 r6gd:0.0576 r6i:0.063 r6id:0.0756 r6idn:0.097695 r6in:0.087165
    r7a:0.076075 r7g:0.05355 r7gd:0.06804 r7i:0.06615 r7iz:0.093
    r8a:0.07988 r8g:0.05891 r8gd:0.07348 r8i:0.06946 r8i-flex:0.065985 r8id:0.08316
"""
# The price of each size of the other families, by vCPUs and then by memory.
_DOLLARS = {
    "g4dn": "0.526 0.752 1.204 2.176 3.912 4.352",
    "g5": "1.006 1.212 1.624 2.448 5.672 4.096 8.144 16.288",
    "g5g": "0.42 0.556 0.828 1.372 2.744",
    "g6": "0.8048 0.9776 1.3232 2.0144 4.6016 3.3968 6.6752 13.3504",
    "g6e": "1.861 2.24208 3.00424 4.52856 10.49264 7.57719 15.06559 30.13118",
    "p4d": "21.957642",
    "p4de": "27.44705",
    "p5": "6.88 55.04",
    "t3": "0.0416 0.0832 0.1664 0.3328",
    "t3a": "0.0376 0.0752 0.1504 0.3008",
    "t4g": "0.0336 0.0672 0.1344 0.2688",
}


class PriceList(NamedTuple):
    """The user's own prices. They replace all others, so that a bill never mixes two regions or currencies."""

    file: str
    prices: Mapping[str, float]


def _price_of(type_name: str, labels: Mapping[str, str], subject: str, draft: Draft) -> float | None:
    """None if it is not known. Where a price comes from is noted."""
    notes, own = draft.notes, draft.options.prices
    if own:
        notes.assume(f"Prices are those in {own.file}")
        return own.prices.get(type_name)
    with suppress(KeyError, ValueError):
        price = values.price(labels[_PRICE_LABEL])
        notes.assume(f"Prices are those in the nodes' label {_PRICE_LABEL}")
        return price
    if type_name not in _list_prices() or labels.get("kubernetes.io/os") == "windows":
        return None
    notes.assume(_LIST_PRICES)
    if any(labels.get(key, "").lower() == "spot" for key in _CAPACITY_LABELS):
        notes.omit("Spot prices. These are priced as on demand", subject, touches=COST)
    return _list_prices()[type_name]


def priced_types(plan: PoolPlan, draft: Draft) -> list[NodeType]:
    """If a label gives some of them the cluster's own prices, the others get no list price, which might be lower."""
    has_own = not draft.options.prices and any(_PRICE_LABEL in each.labels for each in plan.types)
    types = []
    for each in plan.types:
        if each.price is None and each.name and (_PRICE_LABEL in each.labels or not has_own):
            each = evolve(each, price=_price_of(each.name, {**each.labels, **plan.labels}, plan.name, draft))
        types.append(each)
    return types


def read_prices(path: Path) -> PriceList:
    """From a file with lines such as m5.large: 0.107."""
    documents = Source(str(path), read_file(path, MAX_YAML_BYTES)).items()
    if len(documents) != 1 or not isinstance(documents[0].data, dict) or not documents[0].data:
        raise InputError(Problem(str(path), "must have a line for each instance type, such as m5.large: 0.107"))
    if repeats := documents[0].source.repeated_keys:
        raise InputError(Problem(str(path), f"{repeats[0].key} has two prices", repeats[0].line))
    entries = documents[0].entries()
    return PriceList(str(path), {name: item.required().read(values.price, 0.0) for name, item in entries.items()})


def with_prices(nodes: Iterable[NodeGroup], draft: Draft) -> list[NodeGroup]:
    """The nodes, with a price for each that has none, if its label tells its type."""
    priced = []
    for node in nodes:
        if node.price is None and TYPE_LABEL in node.labels:
            node = evolve(node, price=_price_of(node.labels[TYPE_LABEL], node.labels, node.name, draft))
        priced.append(node)
    has_a_bill = draft.pool_plans or any(node.price is not None for node in priced)
    for node in priced:
        if node.price is None and TYPE_LABEL in node.labels:
            remark = "The cost of nodes whose type has no known price; --prices gives one"
            draft.notes.omit(remark, node.labels[TYPE_LABEL], touches=COST if has_a_bill else NO_RESULT)
    return priced


@cache
def _list_prices() -> Mapping[str, float]:
    rates = dict(entry.split(":") for entry in _DOLLARS_PER_CPU.split())
    remaining = {family: iter(prices.split()) for family, prices in _DOLLARS.items()}
    prices = {}
    for each in sorted(instance_types().values(), key=lambda each: (each.cpus, each.memory_mib)):
        if each.family in rates:
            prices[each.name] = round(float(rates[each.family]) * each.cpus, 6)
        else:
            prices[each.name] = float(next(remaining[each.family]))
    return prices
