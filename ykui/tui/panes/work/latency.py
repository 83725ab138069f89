"""Draws the time of cycles under the plain rules: a scatter against what they tried, and where the time goes."""

from yksched.explain.work.latency import Latency, Phase
from ykui.tui.panes.work.surveys import Shown
from ykui.tui.widgets.boxes import BORDER, beside, block, bottom_edge, box, edge, first_that_fits, share_bar
from ykui.tui.widgets.braille import scatter
from ykui.tui.widgets.lines import Line, blank, fit, heading, paragraph, spread, styled, width_of
from ykui.tui.widgets.theme import Tone
from ykui.wording.text import machine_time, plural
from ykui.wording.work import PHASES, percent, short_count

_AXIS_WIDTH = 8
_NAME_WIDTH = 21
_PHASES_WIDTH = 32  # If they stand beside the scatter, as in a box that is wide and low.
_GAP = 3
_LINES_BESIDE_SCATTER = 4  # The method, r, the axis, and the heading of the phases.
_ROWS_OF_A_TALL_SCATTER = 12


def latency_box(shown: Shown[Latency], own_ns: int, width: int, height: int) -> list[Line]:
    """`own_ns` is what a cycle costs ykui itself, which has only a corner."""
    latency, inner = shown.answer, width - BORDER - 2
    if latency and latency.timings:
        lines = _content(latency, inner, height - BORDER)
    else:
        lines = paragraph("No cycle of the sample tried anything." if latency else shown.note, inner, Tone.DIM)
    sample = plural(len(latency.timings), "cycle") + " timed" if latency else ""
    note = styled(shown.note, Tone.WARN) if latency and shown.note else styled(sample, Tone.DIM)
    corner = f"ykui with its caches: {machine_time(own_ns)} a cycle" if own_ns else ""
    top, bottom = edge(width, [heading("Latency")], [note]), bottom_edge(width, right=[styled(corner, Tone.DIM)])
    return box(top, [[blank(1), *line] for line in lines], bottom, height)


def _content(latency: Latency, width: int, height: int) -> list[Line]:
    method = first_that_fits(
        width,
        "CPU time of the plain rules in ykui, on this machine. It is not YuniKorn's.",
        "ykui's plain rules, CPU time on this machine",
        "ykui's plain rules, this machine's CPU",
        "ykui's plain rules",
    )
    lines = [[styled(method, Tone.DIM)]]
    rows_above_phases = height - _LINES_BESIDE_SCATTER - len(Phase)
    if rows_above_phases >= _ROWS_OF_A_TALL_SCATTER or width < 2 * _PHASES_WIDTH:
        return [*lines, *_plot(latency, width, max(2, rows_above_phases)), *_phase_lines(latency, width)]
    left = width - _PHASES_WIDTH - _GAP
    plot = block(_plot(latency, left, max(2, height - 3)), left + _GAP, height - 1)
    return lines + beside(plot, block(_phase_lines(latency, _PHASES_WIDTH), _PHASES_WIDTH, height - 1))


def _plot(latency: Latency, width: int, rows: int) -> list[Line]:
    return [_correlations(latency, width), *_scatter(latency, width, rows)]


def _correlations(latency: Latency, width: int) -> Line:
    def r_text(name: str) -> str:
        r = latency.correlation_with(name)
        return "-" if r is None else f"{r:.2f}"

    line = [styled(f"r = {r_text(latency.best_count)}", bold=True), styled(f" with {latency.best_count} tried")]
    other = "apps" if latency.best_count == "nodes" else "nodes"
    return spread(line, [styled(f" {r_text(other)} with {other}", Tone.DIM)], width)


def _scatter(latency: Latency, width: int, rows: int) -> list[Line]:
    name = latency.best_count
    points = [(getattr(timing, name), timing.ns) for timing in latency.timings]
    most, longest = max(tried for tried, _ in points), max(ns for _, ns in points)
    across = max(1, width - _AXIS_WIDTH)
    texts = scatter(((tried / (most or 1), ns / (longest or 1)) for tried, ns in points), across, rows)
    lines = []
    for row, text in enumerate(texts):
        label = {0: machine_time(longest), rows - 1: "0"}.get(row, "")
        axis = [styled(fit(label, _AXIS_WIDTH - 1, right=True), Tone.DIM), styled("┤" if label else "│", Tone.FAINT)]
        lines.append([*axis, styled(text, Tone.TIME, bold=True)])
    end = f" {short_count(most)} {name}"
    corner = styled(" " * (_AXIS_WIDTH - 1) + "└" + "─" * (across - len(end)), Tone.FAINT)
    return [*lines, [corner, styled(end, Tone.NODES if name == "nodes" else Tone.APPS)]]


def _phase_lines(latency: Latency, width: int) -> list[Line]:
    lines = [[heading("Where the time goes")]]
    for phase, share in latency.shares().items():
        words = [styled(fit(PHASES[phase], _NAME_WIDTH)), styled(f"{percent(share):>4} ", bold=True)]
        lines.append([*words, styled(share_bar(share, max(1, width - width_of(words))), Tone.TIME)])
    return lines
