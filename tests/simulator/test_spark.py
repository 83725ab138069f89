"""Spark's driver: how it asks for executors, runs stages on them, and gives them back or loses them."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import Op, Simulation
from yksched.results.model import Outcome
from yksched.results.sources import simulate

DRIVER = pods("d", 1, originator=True, until="e")


def executors(count, cores=1, **spark):
    return pods("e", cores, count=count, spark=spark)


def job(*groups, room=100, others=(), **keys):
    """Without the shim, a pod starts in the millisecond in which it is created."""
    return scenario(**{"nodes": [node("n", room)], "apps": [app("x", *groups), *others], "shim": False} | keys)


def on_small_nodes(*groups, count=2, lose_at, **keys):
    """Each node holds one pod. The first pod's is removed."""
    nodes = [node(f"n{number}", 1) for number in range(count)]
    return job(*groups, nodes=nodes, events=[{"at": lose_at, "remove_node": "n0"}], **keys)


def seconds(case, op):
    """By the number of each of the job's executors."""
    found = [each for each in Simulation(case).run() if each.op is op and each.subject.startswith("x/e-")]
    return {int(each.subject.removeprefix("x/e-")): each.t / 1000 for each in found}


def starts(case):
    return sorted(seconds(case, Op.ALLOCATE).values())


def ends(case):
    return sorted(seconds(case, Op.RELEASE).values())


def driver(case):
    simulation = Simulation(case)
    list(simulation.run())
    return simulation.workload.jobs["x"].spark


def took(case):
    return driver(case).ended_at / 1000


def stage_runs(case):
    return [(run.stage, run.start / 1000, run.end / 1000) for run in driver(case).stages.runs]


def pending_at(second, *groups, **keys):
    return simulate(job(*groups, until=f"{second}s", **keys)).apps["x"].not_started


# Tasks and stages


@pytest.mark.parametrize(("count", "cores", "end"), [(1, 1, 400), (3, 1, 140), (4, 1, 100), (2, 4, 50), (5, 16, 10)])
def test_each_core_takes_the_next_task(count, cores, end):
    assert took(job(executors(count, cores, tasks="40x10s"))) == end


def test_work_is_split_into_equal_tasks_and_slots_replace_cores():
    assert took(job(executors(2, 8, work="1h", tasks=60, slots=3))) == 600


def test_one_executor_less_of_forty_costs_a_fortieth():
    assert [took(job(executors(40, tasks="1560x10s", batch=40), room=room)) for room in (40, 39)] == [390, 400]


def test_tasks_are_launched_in_order():
    assert [took(job(executors(2, tasks=tasks))) for tasks in ("40s 4x10s", "4x10s 40s")] == [40, 60]


def test_a_stage_waits_for_all_of_the_one_before_and_for_its_delay():
    stages = ["3x10s", {"tasks": "2x5s", "delay": "7s"}, {"delay": "4s"}]
    assert stage_runs(job(executors(2, stages=stages))) == [(0, 0, 20), (1, 27, 32), (2, 36, 36)]


def test_stages_that_run_at_once_get_slots_in_their_order():
    stages = ["3x10s", {"tasks": "2x4s", "after": []}, {"tasks": "1s", "reads": ["0", "1"]}]
    assert stage_runs(job(executors(2, stages=stages))) == [(1, 0, 18), (0, 0, 20), (2, 20, 21)]


def test_each_profile_runs_its_own_stages():
    large = pods("large", 4, count=0, spark={"dynamic": True, "stages": [{"name": "b", "tasks": "4x9s", "reads": "0"}]})
    assert stage_runs(job(executors(1, tasks="2x10s"), large)) == [(0, 0, 20), (1, 20, 30)]


def test_a_billion_tasks_cost_no_more_than_a_few():
    assert took(job(executors(5, 20, tasks="1000000000x1ms"))) == 10_000


# Asking for pods


def test_pods_come_in_batches():
    assert starts(job(executors(12, tasks="1m"))) == [0] * 5 + [1] * 5 + [2] * 2
    assert starts(job(executors(5, tasks="1m", batch=2, batch_delay="3s"))) == [0, 0, 3, 3, 6]


def test_a_batch_does_not_wait_for_the_last_to_start():
    assert [pending_at(second, executors(25, tasks="1m"), room=1) for second in (0.5, 2.5, 4.5)] == [4, 14, 24]


