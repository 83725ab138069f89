"""The output of Slurm's sacct, and the Standard Workload Format."""

import gzip

import pytest

from yksched.units import HOUR, MINUTE, SECOND

MI = 1024**2
GI = 1024**3
GPU = "nvidia.com/gpu"
NODES = ("--nodes", "count=6,cpu=32,memory=128Gi")
STEPS = """\
JobID|User|Submit|Start|End|NCPUS
501|ann|2026-02-02T08:00:00|2026-02-02T08:00:05|2026-02-02T09:00:05|8
501.batch||2026-02-02T08:00:05|2026-02-02T08:00:05|2026-02-02T09:00:05|8
501.extern||2026-02-02T08:00:05|2026-02-02T08:00:05|2026-02-02T09:00:05|8
501.0||2026-02-02T08:00:06|2026-02-02T08:00:06|2026-02-02T09:00:05|8
502|ben|2026-02-02T08:10:00|2026-02-02T08:10:02|2026-02-02T08:40:02|4
502.batch||2026-02-02T08:10:02|2026-02-02T08:10:02|2026-02-02T08:40:02|4
"""
TOTALS = """\
JobID|Submit|Start|End|NNodes|NCPUS
71|2026-05-04T10:00:00|2026-05-04T10:00:01|2026-05-04T12:00:01|4|64
72|2026-05-04T10:30:00|2026-05-04T10:30:01|2026-05-04T11:00:01|1|8
"""
SWF = """\
; Version: 2.2
; MaxProcs: 32
1    0   0  600  4 -1 -1  4  900 -1 1 1 1 -1 1 -1 -1 -1
2   60   5 1200  8 -1 -1  8 1800 -1 1 2 1 -1 1 -1 -1 -1
3  120   0  300  2 -1 -1  2  600 -1 1 1 1 -1 1 -1 -1 -1
"""


@pytest.fixture
def log(imported, write):
    return lambda text, *flags, name="log.txt": imported.files(write(name, text).name, *NODES, *flags)


@pytest.fixture
def refusal(imported, write):
    return lambda text, *flags: " ".join(imported.error(write("log.txt", text).name, *NODES, *flags).split())


def pods(scenario, resource="vcore"):
    """The count, the size and the run time of each group."""
    return [(each.count, each.resources.get(resource), each.duration) for app in scenario.apps for each in app.pods]


def at_fixed_widths(text, width):
    """As sacct prints it without -P."""
    heading, *rows = (line.split("|") for line in text.splitlines())
    widths = [width, *[19] * (len(heading) - 1)]
    lines = []
    for row in (heading, ["-" * each for each in widths], *rows):
        cut = [cell if len(cell) <= each else f"{cell[: each - 1]}+" for cell, each in zip(row, widths, strict=True)]
        lines.append("".join(f"{cell:>{each}} " for cell, each in zip(cut, widths, strict=True)))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (STEPS, ()),
        (STEPS, ("--map", "app=JobID,at=Submit,started=Start,ended=End,cpu=NCPUS")),
        (STEPS.replace("\n", "|\n"), ()),
        (STEPS.replace("|", ",").replace("501.0", "501"), ()),
        (STEPS + STEPS.partition("\n")[2], ()),
        ("\n".join(line.partition("|")[2] for line in STEPS.splitlines()), ()),
        (at_fixed_widths(STEPS, 8), ()),
        (at_fixed_widths(STEPS.replace("\n50", "\n1234567_50"), 8), ()),
    ],
    ids=["plain", "map", "parsable", "spreadsheet", "twice", "no-ids", "fixed-widths", "cut-ids"],
)
def test_steps_are_not_jobs(log, text, flags):
    assert pods(log(text, *flags)) == [(1, 8000, HOUR), (1, 4000, 30 * MINUTE)]


@pytest.mark.parametrize("flags", [(), ("--map", "app=JobID,at=Submit,started=Start,ended=End,cpu=NCPUS,pods=NNodes")])
def test_a_jobs_cpus_are_divided_over_its_nodes(log, flags):
    assert pods(log(TOTALS, *flags)) == [(4, 16_000, 2 * HOUR), (1, 8000, 30 * MINUTE)]


