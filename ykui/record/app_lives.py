"""Keeps the table of apps in a recording: when each was submitted, where it was placed, and when it ended.

YuniKorn's events give exact times. Its list of apps gives users, and fills in what the events missed.
"""

from typing import Any

from attrs import evolve

from yksched.units import MINUTE
from ykui.importers.dump.records import AppState
from ykui.record.look import LISTING_DELAY, Look
from ykui.record.store import Store
from ykui.recording.events import Change, Detail, Event, Kind
from ykui.recording.format import APPS
from ykui.recording.model import RecordedApp

# After a restart, the shim takes a while to submit its apps again. One that is back within this time is the same app.
_TIME_TO_COME_BACK = 30 * MINUTE


class AppLives:
    """Writes each change of an app to the `store`. `_alive` has the apps that have not ended, by id.

    An app's end is exact if an event reported it. Otherwise it is a guess, and the app may appear again.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._alive = {app.id: app for app in store.rows.read(APPS, RecordedApp, "WHERE ended_at IS NULL")}

    def follow(self, look: Look) -> None:
        """Take in one poll. The recorder calls this while it saves that poll."""
        for event in look.events:
            self._take_event(event)
        for listed in look.apps:
            self._take_listed(listed)
        # If an app has left the list without an event, assume that it ended at the previous poll.
        # A new app is not ended, because the list can be up to LISTING_DELAY behind the events.
        listed_ids = {app.id for app in look.apps}
        for app in list(self._alive.values()):
            if app.id not in listed_ids and app.submitted_at <= look.now - LISTING_DELAY:
                self._change(app, ended_at=max(app.submitted_at, look.previous or 0))

    def _take_event(self, event: Event) -> None:
        """Apply one event. Its `subject` is the app, except in a queue's event, where `reference` is the app."""
        if event.kind == Kind.QUEUE and event.detail == Detail.QUEUE_APP and event.change == Change.ADD:
            self._change(self._app(event.reference, event.at), queue=event.subject)
        if event.kind != Kind.APP:
            return
        if event.detail == Detail.APP_NEW:
            self._app(event.subject, event.at)
        elif event.detail == Detail.APP_REJECT:
            self._change(self._app(event.subject, event.at), ended_at=event.at, end_is_exact=True, rejected=True)
        elif event.detail == Detail.NONE and event.change == Change.REMOVE:  # The core has removed the app.
            app = self._latest(event.subject)
            if app and not app.end_is_exact:
                self._change(app, ended_at=event.at, end_is_exact=True)

    def _take_listed(self, listed: AppState) -> None:
        """Note the queue, user and groups of an app in the list. The list may still have an app that has just ended."""
        app = self._latest(listed.id)
        has_just_ended = app is not None and app.end_is_exact and (app.ended_at or 0) >= listed.submitted
        if app is None or not has_just_ended:
            app = self._app(listed.id, listed.submitted)
        self._change(app, queue=listed.queue, user=listed.user, groups=list(listed.groups))

    def _app(self, app_id: str, submitted_at: int) -> RecordedApp:
        """The app with this id that has not ended.

        If there is none, but one was only guessed to have ended a short time ago, its end is undone.
        Otherwise a new app is saved.
        """
        app = self._latest(app_id)
        if app and app.ended_at is None:
            return app
        if app and not app.end_is_exact:
            is_back_in_time = submitted_at < (app.ended_at or 0) + _TIME_TO_COME_BACK
            if is_back_in_time:
                return self._change(app, ended_at=None)
        return self._save(RecordedApp(app_id, submitted_at))

    def _latest(self, app_id: str) -> RecordedApp | None:
        """The newest app with this id, even if it has ended. None if there has been none."""
        if app_id in self._alive:
            return self._alive[app_id]
        condition = "WHERE id = ? ORDER BY submitted_at DESC LIMIT 1"
        stored = list(self._store.rows.read(APPS, RecordedApp, condition, [self._store.find_text(app_id)]))
        return next(iter(stored), None)

    def _change(self, app: RecordedApp, **fields: Any) -> RecordedApp:
        changed = evolve(app, **fields)
        if changed == app:
            return app
        return self._save(changed)

    def _save(self, app: RecordedApp) -> RecordedApp:
        self._store.write(APPS, app)
        if app.ended_at is None:
            self._alive[app.id] = app
        else:
            self._alive.pop(app.id, None)
        return app
