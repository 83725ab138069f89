"""The checks that an app and an ask must pass before any node is looked at. Each returns the first that fails."""

from enum import StrEnum, auto
from typing import Final

from yksched.resources import Resource, within
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.ledgers import Account, Ledgers


class Gate(StrEnum):
    """The check that stops an app or an ask."""

    # For a whole app.
    QUEUE_APPS = auto()  # A queue has no slot for it.
    USER_APPS = auto()  # Its user or its group has no slot for it.
    BACKOFF = auto()
    # For one ask.
    PLACEHOLDER = auto()  # It waits for a swap.
    USER_LIMIT = auto()  # It is above the headroom of its user or its group.
    QUEUE_LIMIT = auto()  # It is above the headroom of its leaf.


# Looking up a member of an enum is slow, and these are on the path of every ask.
PLACEHOLDER: Final = Gate.PLACEHOLDER
USER_LIMIT: Final = Gate.USER_LIMIT
QUEUE_LIMIT: Final = Gate.QUEUE_LIMIT


def app_gate(app: App, account: Account, now: int) -> Gate | None:
    """What makes the normal pass skip an app. Upstream: Queue.TryAllocate.

    Only an app in the state Accepted needs a free slot: Quirk.ONLY_ACCEPTED_APPS_ARE_HELD.
    """
    if app.state is ACCEPTED:
        if app.queue.limits_apps and app.queue.full_of_apps(app.id):
            return Gate.QUEUE_APPS
        if account.app_limited and account.without_slot_for(app.id):
            return Gate.USER_APPS
    if now < app.backoff_until:
        return Gate.BACKOFF
    return None


def reserving_app_gate(app: App, ledgers: Ledgers) -> Gate | None:
    """What makes the reserved pass skip an app. A back-off does not count in that pass.

    An app that its queue holds back is not bound to a group here.
    """
    if app.state is not ACCEPTED:
        return None
    if app.queue.full_of_apps(app.id):
        return Gate.QUEUE_APPS
    if ledgers.account(app).without_slot_for(app.id):
        return Gate.USER_APPS
    return None


def ask_gate(app: App, template: PodTemplate, user_room: Resource | None, room: Resource | None) -> Gate | None:
    """What keeps the normal pass from looking for a node for an ask. Upstream: Application.tryAllocate."""
    if app.placeholder_counts and waits_for_placeholder(app, template):
        return PLACEHOLDER
    return quota_gate(template.shape.request, user_room, room)


def waits_for_placeholder(app: App, template: PodTemplate) -> bool:
    """A real pod waits for a swap while its task group has any placeholder. Upstream: Application.canReplace."""
    return not template.placeholder and template.task_group in app.placeholder_counts


def quota_gate(request: Resource, user_room: Resource | None, room: Resource | None) -> Gate | None:
    """`user_room` is the headroom of the user and the group, and `room` is that of the leaf."""
    if user_room and not within(request, user_room):
        return USER_LIMIT
    if not within(request, room):
        return QUEUE_LIMIT
    return None
