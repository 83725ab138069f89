"""The importer of Spark's event logs. Each log becomes one app of the draft's history.

An event log is the file in which Spark writes down what happened in one job.
An `ObservedApp` is an app with the real times of its pods, and a `Seen` holds such apps for the draft.
"""

from yksched.errors import InputError
from ykui.importers.draft import Draft
from ykui.importers.history.observed import ObservedApp
from ykui.importers.history.seen import Seen
from ykui.importers.items import Source
from ykui.importers.kubernetes.apps.building import AppBuilder
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.shim.settings import shim_settings
from ykui.importers.notes import Notes
from ykui.importers.options import Options
from ykui.importers.spark_logs.events import read_log
from ykui.importers.spark_logs.jobs import Job


class SparkLogImporter:
    """An `Importer`, as draft.py describes it.

    `take` only remembers the logs, and `add_to` reads them one at a time.
    That happens after all other importers, so the namespaces and YuniKorn's settings are known by then.
    """

    shares_sources = False  # A source that it takes is not offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._sources: list[Source] = []

    def take(self, source: Source, notes: Notes) -> bool:
        source.refuse_arrival()  # A log has its own times, so the user may not write FILE@TIME.
        self._sources.append(source)
        return True

    def add_to(self, draft: Draft) -> None:
        notes = draft.notes
        apps = self._apps(AppBuilder(draft.cluster or Cluster(draft), shim_settings(draft), now=0))
        notes.assume("A job arrives when its driver started. An executor runs from when it registered with the driver")
        notes.omit(
            "What a log does not have: pod templates, tolerations, priorities, and what an operator adds to pods"
        )
        seen = Seen(
            origin="Spark's event logs",
            file=self._sources[0].name,
            apps=apps,
            why_no_replay="A log begins when its driver runs, so it does not say how long the job waited.",
        )
        draft.add_history(seen)

    def _apps(self, builder: AppBuilder) -> list[ObservedApp]:
        """One app for each job.

        A log that cannot be read is an error if the user named it, or if no log gives an app. Otherwise it is left out.
        `builder` works out an app's queue, user and gang from its pods, as the shim does.
        """
        notes = builder.cluster.notes
        apps: dict[str, ObservedApp] = {}
        faults = []
        for source in self._sources:
            try:
                app = Job(read_log(source), builder).observed()
            except InputError as error:
                if not source.in_folder:
                    raise
                faults.append(error)
                notes.omit("Event logs that cannot be read", f"({error})")
                continue
            if app is None:
                continue
            if app.id in apps:
                notes.omit("A second log of the same job", source.name)
            else:
                apps[app.id] = app
        if faults and not apps:
            raise faults[0]
        return list(apps.values())
