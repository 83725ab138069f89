"""`ykui why`: explains a pod, an app, a queue, a node or a pool, in a scenario or in a real cluster."""

from collections.abc import Container, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click
from attrs import asdict, evolve, frozen

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.errors import InputError, Problem
from yksched.explain.chains import chain_of, possible_links, slowest_link
from yksched.explain.decisions import explain_removal
from yksched.explain.pods import UnknownPodError, explain_pod, find_pod, seek_last_change
from yksched.explain.remedies.model import Remedies
from yksched.explain.remedies.search import DEFAULT_BUDGET, find_app_remedies, find_remedies
from yksched.explain.waits.holders import held_room
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.recorder import WaitRecorder
from yksched.policy import Policy
from yksched.reading.scalars import suggestion
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.units import SECOND, duration_text
from ykui.cli import options
from ykui.console import gauge_of, progress, say, say_explanation, say_json, say_sections
from ykui.observed.format import is_recording
from ykui.wording.chains import chain_json, chain_section
from ykui.wording.clock import Clock
from ykui.wording.overviews import app_explanation, node_explanation, pool_explanation, queue_explanation
from ykui.wording.pods import pod_explanation
from ykui.wording.pods_json import job_json, pod_json
from ykui.wording.remedies import remedies_json, remedy_sections
from ykui.wording.results import crash_note, endless_note, pinned_note
from ykui.wording.text import Explanation, Section
from ykui.wording.typed_times import parse_moment
from ykui.wording.waits import app_life_sections, holders_json, life_json, protection_section, queue_life_sections


@click.command("why")
@click.argument("name", metavar="SCENARIO|URL|RECORDING")
@click.argument("subject", metavar="POD|APP|QUEUE|NODE|POOL")
@click.option("--at", metavar="TIME", help="A time since the start (10m) or by the clock (02:30). Default: the end.")
@click.option(
    "--remedy-time",
    type=options.duration,
    default=f"{DEFAULT_BUDGET:g}s",
    show_default=True,
    metavar="TIME",
    help="How long to try changes that would start the pod or the app. 0 tries none.",
)
@options.configs_option
@options.until_option
@options.yunikorn_option
@options.set_option
@options.policy_option
@options.plain_option
@click.option("--ca-file", type=options.FILE, metavar="FILE", help="The certificate authority to trust for a URL.")
@options.json_option
def command(
    name: str,
    subject: str,
    at: str | None,
    remedy_time: int,
    configs: tuple[Path, ...],
    until: str | None,
    rules: Rules | None,
    overrides: dict[str, str],
    policy: Policy | None,
    plain: bool,
    ca_file: Path | None,
    as_json: bool,
) -> None:
    """Say why a pod waits, runs where it does, or was evicted, and what would start it sooner.

    For an app or a queue, say where its waiting went. For an app, also say who held the room, and what would start all
    its pods sooner. For a node, say what brought it and what keeps it, and for a pool what keeps its nodes.
    Pods have names like app/group-0, and queues like root.batch.

    Of a running YuniKorn or a recording, say why pods wait. A pod there is NAME or NAMESPACE/NAME.

    \b
    Examples:
      ykui why queue-max-with-free-nodes job/worker-10
      ykui why old-reservation-blocks-preemption urgent/worker-0 --at 10m --json
      ykui why spark-teams root
      ykui why http://localhost:9080 spark-3-driver
      ykui why night.ykr root.etl --at 02:30
    """
    is_url = "://" in name
    if ca_file and not is_url:
        raise click.UsageError("--ca-file is only for a URL")
    if is_url or is_recording(Path(name)):
        from ykui.cli import why_real  # It loads the HTTP client and the importers.

        if configs or overrides or policy or plain or until is not None or remedy_time != DEFAULT_BUDGET * SECOND:
            raise click.UsageError("to try changes on a real cluster, make it a scenario with ykui import first")
        if is_url and at is not None:
            raise click.UsageError("a running cluster can be asked only about now. For --at, use ykui record")
        if is_url:
            why_real.ask_cluster(name, subject, rules, ca_file, as_json=as_json)
        else:
            why_real.ask_recording(Path(name), subject, rules, at, as_json=as_json)
        return
    scenario = options.open_scenario(name, configs, until, rules, overrides, policy=policy, plain=plain)
    clock, moment = Clock.of(scenario), None
    if at is not None:
        clock = options.clock_for(at, scenario)
        with options.reading_option("--at"):
            moment = parse_moment(at, clock)
    if moment is not None and scenario.until is not None and moment > scenario.until:
        cause = f"the run ends at {duration_text(scenario.until)}, before --at; add --until {duration_text(moment)}"
        raise InputError(Problem(name, cause))
    time_machine = TimeMachine(scenario)
    _Question(name, time_machine, clock, moment, remedy_time / SECOND, as_json).answer(subject)
    _say_notes(time_machine.simulation)