def test_a_map_changes_only_the_columns_that_it_names(log, imported):
    scenario = log(STEPS, "--map", "namespace=User,at=Submit:Europe/Berlin")
    assert [(app.id, app.user, app.tags["namespace"]) for app in scenario.apps] == [
        ("501", "ann", "ann"),
        ("502", "ben", "ben"),
    ]
    assert "Time 0 is 2026-02-02 08:00:00 CET" in imported.said
    assert pods(log(TOTALS, "--map", "cpu=NCPUS:each"))[0] == (4, 64_000, 2 * HOUR)


def test_memory_for_a_node_and_for_a_cpu_with_a_map(log):
    text = """\
JobID|Submit|Elapsed|NCPUS|ReqMem
31|2020-06-01T09:00:00|01:00:00|2|8000Mn
32|2020-06-01T09:05:00|00:30:00|4|2000Mc
"""
    scenario = log(text, "--map", "app=JobID,at=Submit,duration=Elapsed,cpu=NCPUS,memory=ReqMem")
    assert pods(scenario, "memory") == [(1, 8000 * MI, HOUR), (1, 8000 * MI, 30 * MINUTE)]


@pytest.mark.parametrize(
    ("columns", "cells", "count", "size"),
    [
        ("NNodes|NCPUS|ReqMem", "2|8|32G", 2, (4000, 16 * GI, None)),
        ("NNodes|NCPUS|ReqMem", "2|8|31000Mn", 2, (4000, 31_000 * MI, None)),
        ("NNodes|NCPUS|ReqMem", "2|8|1.50Gc", 2, (4000, 6 * GI, None)),
        ("NNodes|NCPUS|ReqMem", "2|8|2147486648Mn", 2, (4000, 12_000 * MI, None)),  # 3000M, marked as for each CPU.
        ("NNodes|NCPUS|ReqMem", "1K|2K|0n", 1024, (2000, None, None)),
        ("AllocTRES", "billing=99,cpu=64,gres/gpu:a100=8,gres/gpu=8,mem=62.50G,node=8", 8, (8000, 8000 * MI, 1)),
        ("AllocTRES", "cpu=2,gres/gpu:a100=1,gres/gpu:1g.5gb=2,gres/gpumem=40G,node=1", 1, (2000, None, 3)),
        ("AllocTRES|ReqTRES|ReqMem", "cpu=4,node=1|cpu=1,mem=1G,node=1|1Gc", 1, (4000, 4 * GI, None)),
        ("NNodes|NCPUS|AllocGRES", "2|8|gpu:tesla:4", 2, (4000, None, 2)),
        ("NNodes|AllocTRES", "n/a|cpu=8,node=2", 2, (4000, None, None)),
        ("JobName|NCPUS", '"a|b|8', 1, (8000, None, None)),
    ],
)
def test_sizes_as_slurm_means_them(log, columns, cells, count, size):
    scenario = log(f"JobID|Submit|ElapsedRaw|{columns}\n7|2026-01-01T00:00:00|90|{cells}\n")
    (group,) = scenario.apps[0].pods
    assert (group.count, group.duration) == (count, 90 * SECOND)
    assert tuple(group.resources.get(resource) for resource in ("vcore", "memory", GPU)) == size


def test_jobs_that_never_started_are_left_out_and_running_ones_end(log, imported):
    text = """\
JobID|Submit|Start|End|Elapsed|State|NCPUS
1|2026-01-01T00:00:00|2026-01-01T00:00:00|Unknown|1-02:00:00|RUNNING|1
2_[0-9%2]|2026-01-01T00:00:00|Unknown|Unknown|00:00:00|PENDING|1
3|2026-01-01T00:00:00|None|2026-01-01T00:05:00|00:00:00|CANCELLED by 7|1
4|2026-01-01T00:00:00|2026-01-01T00:05:00|2026-01-01T00:05:00|00:00:00|CANCELLED by 7|1
5+0|2026-01-01T00:00:00|2026-01-01T00:05:00|2026-01-01T00:06:00|00:01:00|CANCELLED by 7|2
"""
    assert pods(log(text)) == [(1, 1000, 26 * HOUR), (1, 2000, MINUTE)]
    assert "is not known: 2_[0-9%2], 3 and 4" in imported.said


