"""Gives karpenter.sh/do-not-disrupt to the pods that have some role, in every app."""

from collections.abc import Collection
from enum import StrEnum, auto

from attrs import evolve

from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.model import Scenario
from yksched.variants.values import unknown

DO_NOT_DISRUPT = "do-not-disrupt"  # The path of the override.
NO_ROLES = "none"


class Role(StrEnum):
    DRIVERS = auto()
    EXECUTORS = auto()
    RANKS = auto()
    PLACEHOLDERS = auto()
    OTHERS = auto()


def role_of(pods: PodGroup, app: AppGroup) -> Role:
    if pods.placeholder:
        return Role.PLACEHOLDERS
    if pods.spark:
        return Role.EXECUTORS
    if pods.together and sum(each.count for each in app.pods if each.together) > 1:
        return Role.RANKS
    return Role.DRIVERS if pods.originator and len(app.pods) > 1 else Role.OTHERS


def roles(text: str) -> frozenset[Role]:
    """Such as drivers+placeholders."""
    words = [] if text == NO_ROLES else text.split("+")
    for word in words:
        if word not in list(Role):
            raise unknown("kind of pod", word, list(Role))
    return frozenset(map(Role, words))


def with_protection(scenario: Scenario, protected: Collection[Role]) -> Scenario:
    """Pods that are protected already stay so."""
    return evolve(scenario, apps=tuple(_protected(app, protected) for app in scenario.apps))


def _protected(app: AppGroup, protected: Collection[Role]) -> AppGroup:
    def changed(groups: tuple[PodGroup, ...]) -> tuple[PodGroup, ...]:
        return tuple(evolve(pods, evictable=False) if role_of(pods, app) in protected else pods for pods in groups)

    gang = app.gang and evolve(app.gang, task_groups=changed(app.gang.task_groups))
    return evolve(app, pods=changed(app.pods), gang=gang)
