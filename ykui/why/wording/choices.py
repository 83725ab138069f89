"""The sections that say why a cycle chose this pod, and this node for it.

They are part of the explanation of a running pod, and of a decision that places a pod or reserves a node.
A `Choice` has the facts. Its `during` is the pass that chose, and its `visit` is what that pass did with the pod.
A `QueueRank` or an `AppRank` has the values by which one queue or one app was sorted.
"""

from collections.abc import Iterator

from yksched.explain import AppRank, AskVisit, Choice, NodeVerdict, QueueRank, Walk
from yksched.scheduler import Pass
from ykui.text import Section, plural, span
from ykui.why.wording.nodes import VETOES, veto_counts
from ykui.why.wording.sections import section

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
