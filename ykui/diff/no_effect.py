"""Why a changed setting moved no decision: the workload never reached it, or reached it to no effect."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from yksched.config.model import ANYONE
from yksched.results.conditions import is_within
from yksched.results.running import Overuse
from ykui.diff.obstacles import NO_ROOM, Obstacle, obstacles_of_quota
from ykui.diff.resubmission import Resubmitter
from ykui.diff.settings import QUOTA_KEYS, WHOLE_QUEUE, SettingChange
from ykui.diff.sides import Run

_PLACEMENT_KEYS = ("placementrules", "submitacl", "adminacl", "parent", WHOLE_QUEUE)
_WITHIN_A_LEAF = "properties.application."  # These settings order a leaf's own apps. The rest share room among queues.

_Waits = Counter[frozenset[Obstacle]]


class Unreached(StrEnum):
    NO_APPS = auto()
    NEVER_IN_THE_WAY = auto()  # No pod waited for this quota, on either side.
    NO_CONTEST = auto()  # No pod waited for room that this setting shares out.
    NO_CHOICE_OF_NODE = auto()
    NOTHING_TO_ENFORCE = auto()
    RULES_NOT_TRIED = auto()


class Reached(StrEnum):
    ALREADY_RUNNING = auto()  # More than the new quota is in use, and YuniKorn stops no pod for that.
    OTHER_OBSTACLE = auto()  # The pods that this quota holds back also wait for something else.
    SAME_PODS_HELD = auto()
    SAME_PLACEMENT = auto()
    SAME_NODES = auto()
    SAME_ORDER = auto()


class NoEffect(NamedTuple):
    reason: Unreached | Reached
    obstacle: Obstacle = NO_ROOM  # With OTHER_OBSTACLE and SAME_ORDER: what the pods waited for most.


def why_no_effect(
    change: SettingChange, sides: tuple[Run, Run], resubmitter: Resubmitter, overuses: Sequence[Overuse]
) -> NoEffect:
    key, queue, final = change.key, change.queue or "root", sides[1].final
    if not any(is_within(path, queue) for side in sides for path in side.final.queues):
        return NoEffect(Unreached.NO_APPS)
    if key == "placementrules" and len(resubmitter.not_placed_by_rules) == len(final.apps):
        return NoEffect(Unreached.RULES_NOT_TRIED)
    if key in _PLACEMENT_KEYS:
        return NoEffect(Reached.SAME_PLACEMENT)
    if key.startswith("nodesortpolicy"):
        has_placed_pods = any(each.known_waits for each in final.queues.values())
        had_a_choice = has_placed_pods and final.nodes.peak_nodes > 1
        return NoEffect(Reached.SAME_NODES if had_a_choice else Unreached.NO_CHOICE_OF_NODE)
    if "quota" in key:  # The settings of quota preemption.
        return NoEffect(Unreached.NOTHING_TO_ENFORCE)

    waits: _Waits = Counter()
    for side in sides:
        for leaf, counts in side.obstacles.items():
            if is_within(leaf, queue):
                waits.update(counts)
    if key in QUOTA_KEYS:
        return _of_a_quota(change, waits, overuses)
    return _of_an_order(change, waits, set(final.queues))


def _of_a_quota(change: SettingChange, waits: _Waits, overuses: Sequence[Overuse]) -> NoEffect:
    def includes_the_change(obstacles: Iterable[Obstacle]) -> bool:
        return any(_is_changed(obstacle, change) for obstacle in obstacles)

    if any(includes_the_change(obstacles_of_quota(overuse.quota)) for overuse in overuses):
        return NoEffect(Reached.ALREADY_RUNNING)
    held = Counter({found: count for found, count in waits.items() if includes_the_change(found)})
    if not held:
        return NoEffect(Unreached.NEVER_IN_THE_WAY)
    if others := [obstacle for obstacle in _commonest_first(held) if not _is_changed(obstacle, change)]:
        return NoEffect(Reached.OTHER_OBSTACLE, others[0])
    # The nodes are only looked at when no quota is in the way, so that shows on the side with the looser value.
    return NoEffect(Reached.OTHER_OBSTACLE if frozenset([NO_ROOM]) in waits else Reached.SAME_PODS_HELD)


def _of_an_order(change: SettingChange, waits: _Waits, leaves: set[str]) -> NoEffect:
    """A guarantee, a priority, or a policy of sorting or preemption matters only while pods compete."""
    contested = _commonest_first(waits)
    if not change.key.startswith(_WITHIN_A_LEAF):
        contested = [obstacle for obstacle in contested if len(leaves) > 1 and obstacle.queue not in leaves]
    return NoEffect(Reached.SAME_ORDER, contested[0]) if contested else NoEffect(Unreached.NO_CONTEST)


def _commonest_first(waits: _Waits) -> list[Obstacle]:
    counts: Counter[Obstacle] = Counter()
    for found, count in waits.items():
        counts.update(dict.fromkeys(sorted(found), count))
    return [obstacle for obstacle, _ in counts.most_common()]


def _is_changed(obstacle: Obstacle, change: SettingChange) -> bool:
    """Whether the change touches the very bound that the obstacle is."""
    if change.key == "childtemplate":
        return obstacle.queue.startswith(f"{change.queue}.") and obstacle.key != "limits"
    if (obstacle.queue, obstacle.key) != (change.queue, change.key):
        return False
    if change.key == "resources.max":
        return bool((change.before or {}).get(obstacle.detail) != (change.after or {}).get(obstacle.detail))
    if change.key == "limits":
        kind, _, name = obstacle.detail.partition(" ")
        limits = [each for each in (*change.before, *change.after) if (each in change.before) != (each in change.after)]
        return any({name, ANYONE}.intersection(each.users if kind == "user" else each.groups) for each in limits)
    return True
