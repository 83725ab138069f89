"""What one cycle visited, as a tree of leaves, apps and asks, and why it chose a pod and its node."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from yksched.explain.cycles import (
    AppRank,
    AppVisit,
    AskVisit,
    CycleStory,
    LeafVisit,
    NodeOrder,
    NodeVerdict,
    QueueRank,
    Walk,
)
from yksched.explain.past import Choice
from yksched.results.conditions import is_within
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from ykui.wording.clock import Clock
from ykui.wording.terms import VETOES, and_others, veto_counts
from ykui.wording.text import Explanation, Section, brief, plural, section, share_text, span

_RANKS_SHOWN = 6
_DECISIONS_SHOWN = 3
_GROUPS_SHOWN = 6
_QUEUES_SHOWN = 50
_APPS_SHOWN = 200
NOT_REPRODUCED = (
    "Run again with empty caches, this step decides otherwise. So a cache was wrong, or the policy is not repeatable."
)
GATES = {
    Gate.QUEUE_APPS: "skipped: the queue's maxapplications",
    Gate.USER_APPS: "skipped: the user's or group's maxapplications",
    Gate.BACKOFF: "skipped: backed off",
    Gate.PLACEHOLDER: "waits for a placeholder",
    Gate.USER_LIMIT: "above the user's or group's limit",
    Gate.QUEUE_LIMIT: "above the queue's headroom",
}


def cycle_explanation(story: CycleStory, clock: Clock) -> Explanation:
    title = f"cycle {story.cycle:,} at {clock(story.t)}"
    if not story.is_faithful:
        return Explanation(title, NOT_REPRODUCED)
    parts = section("Where the nodes tried came from", _groups_that_tried_most(story))
    parts += section("Queue order", map(_queue_row, story.queue_order[:_QUEUES_SHOWN]))
    for during in Pass:
        rows = [row for leaf in story.leaves if leaf.during is during for row in _leaf_rows(leaf)]
        parts += section(f"{during.title()} pass", rows)
    return Explanation(title, _headline(story), tuple(parts))


def _headline(story: CycleStory) -> str:
    if not story.leaves:
        return "Nothing was pending."
    apps_tried = sum(app.gate is None for leaf in story.leaves if leaf.during is Pass.NORMAL for app in leaf.apps)
    nodes_tried = sum(app.nodes_tried for app in story.app_visits())
    tried = f"It tried {plural(apps_tried, 'app')} and {plural(nodes_tried, 'node')}."
    decided = [f"{each.op} {each.subject}" for each in story.decisions if each.pod]
    if not decided:
        return f"{tried} It decided nothing."
    return f"{tried} It decided: {', '.join(decided[-_DECISIONS_SHOWN:])}."


def _groups_that_tried_most(story: CycleStory) -> list[str]:
    nodes_tried: Counter[str] = Counter()
    for app in story.app_visits():
        for ask in app.asks:
            if ask.walk:
                nodes_tried[f"{app.app}/{ask.group}"] += ask.walk.tried
    return [f"  {tried:>7,}  {group}" for group, tried in nodes_tried.most_common(_GROUPS_SHOWN) if tried]


def _leaf_rows(leaf: LeafVisit) -> list[str]:
    rows = [f"  {leaf.path}"]
    for app in leaf.apps[:_APPS_SHOWN]:
        rows.append(f"  ├ {app.app}  {GATES[app.gate]}" if app.gate else f"  ├ {app.app}")
        rows += _ask_rows(app)
    if len(leaf.apps) > _APPS_SHOWN:
        rows.append(f"  └ and {plural(len(leaf.apps) - _APPS_SHOWN, 'more app')}")
    return rows


def _ask_rows(app: AppVisit) -> Iterator[str]:
    """Asks that follow each other share a row if their group and outcome are the same."""
    for (_, outcome), same in groupby(app.asks, lambda ask: (ask.group, "; ".join(ask_steps(ask)))):
        first, *others = same
        name = and_others(first.pod.removeprefix(f"{app.app}/"), len(others))
        yield f"  │   {name} ({brief(first.request)}): {outcome or 'not reached'}"


def ask_steps(ask: AskVisit) -> Iterator[str]:
    """All that the cycle did with the ask."""
    if ask.gate:
        yield GATES[ask.gate]
    if own := ask.own_node:
        yield f"its own node is {VETOES[own.veto]}" if own.veto else f"takes {own.node}"
    if walk := ask.walk:
        refusals = veto_counts(walk.passed_over) or "every node is reserved or cordoned"
        yield f"{plural(walk.tried, 'node')} tried, {f'takes {walk.node}' if walk.node else refusals}"
    if picked := ask.picked:
        yield f"{'cannot reserve' if picked.veto else 'reserves'} {picked.node}"
    if ask.search and ask.search.obstacle:
        yield f"preemption fails: {ask.search.obstacle.replace('_', ' ')}"
    elif ask.search:
        yield f"preempts {len(ask.search.victims)} on {ask.search.node}"


def choice_sections(choice: Choice | None) -> list[Section]:
    if choice is None:
        return []
    by_policy = any(rank.own_key is not None for rank in choice.queue_order)
    queue_rule = "the policy's lowest key" if by_policy else "priority, then lowest share"
    return [
        *section("Why this node", _node_lines(choice)),
        *section(f"Queue order ({queue_rule})", _queue_lines(choice)),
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
    if visit.walk and visit.walk.node:
        yield from _by_walk(visit.walk, choice.binpacking)
    elif visit.search and visit.search.victims:
        yield f"Of the nodes that preemption could clear, {visit.search.node} had the fewest, least protected victims."
    elif visit.picked:
        yield f"No node had room for over 2 s. So it reserved {visit.picked.node}, where it would leave the least room."
    elif visit.own_node:
        yield _own_node(visit.own_node, choice.during)


def _by_walk(walk: Walk, binpacking: bool) -> Iterator[str]:
    used, score = f"{walk.node} was {share_text(walk.used)} used", key_text(walk.score)
    if walk.order is NodeOrder.USAGE:
        policy = "bin-packing takes the fullest" if binpacking else "the fair policy takes the emptiest"
        yield f"{used}, and {policy} node that has no veto. Its score was {score}."
    elif walk.order is NodeOrder.POLICY:
        yield f"{used}. The policy's node_score gave it {score}, the lowest of the nodes with no veto."
    else:
        yield f"{used}. Its score was {score}, the lowest of the nodes with no veto. Not all scores matched the usage."
    if walk.ties:
        who = "A tie" if walk.order is NodeOrder.POLICY else "YuniKorn then"
        yield f"{plural(walk.ties, 'other node')} had the same score. {who} goes by name."


def key_text(key: object) -> str:
    """A score, or what a user's policy returned."""
    if isinstance(key, tuple | list):
        return f"({', '.join(map(key_text, key))})"
    return f"{key:.4g}" if isinstance(key, float) else str(key)