@frozen
class _Question:
    file: str
    time_machine: TimeMachine
    planned_clock: Clock
    at: int | None
    budget: float
    as_json: bool

    @property
    def clock(self) -> Clock:
        return self.planned_clock.reaching(max(self.time_machine.furthest_time, self.time_machine.simulation.now))

    def answer(self, subject: str) -> None:
        """The name is looked up before the run, so that a wrong one is refused at once."""
        simulation = self.time_machine.simulation
        try:
            find_pod(simulation.workload, subject)
        except UnknownPodError as no_pod:
            if subject in simulation.workload.jobs:
                self._about_app(subject)
            elif _may_be_a_node(subject, simulation.scenario):
                self._about_node(subject)
            elif subject.lower().partition(".")[0] == "root" and "/" not in subject:
                self._about_queue(subject.lower())
            elif any(pool.name == subject for pool in simulation.scenario.pools):
                self._about_pool(subject)
            else:
                raise InputError(Problem(self.file, str(no_pod))) from None
        else:
            self._about_pod(subject)

    def _about_pod(self, pod: str) -> None:
        time_machine, at = self.time_machine, self.at
        with progress(gauge_of(time_machine.simulation)):
            if at is None:
                at = seek_last_change(time_machine)
            else:
                time_machine.seek(Goal("now", at))
        answer = explain_pod(time_machine, pod, at=at)
        if not self.as_json:
            say_explanation(pod_explanation(answer, self.clock))  # At once, since the remedies take a while.
        with _trying_changes():
            remedies = find_remedies(time_machine, pod, answer.t, self.budget) if self.budget else _untried(answer.t)
        if self.as_json:
            say_json(pod_json(answer, remedies, self.clock))
        else:
            say_sections(remedy_sections(remedies, self.clock))

    def _about_app(self, app: str) -> None:
        """In a chain, the remedies are for the link that lost the most time."""
        apps = possible_links(self.time_machine.simulation.workload, app)
        profile = self._run_with_waits(apps, with_checkpoints=self.budget > 0)
        simulation, clock = self.time_machine.simulation, self.clock
        state, room = app_explanation(simulation, app), held_room(profile, app)
        chain = chain_of(simulation.workload, profile, app, profile.until)
        target = slowest.app if (slowest := slowest_link(chain)) else app
        if not self.as_json:
            past = chain_section(chain, clock) + protection_section(profile, app, chain)
            past += app_life_sections(profile, app, clock, room)
            _say_state(app, clock(profile.until), state, past)
        with _trying_changes():
            remedies = (
                find_app_remedies(self.time_machine, target, profile, self.budget, last=app)
                if self.budget
                else _untried(0)
            )
        if self.as_json:
            facts = life_json(profile, app=app) | job_json(simulation, app, profile.until) | chain_json(chain, target)
            facts |= {"held_by": holders_json(room)} | remedies_json(remedies, clock)
            _say_state_json({"app": app}, profile, state, facts)
        else:
            say_sections(remedy_sections(remedies, clock, "its pods" if target == app else f"pods of {target}"))

    def _about_queue(self, path: str) -> None:
        profile, simulation = self._run_with_waits(None), self.time_machine.simulation
        if simulation.scheduler.queue(path) is None and not profile.apps_in(path):  # A dynamic one may have gone.
            known = {queue.path for queue in simulation.scheduler.root.subtree()}
            known |= {record.queue for record in profile.records.values()}
            raise InputError(Problem(self.file, f"there is no queue called '{path}'{suggestion(path, sorted(known))}"))
        state = queue_explanation(simulation, path)
        if self.as_json:
            _say_state_json({"queue": path}, profile, state, life_json(profile, queue=path))
        else:
            _say_state(path, self.clock(profile.until), state, queue_life_sections(profile, path, self.clock))

    def _about_node(self, node: str) -> None:
        profile = self._run_with_waits((), with_checkpoints=bool(self.time_machine.simulation.scenario.pools))
        simulation, removal = self.time_machine.simulation, explain_removal(self.time_machine, node)
        state = node_explanation(simulation, node, removal)
        if self.as_json:
            pool_node = simulation.workload.autoscaler.explain_node(node)
            if removal and removal.pool_node:
                pool_node = evolve(removal.pool_node, stay=None, removed_at=removal.decision.t)
            _say_state_json({"node": node}, profile, state, asdict(pool_node) if pool_node else {})
        else:
            _say_state(node, self.clock(profile.until), state)

    def _about_pool(self, name: str) -> None:
        profile, simulation = self._run_with_waits(()), self.time_machine.simulation
        pool = next(each for each in simulation.workload.autoscaler.pools if each.spec.name == name)
        state = pool_explanation(simulation, pool)
        if self.as_json:
            _say_state_json({"pool": name}, profile, state, {"nodes": list(pool.members)})
        else:
            _say_state(name, self.clock(profile.until), state)

    def _run_with_waits(self, apps: Container[str] | None, *, with_checkpoints: bool = False) -> WaitProfile:
        """Finds the causes for these apps, or for all if None. Only remedies and replays need checkpoints."""
        simulation, recorder = self.time_machine.simulation, WaitRecorder(only=apps)
        goal = END if self.at is None else Goal("now", self.at)
        with progress(gauge_of(simulation)):
            while cycles := goal.cycles_to_go(simulation):
                decisions = self.time_machine.step(cycles) if with_checkpoints else simulation.step(None, cycles)
                recorder.record(simulation, decisions)
        return recorder.profile(simulation, until=None if simulation.endless else self.at)


