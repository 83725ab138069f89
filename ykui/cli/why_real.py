"""`ykui why` about a real cluster: one that is running, or a recording."""

from pathlib import Path

from yksched.rules.releases import Rules
from ykui.cli.connection import connect
from ykui.cli.options import reading_option
from ykui.console import progress, say, say_explanation, say_json, say_prose
from ykui.live.answers import Answer, answer
from ykui.live.cluster import LiveCluster
from ykui.live.diagnosis import Diagnosis
from ykui.live.recorded import RecordedCluster
from ykui.observed.store import EventFilter, read_recording
from ykui.wording.clock import date_and_time


def ask_cluster(url: str, subject: str, rules: Rules | None, ca_file: Path | None, *, as_json: bool) -> None:
    client = connect(url, ca_file)
    with progress(lambda: (None, f"reading {client.host}")):
        diagnosis = LiveCluster(client, rules=rules).poll()
    _say_troubles(diagnosis)
    _print(answer(diagnosis, subject, client.url), diagnosis, as_json)


def ask_recording(path: Path, subject: str, rules: Rules | None, at: str | None, *, as_json: bool) -> None:
    with progress(lambda: (None, f"reading {path}")):
        recording = read_recording(path, EventFilter.DECISIONS)
    with reading_option("--at"):
        moment = recording.ended_at if at is None else recording.parse_moment(at)
    diagnosis = RecordedCluster(recording, rules).diagnose(moment)
    _say_troubles(diagnosis)
    _print(answer(diagnosis, subject, str(path), recording), diagnosis, as_json)


def _say_troubles(diagnosis: Diagnosis) -> None:
    """Before the name is looked up, since they may be why it is not found."""
    for trouble in diagnosis.troubles.values():
        say(trouble, "yellow", err=True)


def _print(found: Answer, diagnosis: Diagnosis, as_json: bool) -> None:
    now = diagnosis.snapshot.now
    if as_json:
        notes = list(diagnosis.troubles.values())
        say_json(found.facts | {"time_ms": now, "yunikorn": diagnosis.release.rules.release, "notes": notes})
        return
    say_explanation(found.explanation)
    say()
    say_prose(f"Asked at {date_and_time(now)}. {diagnosis.release.note}")
