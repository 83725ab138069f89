"""Offers each source to the importers, which then fill a draft."""

import re
from collections.abc import Callable, Iterable

from yksched.errors import InputError, Problem
from ykui.importers.clock import date_of
from ykui.importers.draft import Draft, Importer, Options
from ykui.importers.nodes.importer import NodesImporter
from ykui.importers.notes import Notes
from ykui.importers.scenarios import ScenarioImporter
from ykui.importers.skipping import is_blamed, note_skipped, with_advice_to_skip
from ykui.importers.sources import NO_OBJECTS, InputFile

_HELM_TEMPLATE_FIELD = re.compile(rb"\{\{-? *(\.|if |include |range |with )")
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Zip, and .xls or a workbook with a password.
_PLAIN_KUBECTL_OUTPUT = re.compile(rb"(EVENT +)?(NAMESPACE +)?NAME +READY +STATUS")

Progress = Callable[[float, str], object]  # Gets the share that is done, and a label for the current step.


def draft_of(sources: Iterable[InputFile], name: str, options: Options, progress: Progress) -> Draft:
    """Read all sources into a draft. The parsed inputs, which may be very large, are not kept."""
    if not options.skips_bad:
        return _draft_of_all(sources, name, options, progress)
    # A fault may show only when the draft is half filled, so the import begins again without that file.
    remaining = list(sources)
    skipped: list[Problem] = []
    while True:
        try:
            draft = _draft_of_all(remaining, name, options, progress)
            break
        except InputError as error:
            good = [source for source in remaining if source.is_config or not is_blamed(source, error)]
            if len(good) in (0, len(remaining)):
                raise InputError(*skipped, *error.problems) from None
            remaining = good
            skipped += error.problems
    note_skipped(skipped, draft.notes)
    return draft


def _draft_of_all(sources: Iterable[InputFile], name: str, options: Options, progress: Progress) -> Draft:
    logs = _OnDemand(_log_importer, options, wants=lambda source: source.is_event_log)
    tables = _table_importer(options) if options.maps else _OnDemand(_table_importer, options, wants=_may_need_no_map)
    dump = _OnDemand(_dump_importer, options, wants=lambda source: source.is_dump)
    scenario = ScenarioImporter(options)
    others: list[Importer] = [
        _OnDemand(_install_importer, options),
        NodesImporter(),
        _OnDemand(_kubernetes_importer, options),
    ]

    draft = Draft(options)
    problems: list[Problem] = []
    try:
        for source in sources:
            progress(0.05, f"reading {source.name}")
            try:
                # Logs and tables come first, so that they are never parsed as YAML.
                _offer(source, [logs, tables, dump, scenario, *others], draft.notes)
            except InputError as error:
                if not options.skips_bad:
                    raise with_advice_to_skip(error, source) from None
                problems += error.problems  # So that the import begins again only once for all of these.
        if problems:
            raise InputError(*problems)
        if (options.after or options.deadlines or options.spark_startup is not None) and not logs.is_used:
            cause = "--after, --deadline and --spark-startup need Spark's event logs; --map has after= and deadline="
            raise InputError(Problem(name, cause))
        progress(0.3, "converting")
        # Each may rely on what the earlier ones have added. Logs need the namespaces and YuniKorn's settings.
        importers: list[Importer] = [dump, scenario, tables, *others, logs]
        for importer in importers:
            importer.add_to(draft)
        _set_clock(draft)
        if draft.add_new_work:
            draft.add_new_work()
            draft.add_new_work = None  # It holds on to the parsed inputs.
    except RecursionError:
        raise InputError(Problem(name, "the input is nested too deeply")) from None
    return draft


def _set_clock(draft: Draft) -> None:
    """Take time 0 and the horizon from the history or the scenario, so that schedules line up with its work."""
    draft.horizon = draft.options.until
    if draft.history and draft.history.apps:
        from ykui.importers.history.converting import start_and_end

        start, end = start_and_end(draft.history, draft.options)
        draft.start = date_of(start, draft.history.zero)
        draft.horizon = end - start
    elif draft.base and draft.base.start:
        draft.start = draft.base.start
        draft.horizon = draft.horizon or draft.base.last_arrival or None


