"""YuniKorn's resource arithmetic. A limit of None is unset, which is not the same as empty or zero."""

from collections.abc import Iterable, Mapping

Resource = dict[str, int]
Amounts = Mapping[str, int]


def add_to(target: Resource, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        target[name] = target.get(name, 0) + amount


def take_from(target: Resource, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        target[name] = target.get(name, 0) - amount


def release_from(usage: Resource, amounts: Amounts) -> None:
    """Subtract from a usage, which loses all of its zero entries when that happens."""
    take_from(usage, amounts)
    if 0 in usage.values():
        for name in [name for name, amount in usage.items() if not amount]:
            del usage[name]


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
    return any(amounts.values()) and min(amounts.values()) >= 0


def left(limit: Amounts, used: Amounts) -> Resource:
    """What remains of each type that `limit` names."""
    rest = {}
    for name, amount in limit.items():  # A comprehension costs a call, and this runs in every cycle.
        rest[name] = amount - used.get(name, 0)
    return rest


def least(limits: Iterable[Resource | None]) -> Resource | None:
    """Every type named, at its smallest value. The result may be one of the arguments: do not change it."""
    result: Resource | None = None
    for limit in limits:
        if result is None:
            result = limit
        elif limit is not None:
            result = limit | {name: min(amount, limit.get(name, amount)) for name, amount in result.items()}
    return result


def fits(request: Amounts, room: Amounts) -> bool:
    """For nodes: a type missing from `room` is zero."""
    for name, amount in request.items():  # noqa: SIM110 - twice as fast as all()
        if amount > room.get(name, 0) and amount > 0:
            return False
    return True


def within(request: Amounts, limit: Amounts | None) -> bool:
    """For quotas: a type missing from `limit` is unlimited."""
    if limit is not None:
        for name, amount in request.items():
            if amount > limit.get(name, amount) and amount > 0:
                return False
    return True


def within_signed(request: Amounts, limit: Amounts) -> bool:
    """As `within`, but an explicit zero is not within a negative limit."""
    return all(amount <= limit.get(name, amount) for name, amount in request.items())


def overlap(one: Amounts, other: Amounts) -> bool:
    return not one.keys().isdisjoint(other)


def covers(limit: Amounts | None, used: Amounts) -> bool:
    if not limit:
        return False
    if not used:
        return min(limit.values()) > 0
    return within_signed(used, limit)


def outweighs(need: Amounts, got: Amounts) -> bool:
    """Preemption's "not enough yet". It turns false as soon as one common type overshoots."""
    if not covers(need, got):
        return False
    return not overlap(need, got) or any(got[name] < need[name] for name in got if name in need)


def shares(amounts: Amounts, base: Amounts | None) -> tuple[float, ...]:
    """Each non-zero entry as a share of `base`, or raw where that has none. Largest first."""
    base = base or {}
    ratios = (float(amount) / float(base.get(name) or 1) for name, amount in amounts.items() if amount)
    return tuple(sorted(ratios, reverse=True))