def _may_be_a_node(name: str, scenario: Scenario) -> bool:
    """Before the run, a pool's name with any number counts."""
    pool_name, _, number = name.rpartition("-")
    if number.isdecimal() and any(pool.name == pool_name for pool in scenario.pools):
        return True
    return any(name in group.names() for group in scenario.all_nodes)


def _trying_changes() -> AbstractContextManager[None]:
    return progress(lambda: (None, "trying changes on a copy of the run"))


def _untried(t: int) -> Remedies:
    return Remedies(t=t, done=True, needed=False)


def _say_state(name: str, when: str, state: Explanation, past: Sequence[Section] = ()) -> None:
    say_explanation(Explanation(f"{name} at {when}", state.headline, (*past, *state.sections)))


def _say_state_json(subject: dict[str, Any], profile: WaitProfile, state: Explanation, facts: dict[str, Any]) -> None:
    say_json(subject | {"t": profile.until, "message": state.headline} | facts)


def _say_notes(simulation: Simulation) -> None:
    if simulation.endless:
        say(endless_note(simulation), "yellow", err=True)
    for crash in simulation.crashes:
        say(crash_note(crash, simulation.scenario.rules.release, Clock.of(simulation.scenario)), "yellow", err=True)
    if simulation.scenario.rollout:
        say(pinned_note(simulation), "yellow", err=True)
