"""Every remedy that `why` offers for a recorded scenario does what it says, and most waiting pods get one."""

import random
from math import inf

from tests.support.recorded import label
from tests.why.helpers import sample_of_scenarios, start_of, with_events
from yksched import load_scenario
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.remedies.search import find_remedies
from ykui.wording.remedies import remedies_json, remedy_lines


def waiting_pods(simulation):
    """Those that are pending, and the first real pod of each gang that is still gathering."""
    workload = simulation.workload
    pods = [name for name, ask in workload.pods.items() if ask.node is None]
    for job in workload.jobs.values():
        if job.admission and job.gathered_at is None and not job.stopped:
            pods += [group.pod_names(job.id, range(1))[0] for group in job.spec.pods if group.count][:1]
    return sorted(pods)


def questions(path):
    """A waiting pod at some moment in the run, and one at its end. The history stands at that moment."""
    chance = random.Random(label(path))
    time_machine = TimeMachine(load_scenario(path))
    until = time_machine.simulation.scenario.until
    for time in (chance.randrange(until), until):
        time_machine.seek(Goal("now", time))
        if pods := waiting_pods(time_machine.simulation):
            yield time_machine, chance.choice(pods), time


def test_every_remedy_starts_the_pod_when_it_says_and_most_pods_get_one():
    asked, helped, offered, wrong = 0, 0, 0, []
    for path in sample_of_scenarios(40, seed=12):
        text = path.read_text()
        for time_machine, pod, time in questions(path):
            remedies = find_remedies(time_machine, pod, time, budget=inf)
            assert all(remedy_lines(remedies))
            found = remedies_json(remedies)["remedies"]
            asked += 1
            helped += bool(found)
            offered += len(found)
            without = start_of(pod, text)
            for remedy in found:
                start = start_of(pod, with_events(text, remedy["events"]))
                if start != remedy["starts_at"] or (without is not None and start >= without):
                    wrong.append((label(path), pod, time, remedy["change"], start))
    print(f"{helped} of {asked} pods got a remedy; {len(wrong)} of {offered} remedies were wrong")
    assert wrong == []
    assert asked >= 30
    assert helped >= 0.7 * asked
