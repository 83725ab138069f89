"""Turns the order of a workflow's steps into the `after` and `delay` of their apps, and makes the copies of apps."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario.apps import MAX_APPS, AppGroup
from yksched.scenario.pipelines import MAX_LINKS
from ykui.importers.draft import Draft, unused
from ykui.importers.notes import WAITS
from ykui.kubernetes.objects import Step

_MOST_WITHOUT_A_JOIN = 20  # If more steps each wait for more others, their links would outgrow the scenario.


class NewApp(NamedTuple):
    app: AppGroup
    step: Step | None  # That which makes it.
    is_in_place: bool  # Its pods come from a cluster, or are tied to a node.


class _Wait(NamedTuple):
    """Until these apps have finished, and so long after that."""

    apps: tuple[str, ...] = ()
    delay: int = 0


def add_in_order(new_apps: Sequence[NewApp], draft: Draft) -> None:
    """Add the apps and their copies to the draft. Each step comes after those that it waits for."""
    order = _Order(new_apps, draft)
    ids_of_copies: dict[str, list[str]] = {}
    links = 0
    for new in new_apps:
        for app in order.placed(new):
            links += len(app.after) * draft.options.copies
            if links > MAX_LINKS:
                raise InputError(Problem(f"app {app.id}", f"apps wait for each other more than {MAX_LINKS:,} times"))
            for copy in _copies(new._replace(app=app), ids_of_copies, draft):
                draft.apps[copy.id] = copy


class _Order:
    """Steps that start together share one tuple as their `after`, which may be long. So they go by its identity."""

    def __init__(self, new_apps: Sequence[NewApp], draft: Draft) -> None:
        self._draft = draft
        self._ids = {app.id for app in draft.all_apps} | {new.app.id for new in new_apps}
        self._apps_of: defaultdict[Step | None, list[AppGroup]] = defaultdict(list)
        for new in new_apps:
            self._apps_of[new.step].append(new.app)
        self._followers = Counter(id(new.step.after) for new in new_apps if new.step)
        self._starts: dict[int, _Wait] = {}
        self._ends: dict[Step, _Wait] = {}

    def placed(self, new: NewApp) -> Iterator[AppGroup]:
        """The app. Before it may come one without pods, which joins many steps to many others."""
        app, step = new.app, new.step
        if step is None:
            yield app
            return
        for earlier in self._unresolved_before(step):
            self._ends[earlier] = self._end_of(earlier)
        wait = self._start_of(step)
        if not wait.apps:
            yield evolve(app, at=app.at + wait.delay)
            return
        if self._draft.options.duration is None:
            self._draft.notes.warn("Without --duration no step ends, so these never start", app.id)
        if min(len(wait.apps), self._followers[id(step.after)]) > _MOST_WITHOUT_A_JOIN:
            join = self._join(app, wait.apps)
            wait = self._starts[id(step.after)] = _Wait((join.id,), wait.delay)
            yield join
        yield evolve(app, after=wait.apps, delay=wait.delay)

    def _join(self, follower: AppGroup, awaited: tuple[str, ...]) -> AppGroup:
        name = unused(f"before-{follower.id}", self._ids)
        self._ids.add(name)
        self._draft.notes.assume("These apps have no pods, and only make many steps wait for many others", name)
        placement = {key: getattr(follower, key) for key in ("queue", "user", "groups", "tags")}
        return AppGroup(id=name, at=follower.at, after=awaited, **placement)

    def _unresolved_before(self, step: Step) -> Iterator[Step]:
        """Each comes after those that it waits for. A chain may be too long for recursion."""
        stack = self._missing_for(step)
        while stack:
            if missing := self._missing_for(stack[-1]):
                stack += missing
            elif (ready := stack.pop()) not in self._ends:
                yield ready

    def _missing_for(self, step: Step) -> list[Step]:
        return [] if id(step.after) in self._starts else [each for each in step.after if each not in self._ends]

    def _start_of(self, step: Step) -> _Wait:
        if id(step.after) not in self._starts:
            waits = [self._ends[each] for each in step.after]
            if len({wait.delay for wait in waits}) > 1:
                remark = "A pause on one branch counts from the end of all that the next step waits for"
                self._draft.notes.assume(remark, step.name, touches=WAITS)
            apps = dict.fromkeys(app for wait in waits for app in wait.apps)
            self._starts[id(step.after)] = _Wait(tuple(apps), max((wait.delay for wait in waits), default=0))
        return self._starts[id(step.after)]

    def _end_of(self, step: Step) -> _Wait:
        """A step with no app that ends passes its own wait on."""
        duration = self._draft.options.duration
        apps = self._apps_of[step]
        ending = [app.id for app in apps if duration is None or not _is_endless(app)]
        if ending:
            return _Wait(tuple(ending))
        for app in apps:
            self._draft.notes.assume("These never finish, so no step waits for that", app.id, touches=WAITS)
        start = self._start_of(step)
        has_work = any(group.duration is not None for app in apps for group in app.pods)
        return start._replace(delay=start.delay + step.delay + ((duration or 0) if has_work else 0))


def _is_endless(app: AppGroup) -> bool:
    return any(group.duration is None and group.until is None and group.spark is None for group in app.pods)


def _copies(new: NewApp, ids_of_copies: dict[str, list[str]], draft: Draft) -> list[AppGroup]:
    """The app's entries for --copies and --every."""
    app = new.app
    copies, every = draft.options.copies, draft.options.every
    if copies == 1:
        return [app]
    if new.is_in_place and new.step is None:
        draft.notes.omit("Copies of apps that are in the cluster already, or that are tied to nodes", app.id)
        return [app]
    draft.notes.assume("Each copy is an app of its own, as if it were given a new app id")
    # Copies cannot share the names of their pods.
    app = evolve(app, pods=tuple(evolve(group, names=()) for group in app.pods))
    if app.count is None and new.step is None:
        return [evolve(app, count=copies, every=every)]

    # The entry stands for several apps already, or waits for others of the same copy. So each copy needs its own.
    if len(draft.apps) + copies * app.size > MAX_APPS:
        raise InputError(Problem("--copies", f"that makes more apps than the limit of {MAX_APPS:,}"))
    ids = ids_of_copies[app.id] = [unused(f"{app.id}-copy{number}", draft.apps) for number in range(copies)]
    return [
        evolve(
            app,
            id=ids[number],
            at=app.at + number * every,
            after=tuple(ids_of_copies[other][number] for other in app.after),
        )
        for number in range(copies)
    ]
