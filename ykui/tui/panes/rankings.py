"""The rankings beside a cycle's visits: queues, apps, nodes and victims, each in the order that the scheduler saw."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from attrs import frozen
from rich.cells import cell_len

from yksched.explain.cycles import AppRank, AskVisit, LeafVisit, VictimSearch, score_of
from yksched.explain.rankings import NodeRank, NodeRanking
from yksched.explain.visits import Level, Miss, Visit, choice_of
from yksched.resources import nonzero
from yksched.scheduler.cycle import Pass
from yksched.scheduler.predicates import Veto
from ykui.playback.inside import Inspection
from ykui.tui.widgets.charts import Usage, usage_bar
from ykui.tui.widgets.lines import Line, blank, cut, fit, styled
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SELECTED, Tone, Toned, decision_tone
from ykui.wording import visits as words
from ykui.wording.cycles import key_text
from ykui.wording.text import brief, clock, ordered, plural, rounded, share_text

_GAP = 2
_BAR = 10
_NARROWEST = 8
_HEADING_LINES = 2
_ROOM_FOR_SEVERAL = 22  # With fewer lines, only the ranking at the cursor is shown.
_NOT_REACHED = Toned("not reached", Tone.DIM)

Cell = Toned | Usage


class _Column(NamedTuple):
    title: str
    is_number: bool = False
    drop_rank: int = 0  # If room is short, the highest goes first. With 0 it stays.


class _Row(NamedTuple):
    cells: tuple[Cell, ...]
    is_at_cursor: bool
    is_chosen: bool
    is_golden: bool


@frozen
class RankingPage:
    """The rows of a ranking that are in view. A number stands for so many that are left out."""

    title: str
    note: str
    columns: tuple[_Column, ...]
    rows: tuple[_Row | int, ...]
    first: int  # The index at which the unbroken part begins.


@frozen(kw_only=True)
class _Ranking:
    title: str
    note: str
    columns: tuple[_Column, ...]
    names: Sequence[str]
    cells: Callable[[int], tuple[Cell, ...]]
    at_cursor: Collection[str | None] = ()
    chosen: Collection[str | None] = ()
    golden: Collection[str | None] = ()

    @property
    def lines(self) -> int:
        return _HEADING_LINES + len(self.names) if self.names else 1

    def page(self, lines: int, first: int | None = None) -> RankingPage:
        """The rows from `first`, or else those around the cursor. Marked rows are kept, however far off they are."""
        room, count = max(1, lines - _HEADING_LINES), len(self.names)
        marked = [self._last_index(names) for names in (self.at_cursor, self.chosen, self.golden)]
        kept = [index for index in marked if index is not None]
        for size in range(room, 0, -1):
            start = _start_near(marked[0] or 0, size) if first is None else first
            start = max(0, min(start, count - size))
            rows = _with_gaps({*range(start, min(count, start + size)), *kept}, count)
            if len(rows) <= room:
                break
        else:
            rows = [*sorted(set(kept))]
        shown = tuple(self._row(each) if isinstance(each, int) else len(each) for each in rows)
        return RankingPage(self.title, self.note, self.columns, shown, start)

    def _last_index(self, names: Collection[str | None]) -> int | None:
        return max((self.names.index(name) for name in names if name in self.names), default=None)

    def _row(self, index: int) -> _Row:
        name = self.names[index]
        return _Row(self.cells(index), name in self.at_cursor, name in self.chosen, name in self.golden)


def _start_near(index: int, size: int) -> int:
    return 0 if index < size else index - size // 2


def _with_gaps(indexes: set[int], count: int) -> list[int | range]:
    rows: list[int | range] = []
    following = 0
    for index in [*sorted(indexes), count]:
        gap = range(following, index)
        rows += [gap] if len(gap) > 1 else gap
        rows += [index] if index < count else []
        following = index + 1
    return rows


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


def _rankings_at(inside: Inspection, at: Visit) -> dict[Level, _Ranking]:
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


def _place(number: int) -> Toned:
    return Toned(f"{number:,}", Tone.DIM)


def _queues(inside: Inspection, at: Visit) -> _Ranking:
    order = inside.story.queue_order
    during = at.enclosing(Level.PASS) or inside.root.children[-2]
    visits = {visit.name: visit for visit in during.members()}
    by_policy = order[0].own_key is not None
    parents = {rank.path.rpartition(".")[0] for rank in order}

    def cells(index: int) -> tuple[Cell, ...]:
        rank = order[index]
        parent = rank.path.rpartition(".")[0]
        place = sum(each.path.rpartition(".")[0] == parent for each in order[: index + 1])
        return (
            _place(place),
            Toned(" " * (rank.path.count(".") - 1) + rank.path),
            Toned(brief(rank.usage) or "0"),
            Toned(str(rank.priority)),
            Toned(key_text(rank.own_key) if by_policy else f"{rank.share:.3f}"),
            Toned("") if rank.path in parents else verdict_cell(visits.get(rank.path)),
        )

    return _Ranking(
        title="Queues",
        note="the policy's lowest queue_key first" if by_policy else "siblings by priority and by lowest share",
        columns=_columns(
            "queue", _Column("uses", drop_rank=1), _PRIORITY, _Column("key" if by_policy else "share", True)
        ),
        names=[rank.path for rank in order],
        cells=cells,
        at_cursor=[_name_at(at, Level.QUEUE)],
        chosen=[_name_at(inside.decider, Level.QUEUE)],
        golden=[inside.golden.queue],
    )


_PRIORITY = _Column("priority", is_number=True, drop_rank=2)


def _columns(name: str, *between: _Column) -> tuple[_Column, ...]:
    return _Column("#", is_number=True), _Column(name), *between, _Column("verdict")


def _apps(inside: Inspection, at: Visit, queue: Visit, leaf: LeafVisit) -> _Ranking:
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
            Toned(rank.app),
            Toned(brief(rank.usage) or "0"),
            Toned(str(rank.priority)),
            Toned(_app_score(rank)),
            verdict_cell(visits.get(rank.app)),
        )

    return _Ranking(
        title=f"Apps in {leaf.path}",
        note=note,
        columns=_columns("app", _Column("uses", drop_rank=1), _PRIORITY, _Column(key, is_number=True)),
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


def _app_score(rank: AppRank) -> str:
    if rank.own_key is not None:
        return key_text(rank.own_key)
    if rank.load is None:
        return clock(rank.age_stamp) if rank.age_stamp >= 0 else f"-{clock(-rank.age_stamp)}"
    return key_text(float(max(rank.load, default=0)))


def _nodes(inside: Inspection, at: Visit, pod: Visit, ask: AskVisit, nodes: NodeRanking) -> _Ranking:
    wanted = [name for name in ordered(nonzero(ask.request)) if name != "pods"]
    chosen = pod.decision.node if pod.decision and pod.decision is choice_of(inside.story) else None
    lacks_scores = inside.story.has_node_policy and not (ask.walk and ask.walk.node)

    def cells(index: int) -> tuple[Cell, ...]:
        rank = nodes[index]
        has_score = rank.place and not lacks_scores
        return (
            Toned("own", Tone.DIM) if rank.is_own else _place(rank.place) if rank.place else Toned(""),
            Toned(rank.node),
            Usage(rank.used),
            Toned(share_text(rank.used)),
            *(_free_cell(name, rank.free.get(name, 0), ask.request[name]) for name in wanted),
            Toned(key_text(score_of(rank.score)) if has_score else "-"),
            *([Toned(f"{rank.slack:.3f}")] if ask.picked else []),
            _node_verdict(rank, rank.node == chosen),
        )

    free = [_Column(f"free {_short(name)}", is_number=True, drop_rank=1) for name in wanted]
    slack = [_Column("slack", is_number=True)] if ask.picked else []
    return _Ranking(
        title=f"Nodes for {brief(ask.request)}",
        note=_node_rule(inside, ask, lacks_scores),
        columns=_columns(
            "node", _Column("", drop_rank=2), _Column("used", True), *free, _Column("score", True), *slack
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
    if ask.picked:
        return "none fits, so the lowest slack may be reserved"
    if lacks_scores:
        return "none fits, so node_score was not asked"
    if inside.story.has_node_policy:
        return "the policy's lowest node_score first"
    return f"lowest score first ({'binpacking' if inside.story.binpacking else 'fair'})"


def _short(resource: str) -> str:
    return {"vcore": "cpu", "memory": "mem"}.get(resource) or resource.rpartition("/")[2]


def _free_cell(resource: str, free: int, asked: int) -> Toned:
    return Toned(rounded(resource, free), Tone.BAD if free < asked else Tone.PLAIN)


def _node_verdict(rank: NodeRank, is_chosen: bool) -> Toned:
    """In brackets: what a node would have said, had it been asked."""
    if not rank.is_reached:
        return Toned(f"({words.REFUSALS[rank.veto] if rank.veto else 'fits'})", Tone.DIM)
    if rank.veto is None and is_chosen:
        return Toned("fits", Tone.GOOD)
    return Toned(words.REFUSALS[rank.veto or Miss.OVERDRAWN], Tone.BAD)


def _victims(inside: Inspection, pod: str, search: VictimSearch) -> _Ranking:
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
            Toned(rank.pod),
            Toned(rank.queue),
            Toned(brief(rank.request)),
            Toned(str(rank.priority)),
            Toned(", ".join(protections)),
            Toned(key_text(rank.own_key) if by_policy else clock(max(0, rank.created))),
            Toned("preempted", Tone.BAD) if rank.pod in taken else spared,
        )

    rule = "lowest priority, then newest first" if search.required else "the unprotected, newest first"
    rule = "the policy's lowest victim_key first" if by_policy else rule
    between = (_Column("queue", drop_rank=4), _Column("holds", drop_rank=1), _PRIORITY, _Column("", drop_rank=3))
    return _Ranking(
        title=f"Victims on {search.node}" if search.node else "Victims",
        note=f"the search {words.search_outcome(search)}" if search.obstacle else rule,
        columns=_columns("pod", *between, _Column("key" if by_policy else "created", is_number=True)),
        names=[rank.pod for rank in order],
        cells=cells,
        chosen=taken,
        golden={victim for victim, by in inside.golden.victims if by == pod},
    )


def ranking_lines(page: RankingPage, width: int, *, is_own: bool) -> list[Line]:
    title = cut(page.title, width - 1)
    note = cut(f"  {page.note}", width - 1 - cell_len(title))
    lines = [[blank(1), styled(title, Tone.ACCENT if is_own else Tone.PLAIN, bold=True), styled(note, Tone.DIM)]]
    rows = [row for row in page.rows if isinstance(row, _Row)]
    if not rows:
        return lines
    widths = _widths(page.columns, rows, width - 1 - max(sum(len(each.text) for each in _marks(row)) for row in rows))
    headings = [Toned(column.title, Tone.DIM) for column in page.columns]
    lines.append([blank(1, PANEL), *_cells(headings, page.columns, widths, PANEL), blank(width, PANEL)])
    for row in page.rows:
        if isinstance(row, int):
            lines.append([styled(f" {'⋯':>{widths[0]}}  {plural(row, 'more', 'more')}", Tone.DIM)])
            continue
        ground = SELECTED if row.is_at_cursor else BACKGROUND
        marks = [styled(mark.text, mark.tone, ground, bold=True) for mark in _marks(row)]
        edge = styled("▌" if row.is_at_cursor else " ", Tone.ACCENT, ground)
        lines.append([edge, *_cells(row.cells, page.columns, widths, ground), *marks, blank(width, ground)])
    return lines


def _marks(row: _Row) -> list[Toned]:
    marks = [Toned("← chosen", Tone.GOOD)] if row.is_chosen else []
    return [*marks, Toned(", golden" if marks else "← golden", Tone.GOLDEN)] if row.is_golden else marks


def _widths(columns: Sequence[_Column], rows: list[_Row], room: int) -> dict[int, int]:
    """Of the columns that are shown, by index. Some are left out, and then the widest are cut."""
    widths = {}
    for index, column in enumerate(columns):
        cells = [row.cells[index] for row in rows]
        if widest := max(_BAR if isinstance(cell, Usage) else cell_len(cell.text) for cell in cells):
            widths[index] = max(widest, len(column.title))

    def excess() -> int:
        return sum(widths.values()) + _GAP * len(widths) - room

    for index in sorted(widths, key=lambda index: (columns[index].drop_rank, index), reverse=True):
        if columns[index].drop_rank and excess() > 0:
            del widths[index]
    while excess() > 0 and max(widths.values()) > _NARROWEST:
        widths[max(widths, key=widths.__getitem__)] -= 1
    return widths


def _cells(cells: Iterable[Cell], columns: Sequence[_Column], widths: dict[int, int], ground: str) -> Line:
    line: Line = []
    for index, cell in enumerate(cells):
        if index not in widths:
            continue
        if isinstance(cell, Usage):
            line += usage_bar(cell, widths[index], ground)
        else:
            text = fit(cell.text, widths[index], right=columns[index].is_number, keep_end=index == 1)
            line.append(styled(text, cell.tone, ground))
        line.append(blank(_GAP, ground))
    return line