def _own_node(verdict: NodeVerdict, during: Pass) -> str:
    veto = f", which is {VETOES[verdict.veto]}" if verdict.veto else ""
    return f"It {'had reserved' if during is Pass.RESERVED else 'requires'} {verdict.node}{veto}."


def _row(text: str, chosen: bool) -> str:
    return f"  {'▸' if chosen else ' '} {text}"


def _queue_row(rank: QueueRank, chosen: bool = False) -> str:
    if rank.own_key is not None:
        return _row(f"{rank.path}  key {key_text(rank.own_key)}", chosen)
    return _row(f"{rank.path}  priority {rank.priority}  share {rank.share:.2f}", chosen)


def _queue_lines(choice: Choice) -> Iterator[str]:
    """The first queues of the order, and always the chosen leaf and the queues above it."""
    on_its_path = [rank for rank in choice.queue_order if is_within(choice.queue, rank.path)]
    for number, rank in enumerate(choice.queue_order):
        if number < _RANKS_SHOWN or rank in on_its_path:
            yield _queue_row(rank, chosen=rank in on_its_path)
    if any(rank.tied and rank.own_key is not None for rank in on_its_path):
        yield "A tie goes by name."
    elif any(rank.tied for rank in on_its_path):
        yield "A tie goes to the queue with more pending, then by name. The real scheduler may choose at random."


def _app_lines(choice: Choice) -> Iterator[str]:
    """The first apps of the order, and always the chosen one."""
    if choice.during is Pass.RESERVED:
        yield "Apps with a reservation go before all others, by id."
        return
    shown = [rank for number, rank in enumerate(choice.app_order) if number < _RANKS_SHOWN or rank.app == choice.app]
    for rank in shown:
        yield _row(f"{rank.app}  {_app_key(rank)}", chosen=rank.app == choice.app)
    if len(shown) < len(choice.app_order):
        yield f"    of {len(choice.app_order):,} waiting"
    for rank in shown:
        if rank.tied and rank.app == choice.app:
            real = " The real scheduler would choose at random." if rank.own_key is None else ""
            yield f"A tie was settled by name here.{real}"


def _app_key(rank: AppRank) -> str:
    """What the leaf sorts its apps by."""
    if rank.own_key is not None:
        return f"the policy's key {key_text(rank.own_key)}"
    second = f"since {span(rank.age_stamp)}" if rank.load is None else f"load {max(rank.load, default=0):.3g}"
    return f"priority {rank.priority}  {second}"