def test_max_pending_counts_the_pods_that_have_not_registered():
    assert starts(job(executors(5, tasks="1m", max_pending=2, startup="5s"))) == [0, 0, 5, 5, 10]


def test_pending_pods_are_withdrawn_at_the_end():
    case = job(DRIVER, executors(25, tasks="3x10s") | {"after": "d"}, room=2)
    result = simulate(case).apps["x"]
    assert (result.outcome, result.finished_ms) == (Outcome.FINISHED, 60_000)
    assert starts(case) == [0]


# Starting work


@pytest.mark.parametrize(("room", "begins"), [(5, 0), (4, 0), (3, 30)])
def test_work_begins_with_four_fifths_of_the_executors_or_after_30_seconds(room, begins):
    assert took(job(executors(5, tasks="10s"), room=room)) == begins + 10


def test_the_share_and_the_wait_are_settings():
    assert took(job(executors(5, tasks="10s", min_registered=0.6), room=3)) == 10
    assert took(job(executors(5, tasks="10s", min_registered=1, max_wait="2m"), room=4)) == 130


def test_an_executor_holds_its_room_while_it_starts_up():
    case = job(executors(10, tasks="10s", startup="15s"))
    assert (starts(case), ends(case)) == ([0] * 5 + [1] * 5, [26] * 10)


def test_static_executors_stay_although_they_are_idle():
    assert ends(job(executors(3, tasks="10m"))) == [600] * 3


# Dynamic allocation


def test_the_target_grows_by_1_2_4_up_to_the_maximum():
    assert starts(job(executors(0, tasks="99x1m", dynamic={"max": 10}))) == [1, 2, 2, 3, 3, 3, 3, 4, 4, 4]


def test_the_backlog_timeouts_set_its_pace():
    dynamic = {"backlog_timeout": "10s", "sustained_timeout": "3s"}
    assert starts(job(executors(1, tasks="5x1m", dynamic=dynamic))) == [0, 10, 13, 13, 16]


def test_the_need_is_the_tasks_times_the_ratio_over_the_slots():
    assert len(starts(job(executors(0, 4, tasks="17x1m", dynamic=True)))) == 5
    assert len(starts(job(executors(0, 4, tasks="17x1m", dynamic={"ratio": 0.5})))) == 3


def test_the_first_target_is_at_least_the_minimum():
    assert starts(job(executors(1, tasks="1m", dynamic={"min": 3}))) == [0, 0, 0]


def test_the_step_is_1_again_for_the_next_backlog():
    """The target is 0 at 12 s. It jumps to the three executors and one more, which is not a step that doubles."""
    assert starts(job(executors(0, stages=["3x10s", "7x10s"], dynamic=True))) == [1, 2, 2, 13, 14, 15, 15]


def test_a_starved_job_has_its_whole_need_pending_within_seconds():
    assert pending_at(8, executors(0, tasks="20x1m", dynamic=True), room=1) == 19


def test_surplus_pending_pods_go_once_they_are_as_old_as_the_idle_timeout():
    """Two pods are created at 2 s. After 11 s one is needed, and after 21 s none."""
    group = executors(0, tasks="2x10s 10m", dynamic=True)

    def pending(second):
        simulation = Simulation(job(group, room=1, until=f"{second}s"))
        list(simulation.run())
        return len(simulation.workload.pods) - 1

    assert [pending(second) for second in (30, 61.9, 62.1)] == [2, 2, 0]


def test_a_falling_need_cancels_the_batches_that_are_still_to_come():
    assert starts(job(executors(1, tasks="1m 6x500ms", dynamic=True, batch=1, batch_delay="5s"))) == [0, 5]


def test_idle_executors_go_but_not_below_the_minimum():
    assert ends(job(executors(3, tasks="10m 10s 20s", dynamic=True))) == [70, 80, 600]
    assert ends(job(executors(3, tasks="10m 10s 20s", dynamic={"min": 2, "idle_timeout": "5s"}))) == [15, 600, 600]


def test_first_executors_go_if_no_stage_comes():
    case = job(executors(2, stages=[{"tasks": "10s", "delay": "5m"}], dynamic=True))
    assert (starts(case), ends(case)) == ([0, 0, 301], [60, 60, 311])


