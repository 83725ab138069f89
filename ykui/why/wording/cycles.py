"""What one cycle visited, as a tree of leaves, apps and asks.

The debugger shows it when the user asks about a cycle. The `CycleStory` has the facts, and this file has the words.
A `LeafVisit`, an `AppVisit` or an `AskVisit` is what the cycle did with one leaf, app or ask.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from yksched.explain import AppVisit, AskVisit, CycleStory, LeafVisit, NodeVerdict, VictimSearch, Walk
from yksched.scheduler import Gate, Pass
from ykui.text import Explanation, brief, clock, plural
from ykui.why.wording.choices import queue_row
from ykui.why.wording.nodes import VETOES, veto_counts
from ykui.why.wording.sections import section

_DECISIONS_SHOWN = 3
_GROUPS_SHOWN = 6
_QUEUES_SHOWN = 50
_APPS_SHOWN = 200
_GATES = {
    Gate.QUEUE_APPS: "skipped: the queue's maxapplications",
    Gate.USER_APPS: "skipped: the user's or group's maxapplications",
    Gate.BACKOFF: "skipped: backed off",
    Gate.PLACEHOLDER: "waits for a placeholder",
    Gate.USER_LIMIT: "above the user's or group's limit",
    Gate.QUEUE_LIMIT: "above the queue's headroom",
}


def cycle_explanation(story: CycleStory) -> Explanation:
    parts = section("Where the nodes tried came from", _groups_that_tried_most(story))
    parts += section("Queue order", map(queue_row, story.queue_order[:_QUEUES_SHOWN]))
    for during in Pass:
        rows = []
        for leaf in story.leaves:
            if leaf.during is during:
                rows += _leaf_rows(leaf)
        parts += section(f"{during.title()} pass", rows)
    return Explanation(f"cycle {story.cycle:,} at {clock(story.t)}", _headline(story), tuple(parts))


def _headline(story: CycleStory) -> str:
    if not story.leaves:
        return "Nothing was pending."
    # An app counts as tried if the pass for ordinary asks reached it, and no gate stopped it.
    apps_tried = 0
    for leaf in story.leaves:
        if leaf.during is Pass.NORMAL:
            apps_tried += sum(app.gate is None for app in leaf.apps)
    nodes_tried = sum(app.nodes_tried for app in story.app_visits())
    tried = f"It tried {plural(apps_tried, 'app')} and {plural(nodes_tried, 'node')}."
    decided = [f"{each.op} {each.subject}" for each in story.decisions if each.pod]
    if not decided:
        return f"{tried} It decided nothing."
    return f"{tried} It decided: {', '.join(decided[-_DECISIONS_SHOWN:])}."


def _groups_that_tried_most(story: CycleStory) -> list[str]:
    """A row for each of the groups of pods whose walks asked the most nodes, with that number of nodes."""
    nodes_tried: Counter[str] = Counter()
    for app in story.app_visits():
        for ask in app.asks:
            if ask.walk:
                nodes_tried[f"{app.app}/{ask.group}"] += ask.walk.tried
    return [f"  {tried:>7,}  {group}" for group, tried in nodes_tried.most_common(_GROUPS_SHOWN) if tried]


def _leaf_rows(leaf: LeafVisit) -> list[str]:
    rows = [f"  {leaf.path}"]
    for app in leaf.apps[:_APPS_SHOWN]:
        if app.gate:
            rows.append(f"  ├ {app.app}  {_GATES[app.gate]}")
        else:
            rows.append(f"  ├ {app.app}")
        rows += _ask_rows(app)
    if len(leaf.apps) > _APPS_SHOWN:
        rows.append(f"  └ and {plural(len(leaf.apps) - _APPS_SHOWN, 'more app')}")
    return rows


def _ask_rows(app: AppVisit) -> Iterator[str]:
    """Rows for the asks of one app. Asks that follow each other share a row if their group and outcome are equal."""
    for (_, outcome), alike in groupby(app.asks, lambda ask: (ask.group, _outcome(ask))):
        first, *others = alike
        name = first.pod.removeprefix(f"{app.app}/")
        if others:
            name += f" and {len(others):,} like it"
        yield f"  │   {name} ({brief(first.request)}): {outcome}"


def _outcome(ask: AskVisit) -> str:
    """All that the cycle did with the ask, in a few words."""
    steps = []
    if ask.gate:
        steps.append(_GATES[ask.gate])
    if ask.own_node:  # The node that the ask requires, or had reserved.
        steps.append(_own_node_outcome(ask.own_node))
    if ask.walk:
        steps.append(_walk_outcome(ask.walk))
    if ask.picked:  # The node that the cycle tried to reserve for it.
        steps.append(_reservation_outcome(ask.picked))
    if ask.search:  # The search for victims to preempt.
        steps.append(_search_outcome(ask.search))
    return "; ".join(steps) or "not reached"


def _own_node_outcome(verdict: NodeVerdict) -> str:
    if verdict.veto:
        return f"its own node is {VETOES[verdict.veto]}"
    return f"takes {verdict.node}"


def _walk_outcome(walk: Walk) -> str:
    tried = f"{plural(walk.tried, 'node')} tried"
    if walk.node:
        return f"{tried}, takes {walk.node}"
    return f"{tried}, {veto_counts(walk.passed_over) or 'every node is reserved or cordoned'}"


def _reservation_outcome(verdict: NodeVerdict) -> str:
    if verdict.veto:
        return f"cannot reserve {verdict.node}"
    return f"reserves {verdict.node}"


def _search_outcome(search: VictimSearch) -> str:
    if search.obstacle:
        return f"preemption fails: {search.obstacle.replace('_', ' ')}"
    return f"preempts {len(search.victims)} on {search.node}"
