"""Repeats the apps of manifests, for --copies and --every. `gathering.py` calls it for each app."""

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario import MAX_APPS, AppGroup
from ykui.importers.draft import Draft, unused
from ykui.importers.kubernetes.apps.grouping import Members
from ykui.importers.kubernetes.pods.making import Pods


def copies_of(app: AppGroup, members: Members, draft: Draft) -> list[AppGroup]:
    """The entries for --copies copies of the app, which arrive --every apart. `members` has the app's pods.

    One entry with a `count` stands for that number of like apps. An app that is in the cluster already is not repeated.
    """
    copies, every = draft.options.copies, draft.options.every
    if copies == 1:
        return [app]
    if any(_is_in_place(pods) for pods in members.pods):
        draft.notes.omit("Copies of apps that are in the cluster already, or that are tied to nodes", app.id)
        return [app]
    draft.notes.assume("Each copy is an app of its own, as if it were given a new app id")
    # Copies cannot share the names of their pods, so the names are dropped.
    app = evolve(app, pods=tuple(evolve(group, names=()) for group in app.pods))
    if app.count is None:
        return [evolve(app, count=copies, every=every)]

    # The entry stands for several apps already, so each copy needs its own entry.
    if len(draft.apps) + copies * app.count > MAX_APPS:
        raise InputError(Problem("--copies", f"that makes more apps than the limit of {MAX_APPS:,}"))
    return [
        evolve(app, id=unused(f"{app.id}-copy{number}", draft.apps), at=app.at + number * every)
        for number in range(copies)
    ]


def _is_in_place(pods: Pods) -> bool:
    """Whether the pods come from a cluster, or are tied to a node."""
    return pods.created is not None or pods.node is not None or pods.group.required_node is not None
