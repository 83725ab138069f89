"""Makes a scenario of a draft that has a history in it.

`ykui import` calls it for a table, kubectl's output or Spark's event logs. Those give the real apps (`Seen`).
The other inputs give the nodes and the config. Times are milliseconds on the history's own clock.
"""

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.units import duration_text
from ykui.importers.draft import Draft
from ykui.importers.finishing import Imported, add_general_remarks, add_warnings, config_of
from ykui.importers.history.converting import Converted, convert_history
from ykui.importers.history.observed import ConfigChange, Fate, ObservedHistory, ObservedNode
from ykui.importers.history.seen import ZERO_WITHOUT_DATES, Seen
from ykui.importers.install.release import choose_release
from ykui.importers.options import Options
from ykui.recording.times import date_and_time, moment_between
from ykui.text import plural


def finish_history(seen: Seen, draft: Draft, name: str) -> Converted:
    """Joins the apps with the draft's nodes and config, and converts the period that --from and --to select.

    `name` is the file that the scenario is meant for. Raises InputError.
    """
    _refuse_what_cannot_apply(seen, draft)
    rules = choose_release(draft)
    add_general_remarks(draft)
    start, end = _window(seen, draft.options)
    history = ObservedHistory(
        start=start,
        end=end,
        rules=rules,
        configs=[ConfigChange(start, config_of(draft, rules))],
        nodes=[seen.nodes.get(node.name, ObservedNode(node=node)) for node in draft.nodes.values()],
        apps=seen.apps,
        is_cut_off=draft.options.to is not None or _is_cut_off(seen),
    )
    _note_the_window(seen, history, draft)
    converted = convert_history(history, draft, name, f"The work in {seen.origin}.")
    if not converted.apps:
        raise InputError(Problem(seen.file, "has no work in the time to import"))
    if len(converted.apps) < len(seen.apps):
        draft.notes.omit(f"{plural(len(seen.apps) - len(converted.apps), 'app')} with no work in this time")
    scenario = converted.imported.scenario
    add_warnings(scenario, draft.notes)
    return evolve(converted, imported=Imported(scenario, draft.notes.sections()))


def _refuse_what_cannot_apply(seen: Seen, draft: Draft) -> None:
    cause = ""
    if not seen.apps:
        cause = "has no work for YuniKorn"
    elif draft.has_dump:
        cause = "cannot go with a state dump, which has its own pods. Give the output of kubectl get nodes instead"
    elif draft.options.copies > 1:
        cause = "cannot go with --copies. For more work of its kind, run the scenario with --set load=2"
    elif draft.options.until is not None:
        cause = "cannot go with --until. Give --to instead"
    if cause:
        raise InputError(Problem(seen.file, cause))


def _window(seen: Seen, options: Options) -> tuple[int, int]:
    """The start and the end of the period to import. It is the whole history, unless --from or --to is given."""
    pods = [pod for app in seen.apps for pod in app.pods]
    start = seen.start or min(pod.created for pod in pods)
    end = max(seen.end or 0, *(pod.ended or pod.started or pod.created for pod in pods))
    extent = (start, end)
    try:
        if options.since is not None:
            start = _moment(options.since, seen, *extent)
        if options.to is not None:
            end = _moment(options.to, seen, *extent)
    except ValueError as error:
        raise InputError(Problem(seen.file, str(error))) from None
    if end <= start and options.to is not None:
        raise InputError(Problem(seen.file, "the time to import is empty: its end is not after its start"))
    return start, end


def _moment(text: str, seen: Seen, start: int, end: int) -> int:
    """The time that the user typed, on the history's clock. Raises ValueError."""
    try:
        return moment_between(text, start, end, "history")
    except ValueError:
        if seen.has_dates:
            raise
        length = duration_text(end - start)
        raise ValueError(f"'{text}' is not a time from the history's start, such as 90m. It lasts {length}") from None


def _is_cut_off(seen: Seen) -> bool:
    """Whether the run must stop at the history's end, because pods still ran or waited when its source ended.

    Any other run goes on until all its work is done.
    """
    return seen.end is not None and any(pod.fate is Fate.STILL_THERE for app in seen.apps for pod in app.pods)


def _note_the_window(seen: Seen, history: ObservedHistory, draft: Draft) -> None:
    """Adds a remark on when the scenario starts and ends. Times without dates count from ZERO_WITHOUT_DATES."""
    start = f"{duration_text(history.start - ZERO_WITHOUT_DATES)} on the source's own clock"
    if seen.has_dates:
        start = date_and_time(history.start)
    end = "when all work is done"
    if history.is_cut_off:
        end = f"after {duration_text(history.end - history.start)}"
    draft.notes.assume(f"Time 0 is {start}, and the run ends {end}")
