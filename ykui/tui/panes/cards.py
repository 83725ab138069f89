"""The row of cards under the header. Most have a figure, and a sparkline over a fixed span.

No figure depends on the window's size. Where room is short, the cards of a run share one line. A click enlarges one.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from attrs import evolve, frozen

from yksched.explain.work.totals import Count
from yksched.units import MINUTE
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, LastTried, Reading, step_figures
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.tui.panes.work.columns import Column, Columns, Span, Window, index_of, place_of, takes_time
from ykui.tui.widgets import braille
from ykui.tui.widgets.boxes import BORDER, beside, bottom_edge, box, edge, first_that_fits
from ykui.tui.widgets.charts import column_symbol
from ykui.tui.widgets.lines import Line, blank, cut, fit, heading, spread, styled, width_of
from ykui.tui.widgets.pane import Pane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone
from ykui.wording.clock import Clock
from ykui.wording.text import machine_time, three_digits
from ykui.wording.work import short_count

_NO_VALUE = "-"
_BARS = 60
_TIME_SPAN = Span("now", 5 * MINUTE)
_CYCLE_SPAN = Span("cycle", 6000)  # For a run that takes no time.
_FEWEST_BARS = 5  # Fewer show no shape. If room is short, only the first cards have a sparkline.
_WIDE = 112  # From here on, a card has a margin.
_AXIS_WIDTH = 11
_FIGURE_TONES = (Tone.APPS, Tone.TIME, Tone.GOOD, Tone.WARN)

Series = tuple[float | None, ...]  # `_BARS` values, the oldest first. None is before the start.


class CardRow(NamedTuple):
    name: str
    short_name: str
    value: str
    weight: float = 0  # If not all rows fit, the heaviest are shown.


@frozen
class Card:
    title: str
    value: str
    tone: Tone
    aside: str = ""  # A second, smaller figure.
    series: Series = ()
    format: Callable[[float], str] = short_count  # Of the series.
    short_title: str = ""  # For a narrow box.
    in_line: str = ""  # Its name and its value, for when all cards share a line.
    rows: tuple[CardRow, ...] = ()  # Several figures, in place of the value and the sparkline.
    footnotes: tuple[str, ...] = ()  # Under the rows, if there is room.
    is_old: bool = False


class Cards(NamedTuple):
    cards: tuple[Card, ...]
    span: tuple[str, ...]  # What the sparklines cover, in fewer and fewer words.
    of_cluster: bool = False


class CardsRequest(PaneRequest[Cards]):
    def from_run(self, state: RunState) -> Cards:
        simulation, index = state.simulation, index_of(state)
        index.catch_up()  # The cards are always in view, so no other pane finds much left to index.
        span = _TIME_SPAN if takes_time(state) else _CYCLE_SPAN
        place = place_of(state, span)
        window = Window(span, _BARS).with_place_at(place, _BARS - 1)
        columns = state.cache.get(Cards, lambda: Columns(index)).of(window, simulation.cycle, place)
        before = index.cycle_at(place - span.length) if span is _TIME_SPAN else max(0, place - span.length)
        cycles = range(before + 1, simulation.cycle + 1)
        latest = index.log[index.rows_of(cycles)[-1]] if cycles else None

        def series(value: Callable[[Column], float]) -> Series:
            return tuple(column and value(column) for column in columns)

        def tried_card(name: str, count: Count, tone: Tone, values: Series) -> Card:
            value = getattr(latest, count, 0)
            most = f"max {short_count(index.peak(count, cycles).tried)}"
            return Card(f"{name} tried", f"{value:,}", tone, most, values, in_line=f"{name} {short_count(value)}")

        cards = (
            tried_card("apps", "apps_tried", Tone.APPS, series(lambda column: column.apps.tried)),
            tried_card("nodes", "nodes_tried", Tone.NODES, series(lambda column: column.nodes.tried)),
            _own_time_card(series(lambda column: column.own_ns)),
            _throughput_card(index.totals(cycles).started, series(lambda column: column.started), span, place),
            _pods_card(simulation.workload.running, simulation.pending, series(lambda column: column.running)),
        )
        if span is _TIME_SPAN:
            return Cards(cards, ("last 5 simulated min", "last 5 min", "5 min"))
        return Cards(cards, (f"last {span.length:,} cycles", f"{span.length // 1000}k cycles"))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Cards:
        return Cards(
            _cards_of_readings(view.readings[-_BARS:]), (f"last {_BARS} polls", f"{_BARS} polls"), of_cluster=True
        )


def _own_time_card(times: Series) -> Card:
    value = machine_time(times[-1]) if times[-1] else _NO_VALUE
    in_line = f"ykui {value.replace(' ', '')}"
    return Card("ykui cycle time", value, Tone.TIME, "with caches", times, machine_time, "ykui cycle", in_line)


def _throughput_card(started: int, by_bar: Series, span: Span, now: int) -> Card:
    """A rate would mislead in the first minute, since many pods can start at one instant."""
    if span.measure == "cycle" or now < MINUTE:
        return Card("pods started", f"{started:,}", Tone.GOOD, series=by_bar, in_line=f"+{short_count(started)}")
    rate = three_digits(started * MINUTE / min(now, span.length))
    rates = tuple(pods and pods * MINUTE * _BARS / span.length for pods in by_bar)
    return Card("throughput", f"{rate} pods/min", Tone.GOOD, series=rates, in_line=f"{rate}/min")


def _pods_card(running: int, pending: int, series: Series) -> Card:
    value, aside = f"{short_count(running)} run", f"{short_count(pending)} wait"
    return Card("allocations", value, Tone.GOOD, aside, series, short_title="pods", in_line=f"{value} {aside}")


def _cards_of_readings(readings: Sequence[Reading]) -> tuple[Card, ...]:
    latest = readings[-1]
    cards = [*map(partial(_figure_card, readings), USUAL_FIGURES, _FIGURE_TONES), _steps_card(latest)]
    if latest.last_tried:
        cards.append(_winner_card(latest.last_tried, latest))
    return tuple(cards)


def _steps_card(reading: Reading) -> Card:
    rows = tuple(
        CardRow(figure.title, figure.short_title, figure.text(reading), figure.value(reading) or 0)
        for figure in step_figures(reading)
        if figure.is_exported(reading)
    )
    return Card("time spent on", reading.if_missing, Tone.TIME, short_title="spent", rows=rows)


def _winner_card(tried: LastTried, latest: Reading) -> Card:
    """Most polls lack the counts, so the last ones stay, dimmed."""
    then = evolve(latest, counters=evolve(latest.counters, tried=tried.counts))
    return Card(
        "winner tried",
        _NO_VALUE,
        Tone.NODES,
        short_title="winner",
        rows=tuple(CardRow(figure.title, figure.short_title, figure.text(then)) for figure in TRIED_FIGURES),
        footnotes=("for the result", f"at {Clock.real(latest.now, latest.now)(tried.at)}"),
        is_old=latest.counters.tried is None,
    )


def _figure_card(readings: Sequence[Reading], figure: Figure, tone: Tone) -> Card:
    values = tuple(map(figure.value, readings))
    series = (None,) * (_BARS - len(values)) + values if any(value is not None for value in values) else ()
    title, short_title = figure.titles(readings[-1])
    return Card(title, figure.text(readings[-1]), tone, series=series, format=figure.format, short_title=short_title)


class CardsPane(Pane[Cards]):
    NAME = "cards"

    _enlarged: int | None = None
    _right_edges: Sequence[int] = ()

    def request(self) -> CardsRequest:
        return CardsRequest()

    def reset(self) -> None:
        self._enlarge(None)
        super().reset()

    def show(self, data: Cards | None) -> None:
        """The stylesheet sets the height by the classes."""
        if data:
            self.widget.set_class(data.of_cluster, "of-cluster")
        super().show(data)

    def click(self, x: int, y: int) -> None:
        clicked = next((index for index, right in enumerate(self._right_edges) if x < right), None)
        can_grow = clicked is not None and self.data is not None and bool(self.data.cards[clicked].series)
        self._enlarge(clicked if can_grow and self._enlarged is None else None)

    def _enlarge(self, index: int | None) -> None:
        self._enlarged = index
        self.widget.set_class(index is not None, "enlarged")
        self.redraw()

    def draw_data(self, data: Cards, width: int, height: int) -> list[Line]:
        if height <= BORDER:
            return [self._one_line(data, width)]
        if self._enlarged is not None:
            return _enlarged_box(data.cards[self._enlarged], data.span[0], width, height)
        count = len(data.cards)
        edges = [width * index // count for index in range(count + 1)]
        self._right_edges = edges[1:]
        margin = 1 if width >= _WIDE else 0
        spans = [data.span, *[data.span[-1:]] * (count - 1)]  # Only the first says it in full.
        boxes = (
            _card_box(card, right - left, height, margin, span)
            for card, (left, right), span in zip(data.cards, pairwise(edges), spans, strict=True)
        )
        return beside(*boxes)

    def _one_line(self, data: Cards, width: int) -> Line:
        span = styled(f" {data.span[-1 if width < _WIDE else -2]} ", Tone.DIM)
        texts = [f" {card.in_line} " for card in data.cards]
        room = max(0, width - span.cell_length - sum(map(len, texts)))
        charted = data.cards[: room // _FEWEST_BARS]
        cells = [[styled(text, card.tone, bold=True)] for card, text in zip(data.cards, texts, strict=True)]
        for cell, card in zip(cells, charted, strict=False):
            cell.append(styled(_sparkline(card.series, room // len(charted), 1)[0], card.tone))
        self._right_edges = [span.cell_length + edge for edge in accumulate(map(width_of, cells))]
        return [span, *(segment for cell in cells for segment in cell)]


def _card_box(card: Card, width: int, height: int, margin: int, spans: Sequence[str]) -> list[Line]:
    inner, rows, room = width - BORDER - 2 * margin, height - BORDER, width - 2 * BORDER
    if card.rows:
        lines = _row_lines(card, inner, rows)
    else:
        value = styled(cut(card.value, inner), card.tone if card.series else Tone.DIM, bold=bool(card.series))
        lines = [spread([value], [styled(card.aside, Tone.DIM)], inner)]
        lines += [[styled(row, card.tone)] for row in _sparkline(card.series, inner, rows - 1)]
    title = first_that_fits(room, card.title, card.short_title) or cut(card.short_title or card.title, room)
    aside_fits = len(card.value) + len(card.aside) < inner
    footer = first_that_fits(room, *spans) if aside_fits or not card.aside else card.aside
    bottom = bottom_edge(width, right=[styled(footer if card.series else "", Tone.DIM)])
    return box(edge(width, [styled(title, Tone.DIM)]), [[blank(margin), *line] for line in lines], bottom, height)


def _row_lines(card: Card, width: int, height: int) -> list[Line]:
    heaviest = sorted(card.rows, key=lambda row: -row.weight)[:height]
    rows = [row for row in card.rows if row in heaviest]
    names_fit = all(len(row.name) + len(row.value) < width for row in rows)
    lines = []
    for row in rows:
        name = cut(row.name if names_fit else row.short_name, width - len(row.value) - 1)
        value = styled(row.value, Tone.DIM if card.is_old else card.tone, bold=not card.is_old)
        lines.append(spread([styled(name, Tone.DIM)], [value], width))
    return [*lines, *([styled(cut(note, width), Tone.DIM)] for note in card.footnotes)]


def _enlarged_box(card: Card, span: str, width: int, height: int) -> list[Line]:
    rows = height - BORDER
    values = [value or 0 for value in _resampled(card.series, braille.DOTS_ACROSS * (width - BORDER - _AXIS_WIDTH))]
    scale = braille.Scale(max(values, default=0))
    lines = []
    for row, text in enumerate(braille.bars([scale.height(value, rows) for value in values], rows)):
        label = {rows - 1: "0 ┤", 0: f"{card.format(scale.top)} ┤"}.get(row, "│")
        lines.append([styled(fit(label, _AXIS_WIDTH, right=True), Tone.DIM), styled(text, card.tone)])
    title = [heading(f"{card.title}  "), styled(card.value, card.tone, bold=True), styled(f"  {card.aside}", Tone.DIM)]
    top = edge(width, title, [styled("click to go back", Tone.DIM)])
    return box(top, lines, bottom_edge(width, [styled(span, Tone.DIM)], [styled("now", Tone.DIM)]), height)


def _sparkline(series: Series, width: int, rows: int) -> list[str]:
    """It begins at zero, so that a steady load does not look like none. Zero itself is a thin line."""
    values = _resampled(series, width)
    peak = max(filter(None, values), default=1)
    shares = [0 if value is None else max(value / peak, 1e-9) for value in values]
    return ["".join(column_symbol(share, row, rows) for share in shares) for row in reversed(range(rows))]


def _resampled(series: Series, count: int) -> list[float | None]:
    """The same span in another number of bars. Each has the largest of its values."""
    edges = [len(series) * index // max(1, count) for index in range(count + 1)]
    parts = (series[start : max(stop, start + 1)] for start, stop in pairwise(edges))
    return [max((value for value in part if value is not None), default=None) for part in parts]
