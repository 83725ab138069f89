"""What one cycle visited, as a tree of leaves, apps and asks."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from yksched.explain.cycles import (
    AppRank,
    AppVisit,
    AskVisit,
    Choice,
    CycleStory,
    LeafVisit,
    NodeVerdict,
    QueueRank,
    VictimSearch,
    Walk,
)
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from ykui.wording.blockers import VETOES, veto_counts
from ykui.wording.text import Explanation, Section, brief, clock, plural, section, span

# WAS why.wording.choices
# The sections that say why a cycle chose this pod, and this node for it.
#
# They are part of the explanation of a running pod, and of a decision that places a pod or reserves a node.
# A `Choice` has the facts. Its `during` is the pass that chose, and its `visit` is what that pass did with the pod.
# A `QueueRank` or an `AppRank` has the values by which one queue or one app was sorted.

_ROWS_SHOWN = 6


def choice_sections(choice: Choice | None) -> list[Section]:
    """Why this node, and the order in which the cycle took queues and apps. There are none without a choice."""
    if choice is None:
        return []
    return [
        *section("Why this node", _node_lines(choice)),
        *section("Queue order (priority, then lowest share)", _queue_lines(choice)),
        *section(f"App order in {choice.queue}", _app_lines(choice)),
    ]


def _node_lines(choice: Choice) -> Iterator[str]:
    visit = choice.visit
    if visit is None:  # The choice was a swap.
        yield "A real pod takes the first placeholder of its task group, by name, whose node it may run on."
        return
    yield from _how_it_was_found(choice, visit)
    if visit.walk and visit.walk.passed_over:
        examples = ", ".join(f"{name} ({VETOES[veto]})" for name, veto in visit.walk.examples)
        yield f"Passed over: {veto_counts(visit.walk.passed_over)}. First among them: {examples}."
    if choice.failed_before:
        yield f"{plural(choice.failed_before, 'other pod')} had been tried first in this cycle, without success."


def _how_it_was_found(choice: Choice, visit: AskVisit) -> Iterator[str]:
    """Says how the cycle found the node: by a walk, by preemption, by a new reservation, or with no search at all."""
    if visit.walk and visit.walk.node:
        yield from _by_walk(visit.walk, choice.binpacking)
    elif visit.search and visit.search.victims:
        yield f"Of the nodes that preemption could clear, {visit.search.node} had the fewest, least protected victims."
    elif visit.picked:  # `picked` is the node that the cycle chose to reserve.
        yield f"No node had room for over 2 s. So it reserved {visit.picked.node}, where it would leave the least room."
    elif visit.own_node:
        yield _own_node(visit.own_node, choice.during)


def _by_walk(walk: Walk, binpacking: bool) -> Iterator[str]:
    policy = "the fair policy takes the emptiest"
    if binpacking:
        policy = "bin-packing takes the fullest"
    yield f"{walk.node} was {walk.used:.0%} used, and {policy} node that has no veto."
    if walk.ties:
        yield f"{plural(walk.ties, 'other node')} had the same score. YuniKorn then goes by name."


def _own_node(verdict: NodeVerdict, during: Pass) -> str:
    """For a pod that needed no walk, because it requires this node or had reserved it."""
    words = f"It requires {verdict.node}"
    if during is Pass.RESERVED:
        words = f"It had reserved {verdict.node}"
    if verdict.veto:
        words += f", which is {VETOES[verdict.veto]}"
    return f"{words}."


def _row(text: str, chosen: bool) -> str:
    if chosen:
        return f"  ▸ {text}"
    return f"    {text}"


def queue_row(rank: QueueRank, chosen: bool = False) -> str:
    """One queue, with the values that it is sorted by. A chosen queue gets an arrow.

    Its *share* is its usage divided by its guarantee, for the resource where that is largest.
    For a resource without a guarantee, a maximum is used instead.
    """
    return _row(f"{rank.path}  priority {rank.priority}  share {rank.share:.2f}", chosen)


def _queue_lines(choice: Choice) -> Iterator[str]:
    """The first queues of the order, and always the chosen leaf and the queues above it."""
    # The dots keep root.a from matching root.ab.
    on_its_path = [rank for rank in choice.queue_order if f"{choice.queue}.".startswith(f"{rank.path}.")]
    for number, rank in enumerate(choice.queue_order):
        if number < _ROWS_SHOWN or rank in on_its_path:
            yield queue_row(rank, chosen=rank in on_its_path)
    if any(rank.tied for rank in on_its_path):
        yield "A tie goes to the queue with more pending, then by name. The real scheduler may choose at random."


def _app_lines(choice: Choice) -> Iterator[str]:
    """The first apps of the order, and always the chosen one."""
    if choice.during is Pass.RESERVED:
        yield "Apps with a reservation go before all others, by id."
        return
    shown = [rank for number, rank in enumerate(choice.app_order) if number < _ROWS_SHOWN or rank.app == choice.app]
    for rank in shown:
        yield _row(f"{rank.app}  priority {rank.priority}  {_second_key(rank)}", chosen=rank.app == choice.app)
    if len(shown) < len(choice.app_order):
        yield f"    of {len(choice.app_order):,} waiting"
    if any(rank.tied for rank in choice.app_order if rank.app == choice.app):
        yield "A tie was settled by name here. The real scheduler would choose at random."


def _second_key(rank: AppRank) -> str:
    """What the leaf sorts its apps by, besides their priority.

    A FIFO leaf sorts by `age_stamp`, the time from which the app's age is counted. `load` is then None.
    A fair leaf sorts by `load`, which has the app's share of the leaf's guarantee for each resource.
    """
    if rank.load is None:
        return f"since {span(rank.age_stamp)}"
    return f"load {max(rank.load, default=0):.3g}"


# WAS why.wording.cycles
# What one cycle visited, as a tree of leaves, apps and asks.
#
# The debugger shows it when the user asks about a cycle. The `CycleStory` has the facts, and this file has the words.
# A `LeafVisit`, an `AppVisit` or an `AskVisit` is what the cycle did with one leaf, app or ask.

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