def _may_need_no_map(source: InputFile) -> bool:
    return source.is_job_log or source.is_workbook or source.is_named_as_a_table


def _offer(source: InputFile, importers: Iterable[Importer], notes: Notes) -> None:
    if source.read_error:
        raise source.read_error
    is_taken = False
    for importer in importers:
        if importer.take(source, notes):
            is_taken = True
            if not importer.shares_sources:
                break
    if not is_taken:
        _pass_over(source, notes)


def _pass_over(source: InputFile, notes: Notes) -> None:
    """A source that no importer took is an error. But a folder may hold files of other kinds, if they are whole."""
    if not source.in_folder:
        raise _why_unknown(source)
    if source.fault is None:
        notes.skip(NO_OBJECTS, source.name)
    elif _HELM_TEMPLATE_FIELD.search(source.data):
        notes.omit("Templates of a Helm chart; import the output of helm template", source.name)
    else:
        raise _why_unknown(source)


def _why_unknown(source: InputFile) -> InputError:
    advice = _advice_on_format(source)
    if advice:
        return InputError(Problem(source.name, advice))
    if source.fault and _HELM_TEMPLATE_FIELD.search(source.data):
        advice = "this looks like a template of a Helm chart; import the output of helm template"
        return InputError(*source.fault.problems, Problem(source.name, advice))
    if source.fault:
        return source.fault
    if source.items():
        return source.items()[0].fault(
            "is neither a state dump, a queue config nor a Kubernetes object: it has no 'kind'"
        )
    return InputError(Problem(source.name, "is empty", 1))


def _advice_on_format(source: InputFile) -> str | None:
    if not source.data.strip():
        return None
    if source.data.startswith(_ARCHIVE_SIGNATURES) and not source.is_workbook:
        return "is an archive, or a workbook that ykui cannot open. Unpack it, or save the table as .xlsx or as CSV"
    if source.is_job_log:
        return "seems to be the output of Slurm's sacct, but has no heading. Run sacct with -P, and without -n"
    if _PLAIN_KUBECTL_OUTPUT.match(source.data):
        return "is kubectl's plain output, which has no times and no requests. Run kubectl with -o json"
    if source.is_named_as_a_table or source.is_workbook:
        return "is a table, so it needs --map, as in --map app=Job,at=Submitted,duration=Runtime,cpu=Cores"
    return None


class _OnDemand:
    """An importer that is loaded only when there is a source for it. Loading all would slow a small import down."""

    def __init__(
        self,
        load: Callable[[Options], Importer],
        options: Options,
        wants: Callable[[InputFile], bool] = lambda source: True,
    ) -> None:
        self.shares_sources = False
        self._load = load
        self._options = options
        self._wants = wants
        self._importer: Importer | None = None

    @property
    def is_used(self) -> bool:
        return self._importer is not None

    def take(self, source: InputFile, notes: Notes) -> bool:
        if not self._wants(source):
            return False
        self._importer = self._importer or self._load(self._options)
        self.shares_sources = self._importer.shares_sources
        return self._importer.take(source, notes)

    def add_to(self, draft: Draft) -> None:
        if self._importer:
            self._importer.add_to(draft)


def _log_importer(options: Options) -> Importer:
    from ykui.importers.spark_logs.importer import SparkLogImporter

    return SparkLogImporter()


def _table_importer(options: Options) -> Importer:
    from ykui.importers.table.importer import TableImporter

    return TableImporter(options)


def _dump_importer(options: Options) -> Importer:
    from ykui.importers.dump import DumpImporter

    return DumpImporter(options)


def _install_importer(options: Options) -> Importer:
    from ykui.importers.install import InstallImporter

    return InstallImporter()


def _kubernetes_importer(options: Options) -> Importer:
    from ykui.importers.kubernetes.importer import KubernetesImporter

    return KubernetesImporter(options)
