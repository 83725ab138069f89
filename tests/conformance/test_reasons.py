import csv
import json

import pytest

from tests.support.recorded import FOLDER, SCENARIOS, label
from yksched import load_scenario
from yksched.engine.history import END, History
from yksched.explain.blockers import Blockers
from yksched.explain.decisions import explain_decision
from yksched.explain.findings import Reason
from yksched.explain.past import explain_cycle
from yksched.explain.pods import explain_pod
from ykui.why.wording.cycles import cycle_explanation
from ykui.why.wording.decisions import decision_explanation
from ykui.why.wording.pods import pod_explanation, pod_json

LABELS = list(csv.DictReader((FOLDER / "reference/stories/why.tsv").read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("row", LABELS, ids=lambda row: f"{row['story']}:{row['pod']}")
def test_why_gives_the_labelled_reason(row, ykui):
    answer = ykui("why", row["story"], row["pod"], "--json").json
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
    message = ykui("why", *arguments, "--json").json["message"]
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize("path", SCENARIOS, ids=label)
def test_every_waiting_pod_has_a_reason_and_every_kind_of_decision_a_story(path):
    history = History(load_scenario(path))
    history.seek(END)
    waiting = [ask for ask in history.simulation.workload.pods.values() if not ask.node]
    blockers = Blockers(history.simulation.scheduler)
    for ask in {(ask.app, blockers.of(ask).reason): ask for ask in waiting}.values():
        answer = explain_pod(history, ask.name)
        assert answer.finding.reason is not Reason.IN_LINE or answer.finding.starved
        assert json.loads(json.dumps(pod_json(answer)))["message"] and pod_explanation(answer).headline
    for index in {decision.op: index for index, decision in enumerate(history.decisions)}.values():
        decision = history.decisions[index]
        assert decision_explanation(explain_decision(history, index), index + 1).headline
        assert not decision.pod or pod_explanation(explain_pod(history, decision.pod)).headline
    busiest = max(map(history.log.__getitem__, range(len(history.log))), key=lambda row: row.nodes_tried)
    story = explain_cycle(history, busiest.first)
    assert sum(app.nodes_tried for leaf in story.leaves for app in leaf.apps) == busiest.nodes_tried
    assert cycle_explanation(story).headline
