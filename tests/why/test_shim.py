"""What `why` says of pods that Kubernetes has, and the scheduler has not."""

import pytest

from tests.support.building import app, node, pods

GANG = {"task_groups": [{"name": "g", "members": 2, "resources": {"vcore": 1}}]}


@pytest.mark.parametrize(
    ("at", "waited", "sentence"),
    [
        ("10s", 0, "has not seen its app yet. It will do so at +00:00:10.500."),
        ("12s", 2000, "It exists, but the shim works only once a second. The scheduler gets it at +00:00:12.500."),
    ],
)
def test_a_pod_that_the_shim_has_not_handed_over(why, at, waited, sentence):
    answer = why("x/w-0", "--at", at, version=2, nodes=[node("n", 1)], apps=[app("x", pods("w", 1), at="10s")])
    assert (answer["reason"], answer["in_shim"], answer["waited"]) == ("not_arrived", True, waited)
    assert sentence in answer["message"]


@pytest.mark.parametrize(
    ("at", "waited", "sentence"),
    [("2s", 2000, "They reach the scheduler at +00:00:02.500."), ("1m", 60_000, "x/tg-g-1 has none.")],
)
def test_a_pod_that_is_held_until_its_gang_is_placed(why, at, waited, sentence):
    apps = [app("x", pods("w", 1, count=2, task_group="g"), gang=GANG)]
    answer = why("x/w-0", "--at", at, version=2, nodes=[node("n", 1)], apps=apps)
    assert (answer["reason"], answer["waited"]) == ("gang_waiting", waited)
    assert answer["message"].startswith("The shim holds it back until every placeholder of its gang has a node.")
    assert sentence in answer["message"]


@pytest.mark.parametrize(
    ("pod", "at", "reason", "sentence"),
    [
        ("x/exec-0", "60500ms", "running", "It is leaving: it was deleted with its owner."),
        ("x/exec-0", "2m", "ended", "It was deleted with its owner on b at +00:01:01.000."),
        ("x/exec-1", "2m", "ended", "It was deleted with its owner before it had a node at +00:01:00.000."),
    ],
)
def test_pods_that_go_with_their_driver(why, pod, at, reason, sentence):
    apps = [app("x", pods("driver", 1, originator=True), pods("exec", 1, count=2, after="driver"))]
    events = [{"at": "1m", "remove_node": "a"}]
    answer = why(pod, "--at", at, version=2, nodes=[node("a", 1), node("b", 1)], apps=apps, events=events)
    assert answer["reason"] == reason
    assert sentence in answer["message"]
