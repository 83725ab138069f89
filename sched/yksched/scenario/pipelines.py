"""Which apps an app comes `after`."""

from collections.abc import Iterable, Sequence

from yksched.scenario.apps import AppGroup
from yksched.scenario.values import stem_of


class Pipelines:
    """The links between a scenario's apps. A *name* is an app's id, or that of an entry with a count.

    Such an entry stays one name, so that a thousand apps after a thousand others are not a million links.
    """

    def __init__(self, apps: Iterable[AppGroup]) -> None:
        self._entries = {app.id: app for app in apps if app.count is not None}

    def awaited(self, app: AppGroup, number: int) -> tuple[str, ...]:
        """The names that the app with this number in its entry comes after, each once."""
        return tuple(dict.fromkeys(f"{name}-{number}" if self._pairs_with(app, name) else name for name in app.after))

    def _pairs_with(self, app: AppGroup, name: str) -> bool:
        """The entries are steps of a pipeline that runs again and again, so each run has its own app of both."""
        other = self._entries.get(name)
        return other is not None and other.every > 0 and other.count == app.count

    def apps_called(self, name: str) -> Sequence[str]:
        return self._entries[name].ids() if name in self._entries else (name,)

    def entry_of(self, name: str) -> str:
        """The id of the entry with a count that makes an app of this name, or else the name itself."""
        entry = self._entries.get(stem_of(name) or "")
        return entry.id if entry and int(name.rpartition("-")[2]) < entry.size else name
