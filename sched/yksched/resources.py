"""YuniKorn's arithmetic on resources. Upstream: common/resources/resources.go.

A resource maps the name of a type, such as vcore, to a whole amount.
A limit of None is unset, which is not the same as empty or zero.
The functions that run in every cycle use plain loops, which are faster than comprehensions.
"""

from collections.abc import Iterable

Resource = dict[str, int]
Amounts = Resource  # One that is only read. A `Mapping` would say so, but compiled code reads a dict much faster.


def add_to(target: Resource, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        target[name] = target.get(name, 0) + amount


def take_from(target: Resource, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        target[name] = target.get(name, 0) - amount


def release_from(usage: Resource, amounts: Amounts) -> None:
    """Subtract from a usage. As in YuniKorn, the usage then loses all of its entries that are zero."""
    for name, amount in amounts.items():
        usage[name] = usage.get(name, 0) - amount
    for amount in usage.values():  # Compiled, this loop is much faster than `0 in`.
        if amount == 0:
            break
    else:
        return
    for name in list(usage):
        if usage[name] == 0:
            del usage[name]


def raise_to(largest: Resource, amounts: Amounts) -> None:
    """Keep the larger amount of each type in `largest`."""
    for name, amount in amounts.items():
        if amount > largest.get(name, 0):
            largest[name] = amount


def common_part(request: Resource, other: Resource | None) -> Resource:
    """The types that both name, each at the smaller of its amounts. With no `other`, it is the request itself."""
    if other is None:
        return request
    return {name: min(amount, other[name]) for name, amount in request.items() if name in other}


def total(parts: Iterable[Amounts]) -> Resource:
    result: Resource = {}
    for part in parts:
        add_to(result, part)
    return result


def times(amounts: Amounts, factor: int) -> Resource:
    return {name: amount * factor for name, amount in amounts.items()}


def nonzero(amounts: Amounts) -> Resource:
    return {name: amount for name, amount in amounts.items() if amount}


def positive(amounts: Amounts) -> bool:
    """No amount is below zero, and at least one is above."""
    return any(amounts.values()) and min(amounts.values()) >= 0


def left(limit: Amounts, used: Amounts) -> Resource:
    """What remains of each type that `limit` names. It can be negative."""
    rest = {}
    for name, amount in limit.items():
        rest[name] = amount - used.get(name, 0)
    return rest


def least(limits: Iterable[Resource | None]) -> Resource | None:
    """Every type that any limit names, at its smallest value.

    The result may be one of the arguments, so do not change it.
    """
    result: Resource | None = None
    for limit in limits:
        if result is None:
            result = limit
        elif limit is not None:
            smaller = dict(limit)
            for name, amount in result.items():
                if name not in smaller or amount < smaller[name]:
                    smaller[name] = amount
            result = smaller
    return result


def fits(request: Amounts, room: Amounts) -> bool:
    """The test for nodes. A type that is missing from `room` counts as zero."""
    for name, amount in request.items():  # noqa: SIM110 - twice as fast as all()
        if amount > room.get(name, 0) and amount > 0:
            return False
    return True


def first_lacking(request: Resource, room: Resource) -> str | None:
    """The first type for which the request does not fit."""
    for name, amount in request.items():
        if amount > room.get(name, 0) and amount > 0:
            return name
    return None


def within(request: Amounts, limit: Amounts | None) -> bool:
    """The test for quotas. A type that is missing from `limit` is unlimited."""
    if limit is not None:
        for name, amount in request.items():
            if amount > limit.get(name, amount) and amount > 0:
                return False
    return True


def within_signed(request: Amounts, limit: Amounts) -> bool:
    """Like `within`, but a request of zero is not within a negative limit."""
    for name, amount in request.items():  # noqa: SIM110 - twice as fast as all()
        if amount > limit.get(name, amount):
            return False
    return True


def overlap(one: Amounts, other: Amounts) -> bool:
    """The two name a common type, whatever its amounts."""
    for name in one:  # noqa: SIM110 - twice as fast as any()
        if name in other:
            return True
    return False


def covers(limit: Amounts | None, used: Amounts) -> bool:
    """Whether the limit is set and not empty, and no type of `used` is above it.

    If `used` is empty, every amount of the limit must be above zero.
    """
    if not limit:
        return False
    if not used:
        return min(limit.values()) > 0
    return within_signed(used, limit)


def outweighs(need: Amounts, got: Amounts) -> bool:
    """Preemption's test for "not enough yet": whether `need` is still more than what it has `got`.

    It is false as soon as `got` has more than is needed of one type, even if it has too little of all other types.
    """
    if not covers(need, got):
        return False
    common = need.keys() & got.keys()
    return not common or any(got[name] < need[name] for name in common)


def shares(amounts: Amounts, base: Amounts | None) -> tuple[float, ...]:
    """Each amount that is not zero as a share of `base`, the largest first.

    If `base` lacks a type, or has zero of it, the amount itself is used as the share.
    """
    base = base or {}
    ratios = [float(amount) / float(base.get(name) or 1) for name, amount in amounts.items() if amount]
    return tuple(sorted(ratios, reverse=True))
