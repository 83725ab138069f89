"""`ykui import night.ykr`: reads a recording as an observed history, and makes a scenario of it.

Times are milliseconds of the wall clock. An *event* here is one of YuniKorn's own events.
"""

from pathlib import Path

from yksched.config import config_to_data, parse_config
from yksched.errors import InputError, Problem
from yksched.rules import Rules
from yksched.units import MINUTE, SECOND
from ykui.importers.draft import Draft
from ykui.importers.history.converting import Converted, convert_history
from ykui.importers.history.observed import ConfigChange, ObservedHistory
from ykui.importers.install.release import choose_release
from ykui.importers.notes import Notes
from ykui.importers.options import Options
from ykui.importers.recording.apps import observed_apps
from ykui.importers.recording.nodes import observed_nodes
from ykui.importers.recording.templates import Templates
from ykui.recording.model import Recording, Topic
from ykui.recording.reader import Events, read_recording
from ykui.recording.times import date_and_time, gap_sentence, parse_moment

# YuniKorn's events reach back to before the first poll. The scenario starts at most this long before that poll.
_LONGEST_LOOK_BACK = 10 * MINUTE
_MOST_GAPS = 10


def import_recording(path: Path, name: str, options: Options, since: str | None, until: str | None) -> Converted:
    """The scenario for the recording at `path`, with its remarks.

    `since` and `until` are --from and --to, as the user typed them. `name` is the file to be made. Raises InputError.
    """
    recording = read_recording(path, Events.NONE)  # The apps and pods are enough, so the events are not loaded.
    start, end = _window(recording, since, until)
    draft = Draft(options)
    draft.install.version = recording.version_at(start)
    draft.install.version_origin = "the recording"
    rules = choose_release(draft)
    draft.notes.assume(f"Time 0 is {date_and_time(start)}, and the run ends at {date_and_time(end)}")
    _note_breaks(recording, start, end, draft.notes)
    nodes = observed_nodes(recording, draft.notes)
    templates = Templates(recording, {node.node.name: node.node for node in nodes}, draft.notes)
    history = ObservedHistory(
        start=start,
        end=end,
        rules=rules,
        configs=_configs(recording, start, end, rules),
        nodes=nodes,
        apps=list(observed_apps(recording, templates, draft.notes, start, end)),
    )
    return convert_history(history, draft, name, f"The work of a real cluster, from {date_and_time(start)}.")


def _window(recording: Recording, since: str | None, until: str | None) -> tuple[int, int]:
    """The start and the end of the time to import, in milliseconds of the wall clock."""
    start = _earliest_start(recording)
    end = recording.ended_at
    try:
        if since is not None:
            start = parse_moment(since, recording)
        if until is not None:
            end = parse_moment(until, recording)
    except ValueError as error:
        raise InputError(Problem(recording.file, str(error))) from None
    if end <= start:
        raise InputError(Problem(recording.file, "the time to import is empty: its end is not after its start"))
    return _in_step_with_the_shim(start, recording), end


def _earliest_start(recording: Recording) -> int:
    """The default start: the first poll, or earlier if the events fully describe the apps that came just before it.

    An earlier start is 2 seconds before such an app reached the core, since its pods were created before that.
    """
    limit = recording.began_at - _LONGEST_LOOK_BACK
    for app in recording.apps:
        if app.user is None and app.submitted_at < recording.began_at:  # No poll listed it, so little is known of it.
            limit = max(limit, app.ended_at or recording.began_at)
    for pod in recording.pods:
        ran_at_first_poll = pod.started_at is not None and pod.started_at <= recording.began_at
        if ran_at_first_poll and not pod.start_is_exact:
            limit = recording.began_at  # The events do not reach back to its start, so they may miss other things too.
    arrivals = [app.submitted_at - 2 * SECOND for app in recording.apps if app.submitted_at - 2 * SECOND >= limit]
    return min([recording.began_at, *arrivals])


def _in_step_with_the_shim(start: int, recording: Recording) -> int:
    """The start, moved back by less than a second so that the simulated shim ticks when the real one did.

    The simulated shim ticks at 0.5 s, 1.5 s and so on. The submission of an app shows when the real one ticked.
    """
    for app in recording.apps:
        if app.submitted_at > start:
            return start - (start - app.submitted_at + SECOND // 2) % SECOND
    return start


def _configs(recording: Recording, start: int, end: int, rules: Rules) -> list[ConfigChange]:
    """The config at the start, and each change of it until the end.

    The recorded text also holds settings other than the queues. So a changed text does not always mean a new config.
    """
    name = f"{recording.file}, its config"
    changes = [ConfigChange(start, parse_config(recording.config_at(start), name, rules))]
    timeline = recording.timeline(Topic.CONFIG)
    for at, text in zip(timeline.times, timeline.values, strict=True):
        if start < at <= end:
            config = parse_config(text, name, rules)
            if config_to_data(config) != config_to_data(changes[-1].config):
                changes.append(ConfigChange(at, config))
    return changes


def _note_breaks(recording: Recording, start: int, end: int, notes: Notes) -> None:
    """Warns of the gaps in this time, and of a change of YuniKorn's version."""
    gaps = [gap for gap in recording.gaps if gap.end > start and gap.start < end]
    for gap in gaps[:_MOST_GAPS]:
        notes.warn(gap_sentence(gap))
    if len(gaps) > _MOST_GAPS:
        notes.warn(f"And {len(gaps) - _MOST_GAPS:,} more gaps, which ykui watch shows.")
    if recording.version_at(end) != recording.version_at(start):
        notes.warn(f"YuniKorn became version {recording.version_at(end)} meanwhile. A scenario has only one release.")
