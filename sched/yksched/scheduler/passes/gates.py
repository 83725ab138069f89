"""The checks that an app and an ask must pass before any node is looked at."""

from enum import StrEnum, auto

from yksched.resources import Resource, within
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.asks import PodTemplate


class Gate(StrEnum):
    # For a whole app.
    QUEUE_APPS = auto()
    USER_APPS = auto()
    BACKOFF = auto()
    # For one ask.
    PLACEHOLDER = auto()
    USER_LIMIT = auto()
    QUEUE_LIMIT = auto()


# Looking up an enum member is slow, and these are on the path of every ask.
PLACEHOLDER, USER_LIMIT, QUEUE_LIMIT = Gate.PLACEHOLDER, Gate.USER_LIMIT, Gate.QUEUE_LIMIT
ACCEPTED = State.ACCEPTED


@quirk(Quirk.ONLY_ACCEPTED_APPS_ARE_HELD)
def app_gate(app: App, account: Account, now: int) -> Gate | None:
    if app.state is ACCEPTED:
        if app.queue.full_of_apps(app.id):
            return Gate.QUEUE_APPS
        if account.without_slot_for(app.id):
            return Gate.USER_APPS
    return Gate.BACKOFF if now < app.backoff_until else None


def ask_gate(app: App, template: PodTemplate, user_room: Resource | None, room: Resource | None) -> Gate | None:
    if app.placeholder_counts and not template.placeholder and template.task_group in app.placeholder_counts:
        return PLACEHOLDER
    return quota_gate(template.shape.request, user_room, room)


def quota_gate(request: Resource, user_room: Resource | None, room: Resource | None) -> Gate | None:
    if user_room and not within(request, user_room):
        return USER_LIMIT
    return None if within(request, room) else QUEUE_LIMIT
