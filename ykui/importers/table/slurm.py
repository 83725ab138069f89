"""The output of Slurm's sacct. Its rows are rewritten as those of a plain table. Upstream: sacct(1), sacct/print.c."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from attrs import evolve

from yksched.files import MIB
from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.sources import SACCT_SIGNATURE, InputFile
from ykui.importers.table.faults import BadRowError, BadRows
from ykui.importers.table.grids import NO_VALUE, Grid, Record, unquoted
from ykui.importers.table.heading import Format, Heading, Row, cells_below, letters_of

_COMMAND = "sacct -a -X -P -S START -o JobID,User,Account,Submit,Start,End,Elapsed,State,AllocTRES"
SACCT = Format(
    name="the output of Slurm's sacct",
    signature=SACCT_SIGNATURE,
    columns={
        "app": ("JobID", "JobIDRaw", "JobName"),
        "at": ("Submit", "Eligible"),
        "started": ("Start",),
        "ended": ("End",),
        "duration": ("ElapsedRaw:s", "Elapsed"),
        "pods": ("NNodes", "AllocNodes", "AllocTRES", "ReqNodes", "ReqTRES"),
        "cpu": ("AllocCPUS:total", "NCPUS:total", "AllocTRES:total", "ReqCPUS:total", "ReqTRES:total"),
        "memory": ("AllocTRES:total", "ReqMem:total", "ReqTRES:total"),
        "gpu": ("AllocTRES:total", "ReqTRES:total", "AllocGRES:total", "ReqGRES"),
        "namespace": ("Account",),
        "user": ("User", "UID"),
    },
    advice=f"Run {_COMMAND}",
)
# Open XDMoD has sacct print these columns, without a heading.
_XDMOD_COLUMNS = (
    "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode State "
    "NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName"
)

# From here on, columns go by their letters.
_ONLY_FOR_JOBS = ("user", "partition", "timelimit", "timelimitraw", "reqtres")  # Steps leave these empty.
_FREE_TEXT = ("jobname", "comment", "admincomment", "submitline", "workdir", "constraints")
_NAMED_STEPS = ("batch", "extern", "interactive")
_CUT = "+"  # Without -P, it ends a cell that is too long for its column.

# TRES is Slurm's word for a list of resources, such as cpu=8,gres/gpu=2,mem=32G,node=1.
_IN_TRES = {"pods": "node", "cpu": "cpu", "memory": "mem"}
_GPUS = re.compile(r"(?:^|,)(?:gres[/:])?gpu(?P<model>:[^,:=]+)??[=:](?P<count>[0-9]+)(?=$|[,(])")
_OTHER_RESOURCE = re.compile(r"(?:^|,)((?:gres|license)/(?!gpu)[^,:=]+)")
# As in 64, 1.50K and 31000Mn. The last letter says that memory is for each node or each CPU, as before Slurm 21.08.
_AMOUNT = re.compile(r"(?P<number>[0-9]{1,15}(?:[.,][0-9]{1,2})?) ?(?:(?P<prefix>[KMGTP])(?:i?B)?)?(?P<per>[nc?])?")
_PREFIXES = " KMGTP"  # Each is 1,024 times the one before.
_PER_CPU_FLAG = 2**31 * MIB  # Slurm once marked memory for each CPU with this bit, and old records still have it.

_Fields = Mapping[str, str]  # A row's cells, by the letters of their columns' names.


def with_xdmod_heading(grid: Grid) -> Grid:
    """The grid with a heading at line 0, if its first row is one of XDMoD's."""
    names = _XDMOD_COLUMNS.split()
    first = dict(zip(names, grid.top[0][1], strict=False)) if grid.top else {}
    if len(first) == len(names) and first["JobIDRaw"].isdecimal() and re.match(r"\d+-\d+-\d+T", first["Submit"]):
        return evolve(grid, top=[(0, names)])
    return grid


