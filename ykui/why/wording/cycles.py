"""What a cycle visited, and why it chose as it did."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from yksched.explain.visits import AppRank, AppVisit, AskVisit, Choice, CycleStory, QueueRank
from yksched.scheduler.cycle import Pass
from yksched.scheduler.passes.gates import Gate
from ykui.text import Explanation, Section, brief, clock, plural, sections, span
from ykui.why.wording.blockers import VETOES, veto_counts

_SHOWN = 6
_MOST_APPS = 200
_GATES = {
    Gate.QUEUE_APPS: "skipped: the queue's maxapplications",
    Gate.USER_APPS: "skipped: the user's or group's maxapplications",
    Gate.BACKOFF: "skipped: backed off",
    Gate.PLACEHOLDER: "waits for a placeholder",
    Gate.USER_LIMIT: "above the user's or group's limit",
    Gate.QUEUE_LIMIT: "above the queue's headroom",
}
_RANDOM = "A tie was settled by name here; the real scheduler would choose at random."


def choice_sections(choice: Choice | None) -> tuple[Section, ...]:
    if choice is None:
        return ()
    return sections(
        ("Why this node", _node_lines(choice)),
        ("Queue order (priority, then lowest share)", _queue_lines(choice)),
        (f"App order in {choice.queue}", _app_lines(choice)),
    )


def _node_lines(choice: Choice) -> Iterator[str]:
    visit = choice.visit
    if visit is None:
        yield "A real pod takes the first placeholder of its task group, by name, whose node its predicates accept."
        return
    walk = visit.walk
    if walk and walk.node:
        policy = "bin-packing takes the fullest" if choice.binpacking else "the fair policy takes the emptiest"
        yield f"{walk.node} was {walk.used:.0%} used, and {policy} node that has no veto."
        if walk.ties:
            yield f"{plural(walk.ties, 'other node')} had the same score; nodes tie by name, in YuniKorn too."
    elif visit.hunt and visit.hunt.victims:
        yield f"Of the nodes that preemption could clear, {visit.hunt.node} cost the fewest, least protected victims."
    elif visit.picked:
        yield f"No node had room for over 2 s, so it reserved {visit.picked[0]}, which would have the least left over."
    elif visit.own_node:
        how = "had reserved" if choice.during is Pass.RESERVED else "requires"
        veto = f", which is {VETOES[visit.own_node[1]]}" if visit.own_node[1] else ""
        yield f"It {how} {visit.own_node[0]}{veto}."
    if walk and walk.passed_over:
        examples = ", ".join(f"{name} ({VETOES[veto]})" for name, veto in walk.examples)
        yield f"Passed over: {veto_counts(walk.passed_over)}. First among them: {examples}."
    if choice.failed_before:
        yield f"{plural(choice.failed_before, 'other pod')} had been tried first in this cycle, in vain."


def _queue_line(rank: QueueRank, mark: str = " ") -> str:
    return f"  {mark} {rank.path}  priority {rank.priority}  share {rank.share:.2f}"


def _queue_lines(choice: Choice) -> Iterator[str]:
    own = [rank for rank in choice.queue_order if f"{choice.queue}.".startswith(f"{rank.path}.")]
    for number, rank in enumerate(choice.queue_order):
        if number < _SHOWN or rank in own:
            yield _queue_line(rank, "▸" if rank in own else " ")
    if any(rank.tied for rank in own):
        yield "Tied on both: the larger backlog, then the name, went first. The real scheduler may choose at random."


def _app_key(rank: AppRank) -> str:
    if rank.load is None:
        return f"priority {rank.priority}  since {span(rank.age_stamp)}"
    return f"priority {rank.priority}  load {max(rank.load, default=0):.3g}"


def _app_lines(choice: Choice) -> Iterator[str]:
    if choice.during is Pass.RESERVED:
        yield "Apps with a reservation go before all others, by id."
        return
    for number, rank in enumerate(choice.app_order):
        if number < _SHOWN or rank.app == choice.app:
            yield f"  {'▸' if rank.app == choice.app else ' '} {rank.app}  {_app_key(rank)}"
    if len(choice.app_order) > _SHOWN + 1:
        yield f"    of {len(choice.app_order):,} waiting"
    if any(rank.tied for rank in choice.app_order if rank.app == choice.app):
        yield _RANDOM


def cycle_explanation(story: CycleStory) -> Explanation:
    apps = [(leaf, app) for leaf in story.leaves for app in leaf.apps]
    apps_tried = sum(leaf.during is Pass.NORMAL and not app.gate for leaf, app in apps)
    nodes_tried = sum(app.nodes_tried for _, app in apps)
    decided = [f"{each.op} {each.subject}" for each in story.decisions if each.pod]
    outcome = f"It wrote: {', '.join(decided[-3:])}." if decided else "It decided nothing."
    headline = f"It tried {plural(apps_tried, 'app')} and {plural(nodes_tried, 'node')}. {outcome}"
    return Explanation(
        f"cycle {story.cycle:,} at {clock(story.t)}",
        headline if story.leaves else "Nothing was pending.",
        sections(
            ("Where the nodes tried came from", _costliest(story)),
            ("Queue order", map(_queue_line, story.queue_order[:50])),
            *((f"{during.title()} pass", _tree(story, during)) for during in Pass),
        ),
    )


def _costliest(story: CycleStory) -> Iterator[str]:
    cost: Counter[str] = Counter()
    for app in (app for leaf in story.leaves for app in leaf.apps):
        for ask in app.asks:
            cost[f"{app.app}/{ask.group}"] += ask.walk.tried if ask.walk else 0
    yield from (f"  {tried:>7,}  {group}" for group, tried in cost.most_common(_SHOWN) if tried)


def _tree(story: CycleStory, during: Pass) -> Iterator[str]:
    for leaf in (leaf for leaf in story.leaves if leaf.during is during):
        yield f"  {leaf.path}"
        for app in leaf.apps[:_MOST_APPS]:
            yield f"  ├ {app.app}" + (f"  {_GATES[app.gate]}" if app.gate else "")
            yield from _ask_lines(app)
        if len(leaf.apps) > _MOST_APPS:
            yield f"  └ and {plural(len(leaf.apps) - _MOST_APPS, 'more app')}"


def _ask_lines(app: AppVisit) -> Iterator[str]:
    """Neighbours that fared alike share a line."""
    for (_, verdict), run in groupby(app.asks, lambda ask: (ask.group, _verdict(ask))):
        first, *others = run
        name = first.pod.removeprefix(f"{app.app}/") + (f" and {len(others):,} like it" if others else "")
        yield f"  │   {name} ({brief(first.request)}): {verdict}"


def _verdict(ask: AskVisit) -> str:
    parts = [_GATES[ask.gate]] if ask.gate else []
    if ask.own_node:
        parts.append(f"its own node {VETOES[ask.own_node[1]]}" if ask.own_node[1] else f"takes {ask.own_node[0]}")
    if walk := ask.walk:
        result = f"takes {walk.node}" if walk.node else veto_counts(walk.passed_over) or "no open node"
        parts.append(f"{plural(walk.tried, 'node')} tried, {result}")
    if ask.picked:
        parts.append(f"cannot reserve {ask.picked[0]}" if ask.picked[1] else f"reserves {ask.picked[0]}")
    if hunt := ask.hunt:
        parts.append(
            f"preemption fails: {hunt.obstacle.replace('_', ' ')}"
            if hunt.obstacle
            else f"preempts {len(hunt.victims)} on {hunt.node}"
        )
    return "; ".join(parts) or "not reached"
