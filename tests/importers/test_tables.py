"""Tables of jobs and of nodes."""

import csv
import io
import re

import pytest

from yksched.units import DAY, HOUR, MINUTE, SECOND

GI = 1024**3
NODES = ("--nodes", "count=1,cpu=4,memory=16Gi")
MAP = "app=Job,at=Submitted,duration=Runtime,cpu=Cores,namespace=Team"
JOBS = """\
Job,Submitted,Runtime,Cores,Team
etl,2026-03-04 09:00:00,1:30:00,1.5,Data Science
report,2026-03-04 09:10:30,0:05:00,2,web
"""
USUAL_CELLS = {"at": "2026-01-01 00:00", "duration": "1m", "cpu": "1"}


@pytest.fixture
def table(imported, write):
    def read(text, mapping=MAP, *flags):
        return imported.files(write("jobs.csv", text), "--map", mapping, *NODES, *flags)

    return read


@pytest.fixture
def refusal(imported, write):
    def read(text, mapping=MAP, *flags):
        return " ".join(imported.error(write("jobs.csv", text).name, "--map", mapping, *NODES, *flags).split())

    return read


def one_column(key, cells, name="X", delimiter=","):
    """A table with these cells under one key and usual ones under the others, and its --map."""
    others = {other: cell for other, cell in USUAL_CELLS.items() if other != key}
    text = io.StringIO()
    heading = [name.partition(":")[0], *others]
    csv.writer(text, delimiter=delimiter).writerows([heading, *([cell, *others.values()] for cell in cells)])
    return text.getvalue(), ",".join([f"{key}={name}", *(f"{other}={other}" for other in others)])


def work(scenario):
    return [(app.id, app.at, app.pods[0].duration, app.pods[0].resources["vcore"]) for app in scenario.apps]


@pytest.mark.parametrize(
    "text",
    [
        JOBS,
        "\ufeff" + JOBS.replace("\n", "\r\n"),
        "sep=;\n" + JOBS.replace(",", ";").replace("1.5", "1,5"),
        JOBS.replace(",", "\t").encode("utf-16"),
        "Jobs of März,,,,\n,,,,\n".encode("cp1252") + JOBS.encode() + b",,,,\nTotal,,1:35:00,3.5,\n",
        JOBS.replace(",", " , ").replace("Runtime", "RUNTIME"),
        JOBS.replace("1.5", '"1,5"').replace("2026-03-04", "04.03.2026"),
    ],
    ids=["plain", "bom", "semicolons", "utf-16", "title-and-total", "blanks", "german"],
)
def test_a_table_is_read_however_it_was_saved(table, imported, text):
    scenario = table(text)
    assert work(scenario) == [("etl", 0, 90 * MINUTE, 1500), ("report", 630 * SECOND, 5 * MINUTE, 2000)]
    assert [app.tags["namespace"] for app in scenario.apps] == ["data-science", "web"]
    assert scenario.until is None
    assert "Time 0 is 2026-03-04 09:00:00 UTC" in imported.said
    assert "does not say how long jobs waited" in imported.said


@pytest.mark.parametrize(
    ("name", "cells", "gap"),
    [
        ("X", ["2026-03-04T09:00:00Z", "2026-03-04 11:30:00.5+02:00"], 30 * MINUTE + 500),
        ("X", ["2026-03-04 09:00:00 +0000 UTC", "2026-03-04 05:00 EST"], HOUR),
        ("X", ["03/04/2026 9:00", "13/04/2026 9:00"], 10 * DAY),
        ("X", ["3/4/26 12:05 AM", "3/14/26 12:05 PM"], 10 * DAY + 12 * HOUR),
        ("X:dmy", ["03/04/2026", "04/04/2026"], DAY),
        ("X:mdy", ["03/04/2026", "04/04/2026"], 31 * DAY),
        ("X", ["4-Mar-26 09:00", "Thursday, March 5, 2026 at 9:00 a.m."], DAY),
        ("X", ["Wed Mar  4 09:00:00 UTC 2026", "Wed, 04 Mar 2026 09:01:00 GMT"], MINUTE),
        ("X:Europe/Berlin", ["2026-03-29 01:30", "2026-03-29 03:30"], HOUR),  # The clocks go forward between them.
        ("X", ["1772614800", "1772614801500"], 1500),
        ("X:ymd", ["26/03/04 09:00:00", "26/03/05 09:00:00"], DAY),
        ("X:dmy", ["26/03/04 09:00:00", "26/03/05 09:00:00"], 365 * DAY),
        ("X:ymd", ["26-Mar-04", "26.03.05"], DAY),
        ("X", ["25/03/26", "27/03/26"], 2 * DAY),
        ("X", ["04.03.26", "05.03.26"], DAY),
        ("X:America/Chicago", ["2026-03-04 09:00 CST", "2026-03-04 10:00"], HOUR),
        ("X:s", ["0", "427061"], 427_061 * SECOND),
        ("X:d", ["46085.25", "46085.5"], 6 * HOUR),  # As a spreadsheet keeps dates.
        ("X", ["9:30", "14:00:30"], 270 * MINUTE + 30 * SECOND),
        ("X", ["0s", "1h30m"], 90 * MINUTE),
    ],
)
def test_the_ways_to_write_a_time(table, name, cells, gap):
    assert [app.at for app in table(*one_column("at", cells, name)).apps] == [0, gap]


