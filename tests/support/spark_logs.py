"""Writes Spark's event logs. Times are seconds after 2026-03-04 00:00 UTC."""

import json
from heapq import heapify, heapreplace

MIDNIGHT = 1_772_582_400_000
HOUR = 3600
IN_A_POD = {"spark.master": "k8s://https://kubernetes.default", "spark.kubernetes.submitInDriver": "true"}


def moment(second):
    return MIDNIGHT + round(1000 * second)


class Log:
    """Each method adds events. `settings` are Spark's properties, without their `spark.`."""

    def __init__(self, name="job", at=0, settings=None, *, version="3.5.3", **start):
        self.events = []
        self._stages = {}
        self._jobs = 0
        properties = IN_A_POD | {f"spark.{key}": str(value) for key, value in (settings or {}).items()}
        self.add("LogStart", Spark_Version=version)
        self.add("EnvironmentUpdate", Spark_Properties=properties)
        self.add("ApplicationStart", **{"App_Name": name, "App_ID": f"spark-{name}", "Timestamp": moment(at)} | start)

    def __str__(self):
        return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in self.events)

    def add(self, kind, **fields):
        named = {key.replace("_", " "): value for key, value in fields.items()}
        self.events.append({"Event": f"SparkListener{kind}"} | named)
        return self

    def executor(self, number, at, cores=1, requested=None, profile=0):
        info = {"Total Cores": cores, "Resource Profile Id": profile}
        if requested is not None:
            info["Request Time"] = moment(requested)
        return self.add("ExecutorAdded", Timestamp=moment(at), Executor_ID=str(number), Executor_Info=info)

    def removed(self, number, at, reason="Executor killed by driver."):
        return self.add("ExecutorRemoved", Timestamp=moment(at), Executor_ID=str(number), Removed_Reason=reason)

    def stage(self, number, tasks, parents=(), rdd=None, cached=False):
        """Declares a stage, for `job` and `submit`."""
        rdds = [{"RDD ID": number if rdd is None else rdd, "Storage Level": {"Use Memory": cached}}]
        self._stages[number] = {"Stage ID": number, "Number of Tasks": tasks, "Parent IDs": parents, "RDD Info": rdds}
        return self

    def job(self, at, *stages):
        """Returns the job's id."""
        self._jobs += 1
        infos = [self._stages[number] for number in stages]
        self.add("JobStart", Job_ID=self._jobs, Submission_Time=moment(at), Stage_Infos=infos)
        return self._jobs

    def job_ends(self, job, at):
        return self.add("JobEnd", Job_ID=job, Completion_Time=moment(at))

    def submit(self, stage, at, **info):
        return self.add("StageSubmitted", Stage_Info=self._stages[stage] | {"Submission Time": moment(at)} | info)

    def complete(self, stage, at):
        return self.add("StageCompleted", Stage_Info=self._stages[stage] | {"Completion Time": moment(at)})

    def task(self, stage, partition, start, end, *, executor=1, reason="Success", kind="ShuffleMapTask", **info):
        times = {"Launch Time": moment(start), "Finish Time": moment(end)}
        info = {"Partition ID": partition, "Executor ID": str(executor)} | times | info
        return self.add("TaskEnd", Stage_ID=stage, Task_Type=kind, Task_End_Reason={"Reason": reason}, Task_Info=info)

    def run(self, stage, at, lengths, slots=((0, 1),), **task):
        """Runs a whole stage, and returns its end. A slot is the time from which it exists, and its executor."""
        free = [(max(at, since), executor) for since, executor in slots]
        heapify(free)
        self.submit(stage, at)
        end = at
        for partition, length in enumerate(lengths):
            start, executor = free[0]
            heapreplace(free, (start + length, executor))
            self.task(stage, partition, start, start + length, executor=executor, **task)
            end = max(end, start + length)
        self.complete(stage, end)
        return end

    def action(self, stage, at, lengths, *skipped, **task):
        """A job that runs one stage. Returns its end."""
        job = self.job(at, *skipped, stage)
        end = self.run(stage, at, lengths, **task)
        self.job_ends(job, end)
        return end

    def end(self, at):
        return self.add("ApplicationEnd", Timestamp=moment(at))


def _nightly(name, namespace, at, most, registered, stages):
    """An elastic job with a chain of stages. `registered` has the time at which each of its executors did."""
    dynamic = {"dynamicAllocation.enabled": "true", "dynamicAllocation.maxExecutors": most}
    log = Log(name, at, dynamic | {"kubernetes.namespace": namespace, "executor.cores": 4, "executor.memory": "12g"})
    for number, second in enumerate(registered):
        log.executor(number, second, cores=4, requested=at + 6)
    slots = [(second, number) for number, second in enumerate(registered) for _ in range(4)]
    for number, lengths in enumerate(stages):
        log.stage(number, len(lengths), parents=[number - 1] if number else [])
    now = at + 5
    job = log.job(now, *range(len(stages)))
    for number, lengths in enumerate(stages):
        now = log.run(number, now, lengths, slots)
    return log.job_ends(job, now).end(now), now


def late_night():
    """By file name, the logs of a night on 96 cores in which a backfill kept the ledger waiting."""
    backfill, freed = _nightly("backfill", "ads", 1.5 * HOUR, 22, [1.5 * HOUR + 14] * 22, [[300] * 2640])
    stages = [[240] * 600, [150] * 200 + [900]]
    ledger, ended = _nightly("ledger", "finance", 2 * HOUR, 10, [freed + 8] * 10, stages)
    report, _ = _nightly("report", "finance", ended + 60, 10, [ended + 74] * 10, [[180] * 800, [120] * 40])
    return {"spark-backfill": str(backfill), "spark-ledger": str(ledger), "spark-report": str(report)}
