"""Judges one file for `ykui check`: whether YuniKorn would load it, and which traps it has."""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO, Literal

from attrs import evolve, frozen

from yksched.config.install.layers import begins_like_a_config
from yksched.config.loading import build_config, config_documents, find_config
from yksched.config.model import Config, ConfigSource
from yksched.errors import InputError, Problem
from yksched.files import read_file, read_stream
from yksched.reading.document import MAX_YAML_BYTES, Value, YamlSyntaxError
from yksched.reading.fields import in_order
from yksched.rules.releases import DEFAULT_RULES, RELEASES, Rules, nearest_release
from yksched.scenario.model import AppGroup, Scenario
from yksched.scenario.reading import is_scenario, read_scenario, version_of
from ykui.check.config_traps import config_traps, source_traps
from ykui.check.scenario_traps import scenario_traps
from ykui.wording.text import listing

# WAS check.releases
# Which release a config is judged by, and whether older releases would refuse it.
#
# `verdicts.py` calls these for a config file that is not a scenario.
# A `source` is a config that has been found in a file. Its `version` is the YuniKorn version that the file installs.


def rules_of_install(source: ConfigSource) -> Rules | None:
    """The rules of the modelled release that is closest to the installed version. None if the file names no version."""
    nearest = nearest_release(source.version or "")
    if nearest is None:
        return None
    return nearest.rules


def version_traps(source: ConfigSource) -> Iterator[Problem]:
    """Warns if the file installs a version of YuniKorn that ykui does not model."""
    nearest = nearest_release(source.version or "")
    if nearest is not None and not nearest.exact:
        cause = f"ykui does not model YuniKorn {source.version}, so it judged by the nearest, {nearest.rules.release}"
        yield Problem(source.file, cause)


def older_release_traps(source: ConfigSource) -> Iterator[Problem]:
    """Warns of each fault for which a release older than the default one would refuse the config.

    It is for users who have not said which release they run.
    """
    refusing: dict[Problem, list[str]] = {}  # For each fault, the releases that refuse the config for it.
    # RELEASES has the oldest first.
    for rules in takewhile(lambda each: each != DEFAULT_RULES, RELEASES.values()):
        try:
            build_config(source, rules)
        except InputError as error:
            for problem in error.problems:
                refusing.setdefault(problem, []).append(rules.release)
    for problem, releases in refusing.items():
        cause = f"YuniKorn {listing(releases)} would not start: {problem.cause}. Name your release with --yunikorn"
        yield evolve(problem, cause=cause)


# WAS check.upgrade
# What would change for a scenario of version 1 if it said `version: 2`.
#
# This is the version of the file format. A scenario of version 1 is run without the shim, and one of version 2 with it.
# `ykui check` prints these sentences as a note.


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


# WAS check.verdicts
# Judges one file for `ykui check`: whether YuniKorn would load it, and which traps it has.
#
# The file is a scenario or a queue config. A config may be bare, or inside a ConfigMap, Helm values or the like.

# A field that Helm, Jinja, Terraform or a shell would fill in: {{ name }}, ${name}, %{name} or {% name %}.
_TEMPLATE_FIELD = re.compile(r"\{\{[^{}:\n]{1,200}\}\}|[$%]\{[^{}\n]{1,200}\}|\{%[^{}\n]{1,200}%\}")


class Status(StrEnum):
    VALID = auto()
    INVALID = auto()  # YuniKorn would refuse the config.
    UNUSABLE = auto()  # There is nothing that ykui can judge.


@frozen
class Verdict:
    """What `check` says of one file, under one release."""

    file: str
    status: Status
    kind: Literal["config", "scenario"] | None = None  # This and `release` are None if the file is UNUSABLE.
    release: str | None = None
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()  # Sentences that are worth knowing, but point to no fault.
    caveat: str = ""  # Why none of the file's queues would come into force, although it is valid.


def judge(source: Path | BinaryIO, rules: Rules | None = None) -> Verdict:
    """The verdict on a file, or on standard input. A file that cannot be read gets the status UNUSABLE.

    Without `rules`, the release is the one that the file names, or else the default.
    """
    file = "standard input"
    try:
        if isinstance(source, Path):
            file = str(source)
            data = read_file(source, MAX_YAML_BYTES)
        else:
            data = read_stream(source, file, MAX_YAML_BYTES)
        return _judge_content(data, file, rules)
    except InputError as error:
        return Verdict(file, Status.UNUSABLE, errors=error.problems)


def _judge_content(data: bytes, file: str, rules: Rules | None) -> Verdict:
    text = data.decode("utf-8-sig", errors="replace")
    try:
        documents = config_documents(data, file)
    except YamlSyntaxError as error:
        _refuse_template(text, file, error.problems)
        if not begins_like_a_config(text):
            raise
        # A bare config with broken YAML reaches YuniKorn, which refuses it. So it is INVALID, and not UNUSABLE.
        # The source has no document (None) and no text (""), only the errors.
        return _judge_config(ConfigSource(None, file, "", errors=error.problems), file, rules)
    filled = [document for document in documents if document.data is not None]
    if is_scenario(filled):
        return _judge_scenario(filled, file, rules)
    verdict = _judge_config(find_config(documents, file, ""), file, rules)
    _refuse_template(text, file, verdict.errors)
    return verdict


def _refuse_template(text: str, file: str, errors: tuple[Problem, ...]) -> None:
    """Raises InputError if one of the errors is at a field that a tool such as Helm has still to fill in.

    YuniKorn never gets such a file as it is, so the error does not show that the config is invalid.
    """
    lines = text.split("\n")
    for error in errors:
        if error.file != file or error.line is None:
            continue
        # A parser may notice a fault only on the next line.
        for number in (error.line, error.line - 1):
            field = 0 < number <= len(lines) and _TEMPLATE_FIELD.search(lines[number - 1])
            if field:
                cause = f"is a template; fill in {field[0]} and its other fields, and check the result"
                raise InputError(Problem(file, cause, number))


def _judge_scenario(documents: list[Value], file: str, rules: Rules | None) -> Verdict:
    scenario = read_scenario(documents, file, rules)
    warnings = in_order(scenario_traps(scenario))
    notes: tuple[str, ...] = ()
    if version_of(documents[0]) == "1":  # The version of the scenario's file format.
        notes = version_2_notes(scenario)
    return Verdict(file, Status.VALID, "scenario", scenario.rules.release, warnings=warnings, notes=notes)


def _judge_config(source: ConfigSource, file: str, asked_rules: Rules | None) -> Verdict:
    """`asked_rules` come from --yunikorn. If neither they nor the file name a release, older ones are tried too."""
    known_rules = asked_rules or rules_of_install(source)
    rules = known_rules or DEFAULT_RULES
    warnings = list(source_traps(source))
    if asked_rules is None:
        warnings += version_traps(source)
    try:
        config = build_config(source, rules)
    except InputError as error:
        return Verdict(file, Status.INVALID, "config", rules.release, error.problems, in_order(warnings))
    warnings += config_traps(config)
    if known_rules is None:
        warnings += older_release_traps(source)
    caveat = _caveat(source, config)
    return Verdict(file, Status.VALID, "config", rules.release, warnings=in_order(warnings), caveat=caveat)


def _caveat(source: ConfigSource, config: Config) -> str:
    """Why none of the file's queues would come into force. It is empty if they would."""
    if not source.is_read:
        return "YuniKorn does not read it from there"
    if source.document is None or not config.partitions:
        return "YuniKorn finds no queues in it"
    return ""