def test_the_ways_to_write_a_duration(table):
    cells = ["1h30m", "1 h 30 min", "90 minutes", "1,5 hours", "5400s", "1:30:00", "PT1H30M", "0-01:30", "90:00.0"]
    cells += ["0 days 01:30:00", "1 hour, 30 minutes"]
    assert {app.pods[0].duration for app in table(*one_column("duration", cells)).apps} == {90 * MINUTE}


@pytest.mark.parametrize(
    ("name", "cell", "duration"),
    [
        ("X", "2-01:00:00", 49 * HOUR),
        ("X:h", "1:30", 90 * MINUTE),
        ("X:min", "1:30", 90 * SECOND),
        ("Runtime (min)", "2.5", 150 * SECOND),
        ("durationMs", "250", 250),
        ("run_seconds:h", "2", 2 * HOUR),
        ("X:s:comma", "1,500", 1500),
        ("X:s:point", "1,500", 1500 * SECOND),
        ("X:s", "1 500,5", 1_500_500),
    ],
)
def test_units_and_hints_for_a_duration(table, name, cell, duration):
    assert table(*one_column("duration", [cell], name)).apps[0].pods[0].duration == duration


@pytest.mark.parametrize(
    ("key", "name", "cells", "amounts"),
    [
        ("cpu", "X", ["500m", "2 vCPU", ".25", "1.125"], [500, 2000, 250, 1125]),
        ("cpu", "cpu_milli", ["12000"], [12_000]),
        ("memory", "X", ["4Gi", "4 GiB", "4g", "512m", "4 GB"], [4 * GI, 4 * GI, 4 * GI, GI // 2, 4 * 10**9]),
        ("memory", "X:Gi", ["4", "4 GB", "512M"], [4 * GI, 4 * GI, GI // 2]),
        ("memory", "memory_mib", ["1,024", "1.5"], [GI, 3 * GI // 2048]),
        ("memory", "X", ["4294967296"], [4 * GI]),
        ("gpu", "X", ["2", "2 x A100", "V100 x 4", "gpu:a100:8", "0.5", "", "none"], [2, 2, 4, 8, 1, None, None]),
    ],
)
def test_the_ways_to_write_a_size(table, key, name, cells, amounts):
    resource = {"cpu": "vcore", "memory": "memory", "gpu": "nvidia.com/gpu"}[key]
    assert [app.pods[0].resources.get(resource) for app in table(*one_column(key, cells, name)).apps] == amounts


@pytest.mark.parametrize(
    ("key", "cells", "cause"),
    [
        ("at", ["03/04/2026 09:00"], "Name the order in --map: at=X:dmy or at=X:mdy"),
        ("at", ["13/04/2026", "04/13/2026"], "may have the day or the month first"),
        ("at", ["26/03/04 09:00:00", "26/03/05 09:00:00"], "Name the order in --map: at=X:dmy or at=X:ymd"),
        ("at", ["26.03.04", "26.03.05"], "may have the day or the year first"),
        ("at", ["26-Mar-04", "26-Mar-05"], "may have the day or the year first"),
        ("at", ["2026-02-30"], "is not a date and time that exists"),
        ("at", ["2026-03-04 09:00 CST"], "the zone CST is not clear"),
        ("at", ["2026-03-04 09:00", "2026-03-04T09:00Z"], "has a time zone, but"),
        ("at", ["300"], "has no unit"),
        ("at", ["1.77E+09"], "has lost its last digits"),
        ("at", ["soon"], "is not a time"),
        ("at", [""], "is empty"),
        ("duration", ["300"], "Add s, ms, min, h or d in --map: duration=X:s"),
        ("duration", ["1:30"], "duration=X:h or duration=X:min"),
        ("duration", ["-5m"], "is below zero"),
        ("cpu", ["1,500"], "may be 1500 or 1.5"),
        ("cpu", ["1.500"], "may be 1.5 or 1500"),
        ("cpu", ["#REF!"], "is not a number of CPUs"),
        ("memory", ["16"], "memory=X:Gi"),
        ("gpu", ["A100"], "is not a number of GPUs"),
        ("gpu", ["9e99"], "is too large"),
        ("pods", ["2.5"], "is not a whole number"),
    ],
)
def test_a_cell_that_is_not_clear_is_refused_with_its_place(refusal, key, cells, cause):
    message = refusal(*one_column(key, cells, delimiter=";"))
    assert "jobs.csv:" in message and "column X" in message and cause in message


@pytest.mark.parametrize(
    ("text", "mapping", "cause"),
    [
        (JOBS, MAP.replace("Cores", "CPUs"), "jobs.csv:1: --map names 'CPUs', but the columns are Job, Submitted,"),
        (JOBS.replace("1.5", "1,5"), MAP, "jobs.csv:2: has 6 cells, but the heading has 5"),
        (JOBS.replace("etl", '"etl'), MAP, "jobs.csv:2: not valid CSV"),
        (JOBS.replace("etl", "é").encode("cp1252"), MAP, "jobs.csv:2: column Job: is not UTF-8"),
        (JOBS.replace("Team", "Team,Cores"), MAP, "two columns are called 'Cores'"),
        (JOBS.splitlines()[0], MAP, "has no rows"),
        (JOBS, "at=Submitted,ended=Runtime,cpu=Cores", "wait would count as its run time"),
        (JOBS, "at=Submitted,cpus=Cores", "did you mean 'cpu'?"),
        (JOBS, "cpu=Cores", "at is needed"),
    ],
)
def test_a_table_or_a_map_that_cannot_be_used(refusal, text, mapping, cause):
    assert cause in refusal(text, mapping)


def test_a_table_without_a_map_and_another_kind_of_workbook_get_advice(imported, write):
    assert "needs --map" in imported.error(write("jobs.csv", JOBS).name)
    assert "as .xlsx or as CSV" in imported.error(write("jobs.ods", b"PK\x03\x04\0\0").name, "--map", MAP)


LIVES = """\
name,created,scheduled,deleted,cpu
first,0,0,100,4
second,10,100,160,4
given-up,20,,50,4
third,200,203,230,4
"""
LIVES_MAP = "app=name,at=created:s,started=scheduled:s,ended=deleted:s,cpu=cpu"


def test_waiting_is_not_counted_as_running_and_the_replay_is_compared(table, imported):
    scenario = table(LIVES, LIVES_MAP)
    assert work(scenario) == [
        ("first", 0, 100_000, 4000),
        ("second", 10_000, 60_000, 4000),
        ("third", 200_000, 27_000, 4000),
    ]
    assert "deleted before they started" in imported.said
    assert "3 of 3 apps start within" in imported.said
    # The real waits are 0, 90 and 3 seconds. The replay's are 2.5, 92.5 and 2.5.
    assert "root.default 3 31s 32.5s" in " ".join(imported.said.split())


def test_the_replay_can_be_left_out(table, imported):
    table(LIVES, LIVES_MAP, "--no-replay")
    assert "Wrote" in imported.said and "agrees" not in imported.said


def test_a_part_of_a_table(table, imported):
    scenario = table(LIVES, LIVES_MAP, "--from", "40s", "--to", "3m")
    assert work(scenario) == [("first", 0, 60_000, 4000), ("second", 0, 60_000, 4000)]
    assert scenario.until == 140 * SECOND
    assert "Cut off at the start" in imported.said and "1 app with no work in this time" in imported.said


def test_rows_are_apps_unless_they_name_their_pods(table):
    text = "job,pod,at,took,cpu,n\na,x,0s,1m,1,3\na,y,5s,2m,1,1\n"
    apart = table(text, "app=job,at=at,duration=took,cpu=cpu,pods=n")
    assert [(app.id, app.pods[0].count) for app in apart.apps] == [("a", 3), ("a.2", 1)]
    (group,) = table(text, "app=job,pod=pod,at=at,duration=took,cpu=cpu").apps[0].pods
    assert (group.names, group.delays, group.durations) == (("x", "y"), (0, 5000), (MINUTE, 2 * MINUTE))


def test_a_table_of_nodes_and_a_pool_go_with_a_table_of_jobs(imported, write):
    nodes = write("nodes.csv", "Pool;Nodes;Cores;RAM (GiB);Cost\nbig;2;64;256;3,20 €\n")
    node_map = "node=Pool,count=Nodes,cpu=Cores,memory=RAM (GiB),price=Cost"
    pool = ("--nodes", "name=spot,cpu=4,memory=16Gi,max=3")
    big, spot = imported.files(write("jobs.csv", JOBS), nodes, "--map", MAP, "--map", node_map, *pool).nodes
    assert (big.name, big.count, big.capacity, big.price) == ("big", 2, {"vcore": 64_000, "memory": 256 * GI}, 3.2)
    assert spot.autoscale.max == 3


def real_wait(imported):
    """Of the only queue, as the comparison with the replay prints it."""
    return re.search(r"root\.default +1 +(\w+(?: \w+)?)  ", imported.said)[1]


def test_an_empty_run_time_is_that_of_the_option_and_never_for_ever(table, refusal):
    text = """\
Job,At,St,Dur,Cpu
old,2026-03-01 09:00,2026-03-01 09:01,,8
b,2026-03-10 09:00,2026-03-10 09:00,2h,8
"""
    mapping = "app=Job,at=At,cpu=Cpu,duration=Dur"
    assert "jobs.csv:2: column Dur: is empty. --duration gives" in refusal(text, f"{mapping},started=St")
    for each in (mapping, f"{mapping},started=St"):
        assert [app.pods[0].duration for app in table(text, each, "--duration", "1h").apps] == [HOUR, 2 * HOUR]


def test_jobs_that_had_not_ended_do_not_run_for_ever(table):
    text = "name,created,scheduled,deleted,cpu\nrunning,0,10,,1\ndone,0,0,100,1\nwaiting,50,,,1\n"
    scenario = table(text, LIVES_MAP)
    assert work(scenario) == [("running", 0, 90 * SECOND, 1000), ("done", 0, 100 * SECOND, 1000)]
    caveats = " ".join(caveat.text for caveat in scenario.caveats)
    assert "until the table's last moment" in caveats
    assert "had not started" in caveats
    assert [app.pods[0].duration for app in table(text, LIVES_MAP, "--duration", "1h").apps] == [HOUR, 100_000, HOUR]


@pytest.mark.parametrize(
    ("start", "hints"),
    [("St", "started=St:UTC,ended=En:UTC"), ("St (UTC)", "started=St (UTC),ended=En:UTC")],
)
def test_each_column_has_its_own_zone(table, imported, start, hints):
    text = f"Job,At,{start},En,Cpu\na,2026-03-04 09:00,2026-03-04 14:10,2026-03-04 15:10,1\n"
    scenario = table(text, f"app=Job,cpu=Cpu,at=At:America/New_York,{hints}")
    assert (real_wait(imported), scenario.apps[0].pods[0].duration) == ("10m", HOUR)


def test_a_zone_that_is_not_clear_is_not_taken_from_another_column(refusal):
    text = "At,St,En,Cpu\n2026-03-04 09:00,2026-03-04 14:10,2026-03-04 15:10,1\n"
    assert "ended=En:UTC" in refusal(text, "cpu=Cpu,at=At:America/New_York,started=St:UTC,ended=En")
    text = text.replace("14:10", "14:10 CST")
    assert "the zone CST is not clear" in refusal(text, "cpu=Cpu,at=At:America/New_York,started=St,ended=En")


@pytest.mark.parametrize(("hints", "start"), [("d", "09:00:00 UTC"), ("d:Europe/Berlin", "09:00:00 CET")])
def test_day_numbers_are_a_spreadsheets_dates(table, imported, hints, start):
    scenario = table(*one_column("at", ["46085.375", "46085.5", "46085.500694"], f"X:{hints}"))
    assert f"Time 0 is 2026-03-04 {start}" in imported.said
    assert [app.at for app in scenario.apps] == [0, 3 * HOUR, 3 * HOUR + MINUTE]


@pytest.mark.parametrize(
    ("times", "duration", "wait", "run"),
    [
        (("02:50", "02:50", "02:10"), "", "0s", 20 * MINUTE),
        (("02:50", "02:05", "02:30"), "", "15m", 25 * MINUTE),
        (("01:50", "02:10", "03:10"), "", "20m", 2 * HOUR),
        (("01:50", "02:10", "03:10"), "1h", "1h 20m", HOUR),
    ],
)
def test_the_night_on_which_the_clocks_go_back(table, refusal, imported, times, duration, wait, run):
    text = "At,St,En,Dur,Cpu\n" + "".join(f"2026-10-25 {time}," for time in times) + f"{duration},1\n"
    if sorted(times) != list(times):
        assert "If the clocks went back" in refusal(text, "at=At,started=St,ended=En,cpu=Cpu")
    scenario = table(text, "at=At:Europe/Berlin,started=St,ended=En,duration=Dur,cpu=Cpu")
    assert (real_wait(imported), scenario.apps[0].pods[0].duration) == (wait, run)


def test_a_table_that_is_given_twice_counts_once(table, imported, write):
    jobs = JOBS + JOBS.splitlines(keepends=True)[1]  # Equal rows of one table are separate jobs.
    once = table(jobs).apps
    assert len(once) == 3
    assert table(jobs, MAP, "jobs.csv").apps == once
    assert table(jobs, MAP, write("copy.tsv", jobs.replace(",", "\t"))).apps == once
    assert table(jobs + jobs).apps == once
    assert "Jobs that are given twice" in imported.said

    nodes = write("nodes.csv", "Name,Cores,RAM\nbig,64,256Gi\n")
    assert len(imported.files(nodes, nodes, "--map", "node=Name,cpu=Cores,memory=RAM").nodes) == 1


def test_of_exports_that_overlap_the_one_with_the_end_counts(table, write):
    heading = "name,created,scheduled,deleted,cpu\n"
    later = write("later.csv", f"{heading}long,0,0,500,1\nshort,200,200,210,1\n")
    scenario = table(f"{heading}long,0,0,,1\nshort,10,10,20,1\n", LIVES_MAP, later)
    assert work(scenario) == [
        ("long", 0, 500_000, 1000),
        ("short", 10_000, 10_000, 1000),
        ("short.2", 200_000, 10_000, 1000),
    ]


def test_a_total_is_divided_over_the_pods_and_nothing_is_lost(table):
    text = "at,took,n,cpu,mem,gpu\n0s,1m,2,9,3Gi,3\n"
    (app,) = table(text, "at=at,duration=took,pods=n,cpu=cpu:total,memory=mem,gpu=gpu:total").apps
    assert [(group.count, *group.resources.values()) for group in app.pods] == [
        (1, 4500, 3 * GI, 2),
        (1, 4500, 3 * GI, 1),
    ]


def test_a_job_with_gpus_runs_on_nodes_that_are_kept_for_such_jobs(table, ykui):
    gpus = "name=gpu,cpu=4,memory=16Gi,gpu=1,taint=nvidia.com/gpu=true:NoSchedule"
    table("at,took,gpu\n0s,1m,1\n", "at=at,duration=took,gpu=gpu", "--nodes", gpus)
    assert "allocate" in ykui("run", "s.yaml", "--trace", "-").out


def test_a_part_of_a_unit_in_a_heading_is_no_unit(table, refusal):
    text = "at,took,RAM (Gi B)\n0s,1m,4\n"
    assert "has no unit" in refusal(text, "at=at,duration=took,memory=RAM (Gi B)")
    assert table(text, "at=at,duration=took,memory=RAM (GiB)").apps[0].pods[0].resources == {"memory": 4 * GI}
