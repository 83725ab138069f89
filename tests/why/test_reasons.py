"""The reasons that `why` gives for the recorded scenarios."""

import csv
import json

import pytest

from tests.support.recorded import FOLDER, label
from tests.why.helpers import sample_of_scenarios
from yksched import load_scenario
from yksched.engine.time_machine import END, TimeMachine
from yksched.explain.blockers import Blockers
from yksched.explain.decisions import explain_decision
from yksched.explain.findings import Reason
from yksched.explain.past import explain_cycle
from yksched.explain.pods import explain_pod
from yksched.explain.remedies.model import Remedies
from ykui.wording.clock import SINCE_START
from ykui.wording.cycles import cycle_explanation
from ykui.wording.decisions import decision_explanation
from ykui.wording.pods import pod_explanation
from ykui.wording.pods_json import pod_json

STORIES = FOLDER / "reference/stories"
LABELS = list(csv.DictReader((STORIES / "why.tsv").read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("row", LABELS, ids=lambda row: f"{row['story']}:{row['pod']}")
def test_why_gives_the_labelled_reason(row, ykui):
    answer = ykui("why", STORIES / f"{row['story']}.yaml", row["pod"], "--json", "--remedy-time", "0").json
    assert answer["reason"] == row["reason"]
    named = {answer.get("queue"), answer.get("user"), answer.get("group"), *answer.get("nodes", ())}
    assert set(row["names"].replace(",", " ").split()) <= named


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("one-pod-needs-three-victims", "large/worker-0"), ("small/worker-0", "only once", "too-few-victims")),
        (("one-pod-needs-three-victims", "large/worker-9"), ("large/worker-0 is stuck", "too-few-victims")),
        (("preemption-ignores-free-space", "owner/worker-0"), ("squatter/worker-0", "free-space-is-ignored")),
        (("old-reservation-blocks-preemption", "urgent/worker-0", "--at", "10m"), ("reserved for batch/", "two hours")),
    ],
)
def test_the_sentence_names_the_quirk(arguments, words, ykui):
    story, *rest = arguments
    message = ykui("why", STORIES / f"{story}.yaml", *rest, "--json").json["message"]
    assert [word for word in words if word not in message] == []


@pytest.fixture(scope="module", params=sample_of_scenarios(100, seed=11), ids=label)
def finished_run(request):
    time_machine = TimeMachine(load_scenario(request.param))
    time_machine.seek(END)
    return time_machine


def test_no_pod_that_still_waits_at_the_end_is_said_to_be_next(finished_run):
    simulation = finished_run.simulation
    blockers = Blockers(simulation.scheduler)
    waiting = [ask for ask in simulation.workload.pods.values() if not ask.node]
    one_for_each_reason = {(ask.app, blockers.of(ask).reason): ask for ask in waiting}
    for ask in one_for_each_reason.values():
        answer = explain_pod(finished_run, ask.name)
        assert answer.finding.reason is not Reason.IN_LINE or answer.finding.starved
        assert pod_explanation(answer, SINCE_START).headline in as_json(answer)["message"]


def test_every_kind_of_decision_has_a_story(finished_run):
    last_of_each_kind = {decision.op: index for index, decision in enumerate(finished_run.decisions)}
    for index in last_of_each_kind.values():
        decision = finished_run.decisions[index]
        headline = decision_explanation(explain_decision(finished_run, index), index + 1, SINCE_START).headline
        assert decision.subject in headline
        assert ("because" in headline) == (decision.op in ("unreserve", "expire")) or decision.op == "reject"
        if decision.pod:
            assert as_json(explain_pod(finished_run, decision.pod))["pod"] == decision.pod


def test_the_story_of_a_cycle_accounts_for_all_its_nodes_tried(finished_run):
    log = finished_run.log
    busiest = max((log[index] for index in range(len(log))), key=lambda row: row.nodes_tried)
    story = explain_cycle(finished_run, busiest.first)
    assert sum(app.nodes_tried for app in story.app_visits()) == busiest.nodes_tried
    assert not story.leaves or f" and {busiest.nodes_tried:,} node" in cycle_explanation(story, SINCE_START).headline


def as_json(answer):
    return json.loads(json.dumps(pod_json(answer, Remedies(t=answer.t), SINCE_START)))