@pytest.mark.parametrize(
    ("spark", "end"),
    [
        ({"dynamic": True}, 1210),
        ({"dynamic": {"shuffle_timeout": "2m"}}, 610),
        ({"dynamic": {"shuffle_timeout": "15m"}}, 910),
        ({"dynamic": True, "shuffle_service": True}, 70),
    ],
)
def test_shuffle_output_keeps_an_idle_executor_while_it_is_read_and_then_for_its_timeout(spark, end):
    assert ends(job(executors(2, stages=["2x10s", "10m", {"delay": "10m", "after": "1"}], **spark)))[0] == end


@pytest.mark.parametrize(("dynamic", "end"), [(True, 610), ({"cache_timeout": "3m"}, 190)])
def test_cached_blocks_keep_an_idle_executor(dynamic, end):
    stages = [{"tasks": "10s", "caches": True}, {"delay": "10m", "after": "0"}]
    assert ends(job(executors(1, stages=stages, dynamic=dynamic))) == [end]


# Losses


def test_running_tasks_start_again_and_finished_results_stay():
    """At 25 s four tasks are done. The other executor ends its own at 30 s, and then runs the three that are left."""
    lost = driver(on_small_nodes(executors(2, tasks="8x10s"), lose_at="25s"))
    assert (lost.ended_at, lost.lost_executors) == (60_000, 1)
    assert (lost.stages.lost_tasks, lost.stages.lost_work) == (1, 5000)


def test_a_lost_executor_is_replaced_by_a_pod_with_a_new_number():
    case = on_small_nodes(executors(2, tasks="8x10s", startup="3s"), count=3, lose_at="28s")
    assert seconds(case, Op.ALLOCATE) == {0: 0, 1: 0, 2: 28}
    assert took(case) == 51


def test_a_running_stage_repeats_the_tasks_whose_output_is_lost():
    case = on_small_nodes(executors(2, stages=["6x10s", "1s"]), lose_at="25s")
    assert stage_runs(case) == [(0, 0, 60), (1, 60, 61)]


def test_an_ended_stage_runs_again_for_just_its_lost_output():
    case = on_small_nodes(executors(2, stages=["4x10s", "4x10s"]), lose_at="25s")
    assert stage_runs(case) == [(0, 0, 20), (0, 25, 50), (1, 20, 80)]
    assert (driver(case).stages.lost_tasks, driver(case).stages.lost_work) == (3, 25_000)


def test_lost_output_is_made_again_as_far_back_as_it_must_be():
    case = on_small_nodes(executors(2, stages=["2x10s", "2x5s", "2x10s"]), lose_at="20s")
    assert stage_runs(case)[2:] == [(0, 20, 35), (1, 20, 40), (2, 15, 50)]


def test_output_that_no_task_will_read_is_not_made_again():
    stages = ["2x10s", "2x10s", {"tasks": "2x10s", "after": "1"}]
    assert took(on_small_nodes(executors(2, stages=stages), lose_at="25s")) == 40


def test_a_shuffle_service_keeps_the_output():
    assert took(on_small_nodes(executors(2, stages=["4x10s", "4x10s"], shuffle_service=True), lose_at="25s")) == 60


def test_a_preempted_executor_stops_work_when_it_is_told_to_leave():
    """It is told at 31 s, in its fourth task, and leaves at 36 s. The rival then keeps its room."""
    queues = config({"name": "a"}, {"name": "b", "resources": {"guaranteed": {"vcore": 1}}})
    rival = app("y", pods("p", 1, duration="1h"), queue="root.b", at="1s")
    case = job(executors(2, tasks="10x10s"), room=2, others=[rival], config=queues, grace="5s")
    assert ends(case) == [36, 70]
    assert driver(case).stages.lost_work == 1000


def test_the_loss_of_its_driver_fails_a_job():
    case = on_small_nodes(DRIVER, executors(1, tasks="1m") | {"after": "d"}, count=3, lose_at="25s")
    assert simulate(case).apps["x"].outcome is Outcome.FAILED
    assert driver(case).lost_executors == 0


def test_a_job_that_restarts_begins_its_work_anew():
    case = on_small_nodes(
        DRIVER | {"restart": True}, executors(1, tasks="6x10s") | {"after": "d"}, count=4, lose_at="25s"
    )
    assert took(case) == 85
