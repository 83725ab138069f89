"""Which pods can be victims, in cases that no recorded run has."""

from tests.support.building import app, config, happenings, node, pods, scenario


def test_a_pod_whose_gang_ran_out_of_time_in_the_middle_of_its_swap_can_be_a_victim():
    """The swap begins at 0 s and the gang times out at 10 s, which forgets all asks. The pod starts at 20 s.

    The maximum falls at 30 s, and is enforced 10 s later.
    """

    def with_maximum(vcore):
        queue = {"name": "a", "resources": {"max": {"vcore": vcore}}, "properties": {"quota.preemption.delay": "10s"}}
        return config(queue, preemption={"quotapreemptionenabled": True})

    gang = {"timeout": "10s", "task_groups": [{"name": "g", "members": 3, "resources": {"vcore": 2}}]}
    early = app("early", pods("p", 2, count=2, task_group="g", age="1s"), gang=gang)
    events = [{"at": "30s", "config": with_maximum(2)}]
    built = scenario(config=with_maximum(6), nodes=[node("n", 4)], apps=[early], events=events, grace="20s", until="1m")
    assert [(time, pod.partition("-")[0]) for time, _, pod, _ in happenings(built, "preempt")] == [(40_000, "early/p")]
