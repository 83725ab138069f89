"""Every remedy for a recorded scenario can be saved and opened, and does what it says. Most waiting pods get one."""

import random
from math import inf

from attrs import evolve

from tests.support.recorded import ALL_SCENARIOS, label
from tests.why.helpers import sample_of_scenarios, start_of, with_events
from yksched import Op, Simulation, load_scenario, parse_scenario, scenario_to_yaml
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.remedies.search import find_app_remedies, find_remedies
from yksched.explain.waits.recorder import WaitRecorder
from ykui.wording.clock import SINCE_START
from ykui.wording.remedies import remedies_json, remedy_lines

WITH_POOLS = [path for path in ALL_SCENARIOS if path.parent.name == "autoscale"]


def waiting_pods(simulation):
    """Those that are pending, and the first real pod of each gang that is still gathering."""
    workload = simulation.workload
    pods = [name for name, ask in workload.pods.items() if ask.node is None]
    for job in workload.jobs.values():
        if job.admission and job.gathered_at is None and not job.stopped:
            pods += [group.pod_names(job.id, range(1))[0] for group in job.spec.pods if group.count][:1]
    return sorted(pods)


def questions(path):
    """A waiting pod at some moment in the run, and one at its end. The time machine stands at that moment."""
    chance = random.Random(label(path))
    time_machine = TimeMachine(load_scenario(path))
    until = time_machine.simulation.scenario.until
    for time in (chance.randrange(until), until):
        time_machine.seek(Goal("now", time))
        if pods := waiting_pods(time_machine.simulation):
            yield time_machine, chance.choice(pods), time


def saved(path, remedy):
    """The text of the scenario with the remedy, as the debugger saves it."""
    scenario = load_scenario(path)
    return scenario_to_yaml(evolve(scenario, events=(*scenario.events, *remedy.events)))


def test_every_remedy_starts_the_pod_when_it_says_and_most_pods_get_one():
    asked, helped, offered, for_pools, wrong = 0, 0, 0, 0, []
    for path in sample_of_scenarios(40, seed=12) + sample_of_scenarios(12, seed=12, among=WITH_POOLS):
        text = path.read_text()
        for time_machine, pod, time in questions(path):
            remedies = find_remedies(time_machine, pod, time, budget=inf)
            assert all(remedy_lines(remedies, SINCE_START))
            asked += 1
            helped += bool(remedies.found)
            offered += len(remedies.found)
            without = start_of(pod, text)
            for remedy, data in zip(remedies.found, remedies_json(remedies, SINCE_START)["remedies"], strict=True):
                for_pools += "of the pool" in data["change"]
                starts = {start_of(pod, with_events(text, data["events"])), start_of(pod, saved(path, remedy))}
                if starts != {remedy.starts_at} or (without is not None and remedy.starts_at >= without):
                    wrong.append((label(path), pod, time, data["change"], starts))
    print(f"{helped} of {asked} pods got a remedy; {len(wrong)} of {offered} were wrong; {for_pools} were for pools")
    assert wrong == []
    assert asked >= 30
    assert helped >= 0.7 * asked
    assert for_pools


def test_every_remedy_for_an_app_starts_one_of_its_pods_when_it_says_and_sooner_than_before():
    asked, helped, offered, wrong = 0, 0, 0, []
    for path in sample_of_scenarios(20, seed=14) + sample_of_scenarios(5, seed=14, among=WITH_POOLS):
        time_machine, recorder = TimeMachine(load_scenario(path)), WaitRecorder()
        while not time_machine.simulation.finished:
            recorder.record(time_machine.simulation, time_machine.step())
        profile = recorder.profile(time_machine.simulation)
        waited = {app: sum(share.ms for share in top) for app, top in profile.top_by_app().items()}
        if not waited:
            continue
        app = max(waited, key=waited.get)
        remedies = find_app_remedies(time_machine, app, profile, budget=inf)
        asked += remedies.needed
        helped += bool(remedies.found)
        for remedy in remedies.found:
            offered += 1
            run = Simulation(parse_scenario(saved(path, remedy))).run()
            starts = {each.t for each in run if each.op is Op.ALLOCATE and each.pod.startswith(f"{app}/")}
            if remedy.starts_at not in starts or remedy.starts_at >= (remedies.starts_anyway_at or inf):
                wrong.append((label(path), app, remedy.changes))
    print(f"{helped} of {asked} apps got a remedy; {len(wrong)} of {offered} were wrong")
    assert wrong == []
    assert helped >= 0.6 * asked >= 6


def test_jumps_to_checkpoints_change_no_answer():
    with_losses = 0
    for path in sample_of_scenarios(15, seed=15) + sample_of_scenarios(3, seed=15, among=WITH_POOLS):
        time_machine, recorder, checkpoints = TimeMachine(load_scenario(path), checkpoints=False), WaitRecorder(), []
        while not time_machine.simulation.finished:
            decisions = time_machine.step()
            recorder.record(time_machine.simulation, decisions)
            if decisions and time_machine.simulation.tick % 7 == 0:
                checkpoints.append(Checkpoint.of(time_machine.simulation))
        profile = recorder.profile(time_machine.simulation)
        apps = list(profile.top_by_app())[-2:]
        replayed = [find_app_remedies(time_machine, app, profile, budget=inf) for app in apps]
        time_machine.checkpoints += checkpoints
        assert [find_app_remedies(time_machine, app, profile, budget=inf) for app in apps] == replayed, label(path)
        with_losses += sum(bool(remedy.cost.losses) for each in replayed for remedy in each.found)
    assert with_losses >= 5
