"""The pane beside the tab.

It shows the first of these that exists: the run's introduction, the explanation that the user asked for, that of the
decision to which they have just moved, and a preview of the selected row above the overview of the cluster.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from time import perf_counter
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from yksched.blame import Inquiry
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.errors import InputError
from yksched.explain.chains import chain_of
from yksched.explain.decisions import explain_decision, explain_divergence
from yksched.explain.findings import Ended, Running
from yksched.explain.past import explain_cycle
from yksched.explain.pods import UnknownPodError, explain_pod
from yksched.policy import PolicyError
from yksched.scenario.events import Event
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.panes.names import links_in_cluster, links_in_run
from ykui.tui.panes.overview import Overview, overview_lines, overview_of_cluster, overview_of_run
from ykui.tui.panes.preview import Answer, answer_in_cluster, preview_in_run, room_of_backlog, state_in_run
from ykui.tui.widgets.explanation import PodBars, headline_lines, pod_bar_lines, pod_bars_of, section_lines, with_links
from ykui.tui.widgets.lines import Line, paragraph, styled
from ykui.tui.widgets.pane import ScrollingPane
from ykui.tui.widgets.request import DeferredValue, PaneRequest
from ykui.tui.widgets.room import Room, room_for, room_of_choice
from ykui.tui.widgets.table_model import SelectedRow
from ykui.tui.widgets.theme import Tone, reason_tone
from ykui.wording.blame import blame_sentence
from ykui.wording.chains import chain_section
from ykui.wording.clock import Clock
from ykui.wording.cycles import cycle_explanation
from ykui.wording.decisions import decision_explanation, divergence_explanation
from ykui.wording.pods import pod_explanation
from ykui.wording.text import Explanation, plural, section
from ykui.wording.waits import app_life_sections, protection_section, queue_life_sections

if TYPE_CHECKING:
    from yksched.explain.remedies.model import Remedies
    from yksched.explain.remedies.search import RemedySearch

_TALLEST_PREVIEW = 18
_SEARCH_SLICE = 0.01  # Real seconds.
_SLOW_PREVIEW = 0.12
_MOST_SLOW_PREVIEWS = 2  # After this many in a row, a decision is explained only if the user asks.

_cached_section_lines = lru_cache(maxsize=1)(section_lines)  # A long explanation is not wrapped again for each scroll.


@frozen
class RemedyToTry:
    change: str  # In words.
    events: tuple[Event, ...]


@frozen
class SideContent:
    answer: Answer | None = None
    overview: Overview | None = None  # It goes below the answer.
    is_preview: bool = False  # Only the first lines of the answer are shown.
    is_asked: bool = False  # The user asked for the explanation, or the run stopped to show it.
    remedies: tuple[RemedyToTry, ...] = ()
    pod_bars: PodBars | None = None
    links: Mapping[str, Subject] = field(factory=dict)  # By the names in the answer.


@frozen
class SideRequest(PaneRequest[SideContent]):
    has_room: bool = True  # If not, the pane shows only what the user has asked for.
    previews_decision: bool = False
    row: SelectedRow | None = None

    def from_run(self, state: RunState) -> SideContent:
        side = self._content(state)
        if side.answer is None:
            return side
        explanation = side.answer.explanation
        links = state.cache.get("links", lambda: links_in_run(explanation, state.simulation), explanation)
        return evolve(side, links=links)

    def _content(self, state: RunState) -> SideContent:
        if state.introduction:
            return SideContent(Answer(state.introduction), is_asked=True)
        if state.subject:
            return _asked(state, state.subject)
        if not self.has_room:
            return SideContent()
        overview = _deferred_overview(state).get(state, partial(overview_of_run, state.simulation))
        if self._may_explain_latest(state) and (latest := _latest_decision(state).ready_for(state)):
            return SideContent(latest, overview)
        preview = _deferred_preview(state).get(state, partial(self._preview, state), self.row)
        return evolve(preview, overview=overview, is_preview=True)

    def _preview(self, state: RunState) -> SideContent:
        found = self.row.find(state) if self.row else None
        try:
            return SideContent(preview_in_run(state.cursor, *found) if found else None)
        except PolicyError as error:
            return SideContent(Answer(Explanation("", str(error))))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> SideContent:
        if state.subject:
            return evolve(_about(state, view, state.subject), is_asked=True)
        if not self.has_room:
            return SideContent()
        found = self.row.find(state) if self.row else None
        row = found[0].row(found[1]) if found else None
        side = _about(state, view, row.subject) if row and row.subject else SideContent()
        overview = state.cache.get(Overview, lambda: overview_of_cluster(view), state.version)
        return evolve(side, overview=overview, is_preview=True)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """While paused, replay a past moment, find a guilty shortcut or remedies, or update what is shown unasked."""
        if not isinstance(state, RunState) or state.status is Status.PLAYING or not keep_going():
            return False
        if state.subject and _needs_long_replay(state, state.subject):
            return _replay(state, state.subject, keep_going)
        if state.subject and _is_divergence(state, state.subject) and _inquiry(state).blame is None:
            _inquiry(state).work(keep_going)
            return _inquiry(state).blame is not None
        if state.subject and state.subject.kind == "pod":
            with suppress(InputError, UnknownPodError):  # This run has no such pod, and the answer says so already.
                return _pod_question(state, state.subject).search_on(keep_going)
        if self._may_explain_latest(state) and _latest_decision(state).prepare(state):
            return True
        if state.subject or not self.has_room:  # The overview is not in view.
            return False
        if _deferred_preview(state).catch_up(state, partial(self._preview, state), self.row):
            return True
        return _deferred_overview(state).catch_up(state, partial(overview_of_run, state.simulation))

    def _may_explain_latest(self, state: RunState) -> bool:
        is_on_latest = self.row is None or self.row.index is None
        is_wanted = self.has_room and self.previews_decision and is_on_latest
        return is_wanted and state.just_arrived and state.subject is None


def _deferred_overview(state: RunState) -> DeferredValue[Overview]:
    return state.cache.get(Overview, DeferredValue[Overview])


def _deferred_preview(state: RunState) -> DeferredValue[SideContent]:
    return state.cache.get(SideContent, DeferredValue[SideContent])


def _latest_decision(state: RunState) -> _LatestDecision:
    return state.cache.get(_LatestDecision, _LatestDecision)


def _about(state: ClusterFeedState, view: ClusterView, subject: Subject) -> SideContent:
    def make() -> SideContent:
        answer = answer_in_cluster(view, subject)
        return SideContent(answer, links=links_in_cluster(answer.explanation, view))

    return state.cache.get(Answer, make, (subject, state.version))


def _asked(state: RunState, subject: Subject) -> SideContent:
    if _needs_long_replay(state, subject):  # `follow_up` does the replay, and the real explanation comes then.
        waiting = Explanation(f"{subject.kind} {int(subject.name):,}", "Replaying that moment…")
        return SideContent(Answer(waiting), is_asked=True)
    # The user may have flipped to a run that does not have it.
    missing = SideContent(Answer(Explanation(subject.name, f"This run has no such {subject.kind}.")), is_asked=True)
    if subject.kind == "app" and subject.name not in state.simulation.workload.jobs:
        return missing
    try:
        if subject.kind == "pod":
            question = _pod_question(state, subject)
            # While the run plays, a remedy would be out of date at once.
            answer = question.answer(with_remedies=state.status is not Status.PLAYING)
            return SideContent(answer, is_asked=True, remedies=question.remedies)
        answer = _answer_about(state, subject)
    except PolicyError as error:
        return SideContent(Answer(Explanation(subject.name, str(error))), is_asked=True)
    except (InputError, UnknownPodError):
        return missing
    if subject.kind in ("app", "queue"):
        return _with_whole_run(state, subject, answer.explanation)
    return SideContent(answer, is_asked=True)


def _with_whole_run(state: RunState, subject: Subject, explanation: Explanation) -> SideContent:
    """For an app or a queue, add what its pods lack, and the causes of its waiting once the whole run is known."""
    profile = state.run.look_ahead.analysis.profile
    is_app = subject.kind == "app"
    room = state.cache.get(Room, lambda: room_of_backlog(state.simulation, subject), (subject, state.version))
    if profile is not None and is_app:
        simulation = state.simulation
        chain = state.cache.get(
            "chain",
            lambda: chain_of(simulation.workload, profile, subject.name, simulation.now),
            (subject, state.version),
        )
        past = chain_section(chain, state.clock) + protection_section(profile, subject.name, chain)
        explanation = explanation._replace(sections=(*past, *explanation.sections))
    if profile is None or (is_app and subject.name not in profile.records):
        return SideContent(Answer(explanation, room=room), is_asked=True)
    sections_of = app_life_sections if is_app else queue_life_sections
    sections = state.cache.get("causes", lambda: sections_of(profile, subject.name, state.clock), subject)
    pod_bars = (
        state.cache.get(PodBars, lambda: pod_bars_of(profile, subject.name, state.clock), subject) if is_app else None
    )
    whole = explanation._replace(sections=(*explanation.sections, *sections))
    return SideContent(Answer(whole, room=room), is_asked=True, pod_bars=pod_bars)


def _answer_about(state: RunState, subject: Subject) -> Answer:
    version = None if _is_past(subject) else state.version
    answer = state.cache.get("explanation", lambda: _explain(state.cursor, subject), (subject, version))
    if not _is_divergence(state, subject):
        return answer
    blame = _inquiry(state).blame
    sentence = (
        "Trying the plain rules, and then each shortcut…" if blame is None else blame_sentence(blame, state.clock)
    )
    shortcuts, others = tuple(section("Shortcuts", [sentence])), answer.explanation.sections
    is_the_cause = blame is not None and (blame.differs or not blame.is_repeatable)
    sections = shortcuts + others if is_the_cause else others + shortcuts
    return Answer(answer.explanation._replace(sections=sections))


def _is_divergence(state: RunState, subject: Subject) -> bool:
    return subject == Subject("decision", str(state.cursor.index.divergence))


def _inquiry(state: RunState) -> Inquiry:
    """Into whether a shortcut has caused the divergence."""
    cursor, scenario = state.cursor, state.run.setup.scenario
    return state.cache.get(
        Inquiry, lambda: Inquiry(scenario, cursor.time_machine.decisions[: cursor.index.divergence], cursor.golden)
    )


def _is_past(subject: Subject) -> bool:
    return subject.kind in ("decision", "cycle")


def _explain(cursor: Cursor, subject: Subject) -> Answer:
    time_machine = cursor.time_machine
    match subject.kind:
        case "decision":
            return _explain_decision(cursor, int(subject.name))
        case "cycle":
            return Answer(cycle_explanation(explain_cycle(time_machine, int(subject.name)), cursor.clock))
        case _:
            return Answer(state_in_run(time_machine.simulation, subject))


def _explain_decision(cursor: Cursor, number: int) -> Answer:
    index = number - 1
    if cursor.golden and number == cursor.index.divergence:
        divergence = explain_divergence(cursor.time_machine, index, cursor.golden[index])
        return Answer(divergence_explanation(divergence, number, cursor.clock))
    story = explain_decision(cursor.time_machine, index)
    return Answer(decision_explanation(story, number, cursor.clock), room=room_of_choice(story))


def _needs_long_replay(state: RunState, subject: Subject) -> bool:
    """Whether explaining the subject now would delay the answer to a key."""
    if not _is_past(subject) or not state.time_machine.is_slow_to_replay:
        return False
    is_known = state.cache.has("explanation", (subject, None))
    return not is_known and not state.time_machine.spares_for(_just_before(state, subject))


def _replay(state: RunState, subject: Subject, keep_going: KeepGoing) -> bool:
    """Cache the explanation of a past moment. Return False if told to stop first."""
    if not state.run.rewind_cache.prepare_spare_at(_just_before(state, subject), keep_going):
        return False
    _answer_about(state, subject)
    return True


def _just_before(state: RunState, subject: Subject) -> Goal:
    number = int(subject.name)
    if subject.kind == "cycle":
        # The replay starts when `number - 1` cycles are done. A spare is used only if it stands before that goal.
        return Goal("cycle", number - 2)
    return state.time_machine.just_before(number - 1)


def _pod_question(state: RunState, subject: Subject) -> _PodQuestion:
    # A seek closes the simulation that it replaces, even if it comes back to the same moment.
    version = subject, state.version, state.simulation
    return state.cache.get(_PodQuestion, lambda: _PodQuestion(state.time_machine, subject.name, state.clock), version)


class _PodQuestion:
    """Why one pod waits at one moment. The answer is there at once, and remedies join it as they are found."""

    def __init__(self, time_machine: TimeMachine, pod: str, clock: Clock) -> None:
        self._clock = clock
        self.remedies: tuple[RemedyToTry, ...] = ()
        self._answer = explain_pod(time_machine, pod)
        nodes = time_machine.simulation.scheduler.nodes.by_name
        self._room = room_for(self._answer.finding, self._answer.request, nodes)
        self._time_machine = time_machine
        self._pod = pod
        self._search: RemedySearch | None = None
        self._found: Remedies | None = None

    def answer(self, *, with_remedies: bool) -> Answer:
        finding = self._answer.finding
        tone = Tone.PLAIN if isinstance(finding, Running | Ended) else reason_tone(finding.reason)
        return Answer(
            pod_explanation(self._answer, self._clock, self._found if with_remedies else None), tone, self._room
        )

    def search_on(self, keep_going: KeepGoing) -> bool:
        """Search until the result changes, or until told to stop. Return whether it changed."""
        # These are slow to import, and neither the first screen nor the first answer needs them.
        from yksched.explain.remedies.search import RemedySearch
        from ykui.wording.remedies import what_to_change

        if self._search is None:
            self._search = RemedySearch(self._time_machine, self._pod)
        while keep_going() and not self._search.result.done:
            self._search.advance(_SEARCH_SLICE)
            result = self._search.result
            if result != self._found:
                self._found = result
                self.remedies = tuple(
                    RemedyToTry(what_to_change(each, result.t, self._clock), each.events) for each in result.found
                )
                return True
        return False


class _LatestDecision:
    """The explanation of the latest decision, which follows a move although the user has not asked for it."""

    def __init__(self) -> None:
        self._answer: Answer | None = None
        self._version: Hashable = None
        self._slow_in_a_row = 0

    def ready_for(self, state: RunState) -> Answer | None:
        return self._answer if self._version == state.version else None

    def prepare(self, state: RunState) -> bool:
        """Return whether there is a new explanation."""
        has_given_up = self._slow_in_a_row >= _MOST_SLOW_PREVIEWS
        if has_given_up or self.ready_for(state) or not state.cursor.shown:
            return False
        began = perf_counter()
        self._answer = _answer_about(state, Subject("decision", str(state.cursor.shown)))
        self._version = state.version
        self._slow_in_a_row = self._slow_in_a_row + 1 if perf_counter() - began > _SLOW_PREVIEW else 0
        return True


class SidePane(ScrollingPane[SideContent]):
    NAME = "side"

    def __init__(self) -> None:
        super().__init__()
        self.wanted = SideRequest()

    @property
    def explanation(self) -> Explanation | None:
        return self.data.answer.explanation if self.data and self.data.answer else None

    @property
    def is_asked(self) -> bool:
        return self.data is not None and self.data.is_asked

    @property
    def remedies(self) -> tuple[RemedyToTry, ...]:
        return self.data.remedies if self.data else ()

    def request(self) -> SideRequest:
        return self.wanted

    def show(self, data: SideContent | None) -> None:
        """An explanation with another headline is shown from its top."""
        if _headline(data) != _headline(self.data):
            self.top = 0
        super().show(data)

    def draw_data(self, data: SideContent, width: int, height: int) -> list[Line]:
        width -= 1  # A gap before the scrollbar.
        lines = _answer_lines(data, data.answer, width) if data.answer else []
        if data.overview:
            above = _preview_lines(lines, width, height // 2) if data.is_preview else [*lines, [], _rule(width)]
            lines = above + overview_lines(data.overview, width)
        return [with_links(line, data.links) for line in self.lines_in_view(lines, height)]


def _answer_lines(side: SideContent, answer: Answer, width: int) -> list[Line]:
    lines = headline_lines(answer.explanation, width, answer.tone, answer.room)
    if side.remedies:
        found = plural(len(side.remedies), "remedy", "remedies")
        lines += [[], *paragraph(f"ykui found {found}. Press r to try one here.", width, Tone.GOOD)]
    if side.pod_bars:
        lines += pod_bar_lines(side.pod_bars, width)
    return lines + _cached_section_lines(answer.explanation, width)


def _preview_lines(lines: list[Line], width: int, most: int) -> list[Line]:
    """It always has the same height, so that the overview below it stands still."""
    if not lines:
        return []
    room = max(1, min(most, _TALLEST_PREVIEW) - 1)
    shown = lines[:room]
    if len(lines) > room > 1 and not shown[-2]:  # It would end with a heading, or with one line of a paragraph.
        shown.pop()
    return [*shown, *[[] for _ in range(room - len(shown))], _rule(width, " Enter for more")]


def _rule(width: int, note: str = "") -> Line:
    return [styled("─" * (width - len(note)), Tone.FAINT), styled(note, Tone.DIM)]


def _headline(side: SideContent | None) -> str:
    return side.answer.explanation.headline if side and side.answer and not side.is_preview else ""
