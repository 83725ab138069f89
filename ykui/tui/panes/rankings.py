"""The rankings beside a cycle's visits: queues, apps, nodes and victims, each in the order that the scheduler saw."""

from collections.abc import Iterable

from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.explain.cycles import AppRank, AskVisit, LeafVisit, QueueRank, VictimRank, VictimSearch, score_of
from yksched.explain.rankings import NodeRank, NodeRanking
from yksched.explain.visits import Level, Miss, Visit
from yksched.resources import nonzero
from yksched.scheduler.cycle import Pass
from yksched.scheduler.predicates import Veto
from ykui.playback.inside import Inspection
from ykui.playback.state import Subject
from ykui.tui.widgets.charts import Usage
from ykui.tui.widgets.ranking import Cell, RankColumn, Ranking, RankingPage
from ykui.tui.widgets.theme import Tone, Toned, decision_tone
from ykui.wording import visits as words
from ykui.wording.clock import Clock
from ykui.wording.cycles import key_text
from ykui.wording.text import brief, ordered, rounded, share_text

_ROOM_FOR_SEVERAL = 22  # With fewer lines, only the ranking at the cursor is shown.
_NOT_REACHED = Toned("not reached", Tone.DIM)


def ranking_pages(inside: Inspection, lines: int, first: int | None) -> tuple[tuple[RankingPage, ...], int]:
    """The rankings on the way to the cursor, as many as fit, and the index of the cursor's own. That one scrolls."""
    at = inside.decider if inside.at.level in (Level.CYCLE, Level.END) and inside.decider else inside.at
    rankings = _rankings_at(inside, at)
    if not rankings:
        return (), 0
    own_level = {Level.PASS: Level.QUEUE, Level.POD: Level.NODE, Level.RESERVATION: Level.NODE}.get(at.level, at.level)
    own = rankings.get(own_level) or list(rankings.values())[-1]
    others = [each for each in rankings.values() if each is not own] if lines >= _ROOM_FOR_SEVERAL else []
    spare = lines - len(others)  # A blank line parts two rankings.
    for_others = spare - min(own.lines, spare * 3 // 5)
    heights = {}
    for done, other in enumerate(sorted(others, key=lambda each: each.lines)):
        heights[other.title] = min(other.lines, for_others // (len(others) - done))
        for_others -= heights[other.title]
    shown = [each for each in rankings.values() if each is own or each.title in heights]
    own_page = own.page(spare - sum(heights.values()), first)
    return tuple(own_page if each is own else each.page(heights[each.title]) for each in shown), shown.index(own)


def _rankings_at(inside: Inspection, at: Visit) -> dict[Level, Ranking]:
    example = at.children[0] if at.is_fold else at
    queue, pod = example.enclosing(Level.QUEUE), example.enclosing(Level.POD)
    rankings = {Level.QUEUE: _queues(inside, at)} if inside.story.queue_order else {}
    if queue and queue.leaf:
        rankings[Level.APP] = _apps(inside, at, queue, queue.leaf)
    if pod and pod.ask and pod.ask.nodes:
        rankings[Level.NODE] = _nodes(inside, at, pod, pod.ask, pod.ask.nodes)
    if pod and pod.ask and pod.ask.search and (pod.ask.search.candidates or at.level is Level.SEARCH):
        rankings[Level.SEARCH] = _victims(inside, pod.name, pod.ask.search)
    return rankings


def _name_at(visit: Visit | None, level: Level) -> str | None:
    enclosing = visit.enclosing(level) if visit else None
    return enclosing.name if enclosing else None


def verdict_cell(visit: Visit | None) -> Toned:
    if visit is None:
        return _NOT_REACHED
    if visit.decision:
        return Toned(words.verdict(visit), decision_tone(visit.decision.op))
    is_refused = visit.level is Level.SEARCH or any(isinstance(each, Veto) for each in visit.refusals)
    return Toned(words.verdict(visit), Tone.BAD if is_refused else Tone.WARN)


def _short_verdict(visit: Visit | None) -> Toned:
    """Without the node, which has a ranking of its own."""
    cell = verdict_cell(visit)
    return evolve(cell, text=cell.text.split()[0]) if visit and visit.decision else cell


def _place(number: int) -> Toned:
    return Toned(f"{number:,}", Tone.DIM)


def _queues(inside: Inspection, at: Visit) -> Ranking:
    order = inside.story.queue_order
    during = at.enclosing(Level.PASS) or inside.root.children[-2]
    visits = {visit.name: visit for visit in during.members()}
    by_policy = order[0].own_key is not None
    parents = {rank.path.rpartition(".")[0] for rank in order}

    def cells(index: int) -> tuple[Cell, ...]:
        rank = order[index]
        parent, _, name = rank.path.rpartition(".")
        place = sum(each.path.rpartition(".")[0] == parent for each in order[: index + 1])
        return (
            _place(place),
            Toned("  " * (rank.path.count(".") - 1) + name, link=Subject("queue", rank.path)),
            Toned(brief(rank.usage) or "0"),
            Toned(str(rank.priority)),
            Toned(key_text(rank.own_key) if by_policy else f"{rank.share:.3f}"),
            Toned("") if rank.path in parents else _short_verdict(visits.get(rank.path)),
        )

    return Ranking(
        title="Queues",
        note="the policy's lowest queue_key first" if by_policy else "siblings by priority and by lowest share",
        columns=_columns(
            "queue", RankColumn("uses"), _priority_column(order), RankColumn("key" if by_policy else "share", True)
        ),
        names=[rank.path for rank in order],
        cells=cells,
        at_cursor=[_name_at(at, Level.QUEUE)],
        chosen=[_name_at(inside.decider, Level.QUEUE)],
        golden=[inside.golden.queue],
    )


def _priority_column(order: Iterable[QueueRank | AppRank | VictimRank]) -> RankColumn:
    """It stays if it bears on the order."""
    return RankColumn("priority", is_number=True, drop_rank=0 if len({rank.priority for rank in order}) > 1 else 2)


def _moment(at: int, clock: Clock) -> str:
    return clock.cell(at).replace(".000", "")


def _columns(name: str, *between: RankColumn) -> tuple[RankColumn, ...]:
    return RankColumn("#", is_number=True), RankColumn(name), *between, RankColumn("verdict")


def _apps(inside: Inspection, at: Visit, queue: Visit, leaf: LeafVisit) -> Ranking:
    visits = {visit.name: visit for visit in queue.members()}
    order = list(leaf.order)
    key, note = _app_key_words(order[0]) if order else ("", "")
    if leaf.during is Pass.RESERVED:
        order = sorted((rank for rank in order if rank.is_reserving), key=lambda rank: rank.app)
        note = "those with a reservation, by id"
    elif leaf.during is Pass.PLACEHOLDER:
        order = [rank for rank in order if rank.has_placeholders]
        note = f"those with placeholders, {note}"

    def cells(index: int) -> tuple[Cell, ...]:
        rank = order[index]
        return (
            _place(index + 1),
            Toned(rank.app, link=Subject("app", rank.app)),
            Toned(brief(rank.usage) or "0"),
            Toned(str(rank.priority)),
            Toned(_app_score(rank, inside.clock)),
            _short_verdict(visits.get(rank.app)),
        )

    return Ranking(
        title=f"Apps in {leaf.path}",
        note=note,
        columns=_columns("app", RankColumn("uses"), _priority_column(order), RankColumn(key, is_number=True)),
        names=[rank.app for rank in order],
        cells=cells,
        at_cursor=[_name_at(at, Level.APP)],
        chosen=[_name_at(inside.decider, Level.APP)],
        golden=[inside.golden.app],
    )


def _app_key_words(rank: AppRank) -> tuple[str, str]:
    """The title of the column, and the rule."""
    if rank.own_key is not None:
        return "key", "the policy's lowest app_key first"
    if rank.load is None:
        return "since", "by priority and by age"
    return "load", "by priority and by lowest load"


def _app_score(rank: AppRank, clock: Clock) -> str:
    if rank.own_key is not None:
        return key_text(rank.own_key)
    if rank.load is None:
        return _moment(rank.age_stamp, clock)
    return key_text(float(max(rank.load, default=0)))


def _nodes(inside: Inspection, at: Visit, pod: Visit, ask: AskVisit, nodes: NodeRanking) -> Ranking:
    wanted = [name for name in ordered(nonzero(ask.request)) if name != "pods"]
    decided = pod.decision.node if pod.decision else None
    chosen = ask.search.node if ask.search and ask.search.victims else decided  # A victim can be on another node.
    lacks_scores = inside.story.has_node_policy and not (ask.walk and ask.walk.node)

    def cells(index: int) -> tuple[Cell, ...]:
        rank = nodes[index]
        has_score = rank.place and not lacks_scores
        return (
            _place(rank.place) if rank.place else Toned("own" if rank.is_own else "", Tone.DIM),
            Toned(rank.node, link=Subject("node", rank.node)),
            Usage(rank.used),
            Toned(share_text(rank.used)),
            *(_free_cell(name, rank.free.get(name, 0), ask.request[name]) for name in wanted),
            Toned(key_text(score_of(rank.score)) if has_score else "-"),
            *([Toned(f"{rank.slack:.3f}")] if ask.picked else []),
            _node_verdict(rank, pod.decision if rank.node == chosen else None),
        )

    free = [RankColumn(f"free {_short(name)}", is_number=True, drop_rank=1) for name in wanted]
    slack = [RankColumn("slack", is_number=True)] if ask.picked else []
    return Ranking(
        title=f"Nodes for {brief(ask.request)}",
        note=_node_rule(inside, ask, lacks_scores),
        columns=_columns(
            "node", RankColumn("", drop_rank=2), RankColumn("used", True), *free, RankColumn("score", True), *slack
        ),
        names=nodes.names,
        cells=cells,
        at_cursor=[at.name] if at.level in (Level.NODE, Level.RESERVATION) else (),
        chosen=[chosen],
        golden=[node for name, node in inside.golden.nodes if name == pod.name][:1],
    )


def _node_rule(inside: Inspection, ask: AskVisit, lacks_scores: bool) -> str:
    if ask.walk is None:
        return "it asks only its own node"
    if ask.search and ask.search.victims:
        return "none fits, so it preempts"
    if ask.picked:
        return "none fits; lowest slack reserved" if not ask.picked.veto else f"it cannot reserve {ask.picked.node}"
    if lacks_scores:
        return "none fits, so node_score was not asked"
    if inside.story.has_node_policy:
        return "the policy's lowest node_score first"
    return f"lowest score first ({'binpacking' if inside.story.binpacking else 'fair'})"


def _short(resource: str) -> str:
    return {"vcore": "cpu", "memory": "mem"}.get(resource) or resource.rpartition("/")[2]


def _free_cell(resource: str, free: int, asked: int) -> Toned:
    return Toned(rounded(resource, free), Tone.BAD if free < asked else Tone.PLAIN)


def _node_verdict(rank: NodeRank, decision: Decision | None) -> Toned:
    """`decision` is what the cycle did with this node. In brackets: what it would have said, had it been asked."""
    if decision and decision.op is Op.ALLOCATE:
        return Toned("fits", Tone.GOOD)
    if decision:
        return Toned("waits here", Tone.WARN)
    if not rank.is_reached:
        refusal = words.REFUSALS[rank.veto].removesuffix(" for another pod") if rank.veto else "fits"
        return Toned(f"({refusal})", Tone.DIM)
    return Toned(words.REFUSALS[rank.veto or Miss.OVERDRAWN], Tone.BAD)


def _victims(inside: Inspection, pod: str, search: VictimSearch) -> Ranking:
    order = search.candidates
    taken = {victim.pod for victim in search.victims}
    last_taken = max((index for index, rank in enumerate(order) if rank.pod in taken), default=len(order))
    by_policy = bool(order) and order[0].own_key is not None

    def cells(index: int) -> tuple[Cell, ...]:
        rank = order[index]
        spared = Toned("passed over", Tone.WARN) if index < last_taken else Toned("not needed", Tone.DIM)
        protections = ["originator"] * rank.originator + ["not preemptible"] * (not rank.preemptible)
        return (
            _place(index + 1),
            Toned(rank.pod, link=Subject("pod", rank.pod)),
            Toned(rank.queue),
            Toned(brief(rank.request)),
            Toned(str(rank.priority)),
            Toned(", ".join(protections)),
            Toned(key_text(rank.own_key) if by_policy else _moment(rank.created, inside.clock)),
            Toned("preempted", Tone.BAD) if rank.pod in taken else spared,
        )

    between = (
        RankColumn("queue", drop_rank=4),
        RankColumn("holds"),
        _priority_column(order),
        RankColumn("", drop_rank=3),
    )
    return Ranking(
        title=f"Victims on {search.node}" if search.node else "Victims",
        note=f"the search {words.search_outcome(search)}" if search.obstacle else _victim_rule(search, by_policy),
        columns=_columns("pod", *between, RankColumn("key" if by_policy else "created", is_number=True)),
        names=[rank.pod for rank in order],
        cells=cells,
        chosen=taken,
        golden={victim for victim, by in inside.golden.victims if by == pod},
    )


def _victim_rule(search: VictimSearch, by_policy: bool) -> str:
    if by_policy:
        return "the policy's lowest victim_key first"
    return "unprotected first, by lowest priority" if search.required else "unprotected first, and newest first"