def job_rows(source: InputFile, heading: Heading, bad_rows: BadRows, notes: Notes) -> Iterator[Row]:
    """The rows of the jobs that ran. Each size that Slurm gives for a whole job is a plain total."""
    columns = [letters_of(name) for name in heading.names]
    jobs = _Jobs(heading, columns, notes)
    for line, cells, export in cells_below(heading, _records(source, heading, columns), bad_rows, notes):
        fields = dict(zip(columns, cells, strict=False))
        try:
            if jobs.is_step(line, fields):
                notes.skip("Steps, which run within their job's allocation", _id_of(fields))
            elif _never_started(fields):
                notes.omit("Jobs that never started, so that their run time is not known", _id_of(fields))
            else:
                yield jobs.rewritten(heading.row(line, cells, export), fields)
        except BadRowError as error:
            bad_rows.add(error)


def _records(source: InputFile, heading: Heading, columns: list[str]) -> Iterable[Record]:
    """sacct -P quotes nothing, so a job's name may have a stray quote or a | in it."""
    if heading.grid.delimiter != "|" or b'"|"' in source.data[:4096]:  # Then another program has saved it.
        yield from heading.grid.records()
        return
    free = [position for position, column in enumerate(columns) if column in _FREE_TEXT]
    for line, cells in unquoted(source, "|"):
        surplus = len(cells) - len(columns)
        if surplus > 0 and len(free) == 1 and any(map(str.strip, cells[len(columns) - 1 :])):
            text = slice(free[0], free[0] + surplus + 1)
            cells[text] = ["|".join(cells[text])]
        yield line, cells


def _id_of(fields: _Fields) -> str:
    return fields.get("jobid") or fields.get("jobidraw", "")


def _never_started(fields: _Fields) -> bool:
    """Older releases give a job that was cancelled as it waited a start, which equals its end."""
    state = fields.get("state", "").upper()
    if fields.get("start", "").lower() in ("none", "unknown") or fields.get("nodelist") == "None assigned":
        return True
    elapsed = fields.get("elapsed") or fields.get("elapsedraw")
    took_no_time = not elapsed.strip("0:") if elapsed else fields.get("start", "") == fields.get("end")
    return state.startswith("PENDING") or (state.startswith("CANCELLED") and took_no_time)