def test_the_output_that_xdmod_asks_for_has_no_heading(log):
    times = "2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:00:09|2026-01-01T01:00:09|01:00:00"
    scenario = log(f"9|9|c|p|q|lab|g|1|ann|2|{times}|0:0|COMPLETED|2|8|8|1Gc|||1-00:00:00|n[1-2]|name\n")
    assert (pods(scenario, "memory"), scenario.apps[0].user) == ([(2, 4 * GI, HOUR)], "ann")


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("JobID|Elapsed|NCPUS\n1|00:01:00|1\n", (), "too few columns (at is needed"),
        ("JobID|Submit|NCPUS\n1|2026-01-01T00:00:00|1\n", (), "Run sacct -a -X -P"),
        (TOTALS.partition("\n")[2], (), "has no heading"),
        (TOTALS, ("--map", "app=JobID,at=Submit,cpu=CPUs"), "log.txt:1: --map names 'CPUs'"),
        (
            TOTALS.replace("NCPUS", "AllocTRES").replace("|64", "|billing=6+"),
            (),
            "log.txt:2: column AllocTRES: 'billing=6+' is cut",
        ),
        (TOTALS.replace("71", "71_[1-3]"), (), "stands for several jobs"),
        (SWF.replace("1200", "x"), (), "log.txt:4: 'x' is not a number"),
        (SWF + "4 130 0\n", (), "log.txt:6: has 3 fields"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_a_log_that_cannot_be_read(refusal, text, flags, cause):
    assert cause in refusal(text, *flags)


def test_a_folder_of_logs_that_overlap(imported, write):
    write("months/1.txt", STEPS.replace("2026-02-02T08:40:02", "Unknown"))
    write("months/2.log.gz", gzip.compress(STEPS.encode()))
    write("months/notes.txt", "Ask for JobID, Submit and NCPUS: sacct -o\n")
    assert pods(imported.files("months")) == [(1, 8000, HOUR), (1, 4000, 30 * MINUTE)]


@pytest.mark.parametrize(("name", "top"), [("log.txt", ""), ("log.swf", "id submit wait run\n")])
def test_the_standard_workload_format(log, name, top):
    scenario = log(top + SWF, name=name)
    assert pods(scenario) == [(4, 1000, 10 * MINUTE), (8, 1000, 20 * MINUTE), (2, 1000, 5 * MINUTE)]
    assert [(app.at, app.user) for app in scenario.apps] == [(0, "user-1"), (MINUTE, "user-2"), (2 * MINUTE, "user-1")]


def test_its_header_gives_the_date_and_the_size_of_a_node(log, imported):
    scenario = log(
        f"; UnixStartTime: 820454400\n; MaxNodes: 8\n{SWF.replace('1800 -1', '1800 1024')}", "--map", "namespace=Queue"
    )
    assert pods(scenario) == [(1, 4000, 10 * MINUTE), (2, 4000, 20 * MINUTE), (1, 2000, 5 * MINUTE)]
    assert (scenario.apps[1].pods[0].resources["memory"], scenario.apps[1].tags["namespace"]) == (4 * MI, "queue-1")
    assert "Time 0 is 1996-01-01 00:00:00 UTC" in imported.said


def test_its_unknown_values_and_jobs_that_were_swapped_out(log, imported):
    lines = [
        "1 0 -1 50 -1 -1 -1 3 -1 -1 1",  # Only the requested processors are known.
        "2 0 -1 -1 1 -1 -1 1 -1 -1 5",  # Cancelled as it waited.
        "3 0 -1 -1 4 -1 -1 4 -1 -1 -1",  # The run time is unknown.
        *("4 0 -1 30 1 -1 -1 1 -1 -1 1", "4 0 -1 10 1 -1 -1 1 -1 -1 2", "4 -1 -1 20 1 -1 -1 1 -1 -1 3"),
        *("5 0 -1 15 2 -1 -1 2 -1 -1 2", "5 -1 -1 25.5 2 -1 -1 2 -1 -1 4"),
    ]
    text = "".join(f"{line}{' -1' * 7}\n" for line in lines)
    assert pods(log(text)) == [(3, 1000, 50_000), (1, 1000, 30_000), (2, 1000, 40_500)]
    assert "does not say how long jobs waited" in imported.said
    assert pods(log(text, "--duration", "1h"))[1] == (4, 1000, HOUR)
