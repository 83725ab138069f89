"""The story of a cycle as a tree of visits, through which a cursor moves as a debugger's does through calls."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import groupby, pairwise
from typing import NamedTuple

from yksched.decisions import Decision, Op
from yksched.explain.cycles import AppVisit, AskVisit, CycleStory, LeafVisit
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.predicates import Veto

CHOICES = (Op.ALLOCATE, Op.RESERVE, Op.REPLACE)  # A cycle makes at most one of these, and ends with it.
_SHORTEST_FOLDED_RUN = 4


class Level(StrEnum):
    CYCLE = auto()
    PASS = auto()
    QUEUE = auto()
    APP = auto()
    POD = auto()
    NODE = auto()
    RESERVATION = auto()  # After its walk, a pod tries to reserve a node.
    SEARCH = auto()  # For victims.
    END = auto()  # The cycle is over.


class Miss(StrEnum):
    """Why a visit came to nothing, where no gate and no veto says so."""

    NO_OPEN_NODE = auto()
    NO_REQUIRED_NODE = auto()
    OVERDRAWN = auto()  # The node would take the pod, but a queue refuses to be charged for it.
    NO_SWAP = auto()


Refusal = Gate | Veto | Miss


class Tried(NamedTuple):
    apps: int = 0
    nodes: int = 0


_NOTHING, _ONE_APP, _ONE_NODE = Tried(), Tried(apps=1), Tried(nodes=1)


def _total(parts: list[Tried]) -> Tried:
    return Tried(*map(sum, zip(*parts, strict=True)))


class Visit:
    """One step of a cycle, with the steps inside it. A *fold* holds a run of siblings that all went the same way."""

    def __init__(
        self,
        level: Level,
        name: str,
        children: list[Visit] | None = None,
        *,
        leaf: LeafVisit | None = None,
        ask: AskVisit | None = None,
        own: Tried = _NOTHING,
        refusals: frozenset[Refusal] = frozenset(),
        decision: Decision | None = None,
        is_fold: bool = False,
    ) -> None:
        self.level = level  # A fold has that of its members.
        self.name = name
        self.leaf = leaf
        self.ask = ask
        self.is_fold = is_fold
        self.parent: Visit | None = None
        self.index = 0  # Among its parent's children.
        self.own = own  # What the cycle counts on arriving here.
        # These three include all that is inside it.
        self.tried = own
        self.refusals = refusals
        self.decision = decision  # The last that it made.
        self._children: list[Visit] | None = None
        if children:
            self.tried = _total([own, *(child.tried for child in children)])
            self.refusals = refusals.union(*(child.refusals for child in children))
            self.decision = next((child.decision for child in reversed(children) if child.decision), decision)
            self._adopt(children if is_fold else _folded(children))

    @property
    def children(self) -> list[Visit]:
        """Those of a pod are made when they are first needed, since there is one for each node."""
        if self._children is None and self.ask:
            self._adopt(_folded(list(_steps_of_ask(self.ask, self.decision))))
        return self._children or []

    @property
    def has_children(self) -> bool:
        if self.ask:
            return bool((self.ask.nodes and self.ask.nodes.reached) or self.ask.search)
        return bool(self._children)

    def _adopt(self, children: list[Visit]) -> None:
        self._children = children
        for index, child in enumerate(children):
            child.parent, child.index = self, index

    def members(self) -> Iterator[Visit]:
        """Its children, with the folds opened."""
        for child in self.children:
            yield from child.children if child.is_fold else [child]

    def path(self) -> list[Visit]:
        """From the cycle down to this visit."""
        return [*self.parent.path(), self] if self.parent else [self]

    def enclosing(self, level: Level) -> Visit | None:
        """The visit of this level that it is, or is inside."""
        return next((each for each in self.path() if each.level is level and not each.is_fold), None)

    def down_to(self, level: Level) -> Iterator[Visit]:
        """The queues, apps or pods inside it, in order."""
        for child in self.members():
            if child.level is level:
                yield child
            elif child.level is not Level.POD:
                yield from child.down_to(level)

    def tried_so_far(self) -> Tried:
        """What the cycle has counted when it arrives here."""
        path = self.path()
        earlier = [each.tried for parent, child in pairwise(path) for each in parent.children[: child.index]]
        return _total([*earlier, *(each.own for each in path)])

    def order(self) -> list[int]:
        """A sort key, by which an earlier visit goes first."""
        return [each.index for each in self.path()]

    # Each move returns None if it would leave the cycle.

    def into(self) -> Visit | None:
        return self.children[0] if self.children else self.over()

    def over(self) -> Visit | None:
        if self.parent is None:
            return self.children[-1]
        if self.index + 1 < len(self.parent.children):
            return self.parent.children[self.index + 1]
        return None if self.level is Level.END else self.parent.over()

    def out(self) -> Visit | None:
        """To the first visit after the one that it is in."""
        return self.parent.over() if self.parent and self.level is not Level.END else self.over()

    def back_into(self) -> Visit | None:
        """The reverse of `into`."""
        earlier = self.back_over()
        while self.index and earlier and earlier.children:
            earlier = earlier.children[-1]
        return earlier

    def back_over(self) -> Visit | None:
        return self.parent.children[self.index - 1] if self.parent and self.index else self.parent

    def back_out(self) -> Visit | None:
        return self.parent or self


def _folded(visits: list[Visit]) -> list[Visit]:
    """The first of a long run stays in view, as an example of the rest."""
    if len(visits) < _SHORTEST_FOLDED_RUN:
        return visits
    result: list[Visit] = []
    for _, same in groupby(visits, lambda visit: visit if visit.decision else (visit.level, visit.refusals)):
        first, *rest = same
        is_long = 1 + len(rest) >= _SHORTEST_FOLDED_RUN
        result += [first, Visit(first.level, "", rest, is_fold=True)] if is_long else [first, *rest]
    return result


def choice_of(story: CycleStory) -> Decision | None:
    return next((decision for decision in story.decisions if decision.op in CHOICES), None)


def visits_of(story: CycleStory) -> Visit:
    """The root of the tree. Its children are the passes, and then the end."""
    choice = choice_of(story)
    passes = []
    for during, leaves in groupby(story.leaves, lambda leaf: leaf.during):
        queues = [_queue(leaf, story, choice if leaf is story.leaves[-1] else None) for leaf in leaves]
        passes.append(Visit(Level.PASS, during, queues))
    return Visit(Level.CYCLE, str(story.cycle), [*passes, Visit(Level.END, "end")])


def _queue(leaf: LeafVisit, story: CycleStory, choice: Decision | None) -> Visit:
    apps = [_app(app, leaf.during, story, choice if app is leaf.apps[-1] else None) for app in leaf.apps]
    return Visit(Level.QUEUE, leaf.path, apps, leaf=leaf)


def _app(app: AppVisit, during: Pass, story: CycleStory, choice: Decision | None) -> Visit:
    if app.gate:
        return Visit(Level.APP, app.app, refusals=frozenset([app.gate]))
    if during is not Pass.PLACEHOLDER:
        pods = [_pod(ask, story, choice) for ask in app.asks]
        return Visit(Level.APP, app.app, pods, own=_ONE_APP if during is Pass.NORMAL else _NOTHING)
    if choice is None:
        return Visit(Level.APP, app.app, refusals=frozenset([Miss.NO_SWAP]))
    return Visit(Level.APP, app.app, [Visit(Level.POD, choice.subject, decision=choice)])


def _pod(ask: AskVisit, story: CycleStory, choice: Decision | None) -> Visit:
    decision = choice if choice and choice.pod == ask.pod else None
    if decision is None and ask.search and ask.search.victims:  # On a required node, that does not end the cycle.
        decision = next((each for each in story.decisions if each.by == ask.pod), None)
    visit = Visit(Level.POD, ask.pod, ask=ask, refusals=_refusals_of(ask, decision), decision=decision)
    if ask.walk:
        visit.tried = Tried(nodes=ask.walk.tried)
    return visit


def _refusals_of(ask: AskVisit, decision: Decision | None) -> frozenset[Refusal]:
    if ask.gate:
        return frozenset([ask.gate])
    if decision and decision.op is Op.ALLOCATE:
        return frozenset()
    if ask.walk is None:
        return frozenset([(ask.own_node.veto or Miss.OVERDRAWN) if ask.own_node else Miss.NO_REQUIRED_NODE])
    vetoes: set[Refusal] = {veto for veto in ask.walk.passed_over if veto is not Veto.TOO_SMALL}
    if ask.walk.tried > sum(count for veto, count in ask.walk.passed_over.items() if veto in vetoes):
        vetoes.add(Miss.OVERDRAWN)
    if ask.own_node and ask.own_node.veto:
        vetoes.add(ask.own_node.veto)
    return frozenset(vetoes or ask.walk.passed_over or [Miss.NO_OPEN_NODE])


def _steps_of_ask(ask: AskVisit, decision: Decision | None) -> Iterator[Visit]:
    start = decision if decision and decision.op is Op.ALLOCATE else None
    if ask.own_node:
        yield _node(ask.own_node.node, ask.own_node.veto, start, _NOTHING)
    for name, veto in ask.nodes.walked() if ask.nodes else ():
        yield _node(name, veto, start, _NOTHING if veto is Veto.TOO_SMALL else _ONE_NODE)
    if ask.picked and ask.picked.veto:
        yield Visit(Level.RESERVATION, ask.picked.node, refusals=frozenset([ask.picked.veto]))
    elif ask.picked:
        yield Visit(Level.RESERVATION, ask.picked.node, decision=decision)
    if ask.search:
        yield Visit(Level.SEARCH, ask.search.node or "", decision=decision if ask.search.victims else None)


def _node(name: str, veto: Veto | None, start: Decision | None, own: Tried) -> Visit:
    if start and start.node == name:
        return Visit(Level.NODE, name, own=own, decision=start)
    return Visit(Level.NODE, name, own=own, refusals=frozenset([veto or Miss.OVERDRAWN]))
