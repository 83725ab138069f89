"""Reads the data of the cards, which are the boxes under the header. This runs in the worker thread.

The data comes from the cycle log of a run, or from the polls of a cluster.
A `Bar` sums up several rows of that log. A `Column` has the mean, largest and last value of one figure in those rows.
"""

from collections.abc import Sequence

from attrs import frozen

from yksched.units import MINUTE, SECOND
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.live.feed.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading
from ykui.live.wording import NOT_EXPORTED
from ykui.panes.base.request import PaneRequest
from ykui.panes.cards.bars import Bar, Column, RecentBars
from ykui.playback.run_scene import RunScene
from ykui.text import compact, machine_time, three_digits

_NO_VALUE = "-"
_NS_PER_SECOND = 1e9


@frozen
class Card:
    """A sparkline with its figures. `value` is the latest one, and `aside` is a second, smaller one.

    A sparkline is a small bar chart with no axes.
    """

    title: str
    value: str
    aside: str = ""
    series: tuple[float, ...] = ()  # One value for each bar.
    short_title: str = ""  # For a narrow box.


@frozen
class CardsRequest(PaneRequest[tuple[Card, ...]]):
    bars: int  # The number of bars that fit in one sparkline.

    def from_run(self, scene: RunScene) -> tuple[Card, ...]:
        simulation = scene.simulation
        recent = scene.memory.get(RecentBars, lambda: RecentBars(scene.history.log))
        bars = recent.until(simulation.cycle, self.bars, scene.pace.rows_per_bar)
        pods = Card(
            "allocations",
            value=f"{compact(simulation.workload.running)} run",
            aside=f"{compact(simulation.pending)} wait",
            series=tuple(bar.running.mean for bar in bars),
            short_title="pods",
        )
        return (
            _tried_card("apps tried", [bar.apps_tried for bar in bars]),
            _tried_card("nodes tried", [bar.nodes_tried for bar in bars]),
            _cycle_time_card(bars),
            _throughput_card(bars, simulation.now),
            pods,
        )

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> tuple[Card, ...]:
        return cards_of_readings(picture.readings[-self.bars :])


def _tried_card(title: str, counts: list[Column]) -> Card:
    """`counts` has one entry for each bar."""
    if not counts:
        return Card(title, _NO_VALUE)
    most = max(each.largest for each in counts)
    return Card(title, f"{counts[-1].last:,}", f"max {compact(most)}", tuple(each.mean for each in counts))


def _cycle_time_card(bars: list[Bar]) -> Card:
    """How long ykui itself takes for a cycle, on this machine."""
    value, aside = _NO_VALUE, ""
    if bars:
        value = machine_time(bars[-1].cycle_time.last)
        aside = f"p99 {machine_time(_p99_of_cycle_times(bars))}"
    return Card("ykui cycle time", value, aside, tuple(bar.cycle_time.mean for bar in bars), short_title="ykui cycle")


def _p99_of_cycle_times(bars: list[Bar]) -> int:
    """The 99th percentile of the cycle times. Each bar's `cycle_times` are sorted, the shortest first."""
    row_count = sum(len(bar.cycle_times) for bar in bars)
    rank = row_count - row_count * 99 // 100  # Counted from the longest, so only each list's end is needed.
    return sorted(time for bar in bars for time in bar.cycle_times[-rank:])[-rank]


def _throughput_card(bars: list[Bar], now: int) -> Card:
    """The pods that the cluster starts in a simulated minute. The aside is ykui's own speed, on this machine."""
    if not bars:
        return Card("throughput", _NO_VALUE)
    started = sum(bar.started for bar in bars)
    own_speed = started * _NS_PER_SECOND / max(1, sum(bar.total_ns for bar in bars))
    ends = [bar.first_at for bar in bars[1:]] + [now]
    return Card(
        "throughput",
        value=f"{three_digits(_per_minute(started, now - bars[0].first_at))} pods/min",
        aside=f"ykui {_thousands(own_speed)}/s",
        series=tuple(_per_minute(bar.started, end - bar.first_at) for bar, end in zip(bars, ends, strict=True)),
    )


def _per_minute(pods: int, ms: int) -> float:
    """Pods per simulated minute. `ms` counts as at least a second, since many pods can start at one instant."""
    return pods * MINUTE / max(SECOND, ms)


def _thousands(number: float) -> str:
    if number < 1000:
        return f"{number:.0f}"
    return f"{number / 1000:.0f}k"


def cards_of_readings(readings: Sequence[Reading]) -> tuple[Card, ...]:
    """The cards of a real cluster, with one bar for each poll. A `Reading` holds the metrics of one poll."""
    cards = [_figure_card(figure, readings) for figure in USUAL_FIGURES]
    if any(figure.is_exported(readings[-1]) for figure in TRIED_FIGURES):
        cards += [_figure_card(figure, readings) for figure in TRIED_FIGURES]
    else:
        cards.append(Card("apps, nodes tried", NOT_EXPORTED, short_title="tried"))
    return tuple(cards)


def _figure_card(figure: Figure, readings: Sequence[Reading]) -> Card:
    values = [figure.value(reading) for reading in readings]
    series = tuple(value for value in values if value is not None)
    title, short_title = figure.titles(readings[-1])
    return Card(title, figure.text(readings[-1]), series=series, short_title=short_title)