class _Jobs:
    def __init__(self, heading: Heading, columns: list[str], notes: Notes) -> None:
        self._heading = heading
        self._notes = notes
        self._ids: set[str] = set()
        self._only_for_jobs = [column for column in _ONLY_FOR_JOBS if column in columns]
        self._has_seen_those_filled = False  # They may be empty in all rows, to hide who the users are.
        # For each size, the columns to try in turn.
        self._sources = {
            key: [letters_of(column.name) for column in SACCT.choices(key) if letters_of(column.name) in columns]
            for key in ("pods", "cpu", "memory", "gpu")
        }
        self._rewritten: dict[str, list[str]] = {}
        for key, sources in self._sources.items():
            name = columns[heading.positions[key]] if key in heading.positions else None
            if name in sources and heading.mapping.columns[key].is_total is not False:
                self._rewritten[key] = sources[sources.index(name) :]
        if not {"jobid", "jobidraw", *self._only_for_jobs} & set(columns):
            notes.assume("No row is a step, as with sacct -X. There is no JobID to tell by", touches=WAITS + COST)
        if "gpu" not in heading.positions:
            notes.assume("Jobs ask for no GPUs. sacct has those in the column AllocTRES")
        if "partition" in columns and "Partition" not in (heading.names[each] for each in heading.positions.values()):
            notes.omit("Slurm's partitions, limits and priorities. Any job may run on any node", touches=WAITS)

    def is_step(self, line: int, fields: _Fields) -> bool:
        """A step's id is its job's and a suffix, as in 501.batch and 501.0.

        The suffix is lost if the id is cut, or if a spreadsheet has taken 501.0 for a number.
        """
        job_id = _id_of(fields)
        job, _, step = job_id.replace(",", ".").partition(".")
        if step and "[" not in job and (job in self._ids or step in _NAMED_STEPS):
            return True
        if any(fields[column] for column in self._only_for_jobs):
            self._has_seen_those_filled = True
        elif not job_id or job_id in self._ids or job_id.endswith(_CUT):
            if self._has_seen_those_filled or fields.get("jobname") in _NAMED_STEPS:
                return True
            if job_id.endswith(_CUT):
                raise self._bad_row(line, f"'{job_id}' is cut short, and may be a step. Run sacct with -X and -P")
        self._ids.add(job_id)
        return False

    def rewritten(self, row: Row, fields: _Fields) -> Row:
        job_id = _id_of(fields)
        if "_[" in job_id:
            raise self._bad_row(row.line, f"'{job_id}' stands for several jobs. Run sacct with --array")
        cells = dict(row.cells)
        for key, sources in self._rewritten.items():
            try:
                cells[key] = self._size(key, sources, fields)
            except ValueError as error:
                raise self._heading.bad_cell(row.line, key, str(error)) from None
        self._note_what_is_lost(cells, fields)
        if not job_id or job_id.endswith(_CUT):
            return row._replace(cells=cells)
        # A job is the same job wherever its id comes again, so each row counts as an export of its own.
        return Row(row.line, cells, export=row.line, identity=f"{fields.get('cluster', '')}/{job_id}")

    def _note_what_is_lost(self, cells: Mapping[str, str], fields: _Fields) -> None:
        for resource in _OTHER_RESOURCE.findall(fields.get("alloctres", "")):
            self._notes.omit("Resources other than CPUs, memory and GPUs", resource, touches=WAITS)
        if fields.get("eligible", cells["at"]) != cells["at"]:
            remark = "Holds and dependencies. With --map at=Eligible, a job arrives only when it was free to start"
            self._notes.omit(remark, _id_of(fields), touches=WAITS)
        for key in ("user", "namespace", "queue"):
            if cells.get(key, "").endswith(_CUT):
                self._notes.assume("Names that sacct cut short are whole; -P prevents that", cells[key], touches=WAITS)

    def _size(self, key: str, sources: Iterable[str], fields: _Fields) -> str:
        """The first value that any of the columns has. What is not in Slurm's form is left for the usual parsers."""
        for column in sources:
            text = fields[column]
            if text.endswith(_CUT):
                raise ValueError(f"'{text}' is cut short. Run sacct with -P")
            if key == "gpu":
                text = self._gpus(text)
            elif column.endswith("tres"):
                text = _in_tres(text, _IN_TRES[key])
            amount = _AMOUNT.fullmatch(text)
            if text.lower() in NO_VALUE or (amount and not _value_of(amount)):
                continue
            if amount is None or not amount["prefix"]:
                return text
            return self._memory(amount, fields) if key == "memory" else str(round(_value_of(amount)))
        return ""

    def _memory(self, amount: re.Match[str], fields: _Fields) -> str:
        size = round(_value_of(amount))
        if amount["per"] and size >= _PER_CPU_FLAG:
            size = (size - _PER_CPU_FLAG) * self._count("cpu", fields)
        elif amount["per"] == "c":
            size *= self._count("cpu", fields)
        elif amount["per"] == "n":
            size *= self._count("pods", fields)
        return f"{size}B"

    def _count(self, key: str, fields: _Fields) -> int:
        """The job's nodes or CPUs, which its memory is to be multiplied by."""
        text = self._size(key, self._sources[key], fields)
        if text.isdecimal():
            return int(text)
        if key == "cpu":
            raise ValueError("the memory is for each CPU, but no column says how many the job has")
        self._notes.assume("Jobs have one node, since no column says how many", touches=WAITS + COST)
        return 1

    def _gpus(self, text: str) -> str:
        """A list has the count of each model, and may have their sum too: gres/gpu:a100=2,gres/gpu=2."""
        found = list(_GPUS.finditer(text))
        if any(each["model"] for each in found):
            self._notes.omit("The models of GPUs. Any GPU will do", touches=WAITS)
        sums = [each for each in found if not each["model"]]
        return str(sum(int(each["count"]) for each in sums or found))

    def _bad_row(self, line: int, cause: str) -> BadRowError:
        return BadRowError(self._heading.grid.name, line, cause)


def _in_tres(text: str, resource: str) -> str:
    for entry in text.split(","):
        name, _, amount = entry.partition("=")
        if name.strip() == resource:
            return amount
    return ""


def _value_of(amount: re.Match[str]) -> Decimal:
    factor: int = 1024 ** _PREFIXES.index(amount["prefix"] or " ")
    return Decimal(amount["number"].replace(",", ".")) * factor
