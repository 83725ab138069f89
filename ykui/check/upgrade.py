"""What would change for a scenario of version 1 if it said `version: 2`.

This is the version of the file format. A scenario of version 1 is run without the shim, and one of version 2 with it.
`ykui check` prints these sentences as a note.
"""

from collections.abc import Iterator
from itertools import chain

from yksched.scenario import AppGroup, Scenario
from ykui.text import listing


def version_2_notes(scenario: Scenario) -> tuple[str, ...]:
    """An opening sentence, and one for each change that concerns this scenario."""
    if not scenario.apps:
        return ()
    opening = "This is version 1, which feeds the core directly. 'version: 2' adds what Kubernetes and the shim do:"
    return (opening, *_changes(scenario))


def _changes(scenario: Scenario) -> Iterator[str]:
    apps = scenario.apps
    yield "The shim works once a second, so a new app's first pod starts after 2.5s at the earliest."
    groups = chain.from_iterable(app.all_groups for app in apps)
    if any(not group.resources.get("pods") for group in groups):
        yield "Every pod takes a 'pods' slot, in quotas and on its node. A node has 110, unless it says otherwise."

    in_no_namespace = [app.id for app in apps if not app.pinned and "namespace" not in app.tags]
    if in_no_namespace and _places_by_namespace(scenario):
        yield f"An app with no namespace tag gets 'default', which a placement rule reads: {listing(in_no_namespace)}."
    gangs = [app.id for app in apps if app.gang]
    if gangs:
        yield f"Placeholders leave at once, with no grace, and are deleted with their owner: {listing(gangs)}."
    with_driver = [app.id for app in apps if _has_driver(app)]
    if with_driver:
        yield f"When an originator is lost, the pods that it owns are deleted: {listing(with_driver)}."
    # The `until` of a group of pods is not a time. It names another group, and these pods end when that one is done.
    with_until = [app.id for app in apps if any(group.until for group in app.pods)]
    if with_until:
        yield f"A pod that has not started when its 'until' group is done is deleted: {listing(with_until)}."


def _has_driver(app: AppGroup) -> bool:
    """Whether the app has an originator, and also another group of pods for it to own."""
    return len(app.pods) > 1 and any(group.originator for group in app.pods)


def _places_by_namespace(scenario: Scenario) -> bool:
    """Whether a placement rule, or a parent of one, reads the namespace tag."""
    partition = scenario.config.default
    assert partition is not None
    rules = chain.from_iterable(rule.chain() for rule in partition.rules)
    return any(rule.name.lower() == "tag" and rule.value.lower() == "namespace" for rule in rules)
