"""Judges one file for `ykui check`: whether YuniKorn would load it, and which traps it has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import takewhile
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
from yksched.scenario.model import Scenario
from yksched.scenario.reading import is_scenario, read_scenario, version_of
from ykui.check.config_traps import config_traps, source_traps
from ykui.check.scenario_traps import scenario_traps
from ykui.wording.text import listing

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
    notes: tuple[str, ...] = ()  # Worth knowing, but no fault. The first introduces the others.
    caveat: str = ""  # Why none of the file's queues would come into force, although it is valid.


def judge(source: Path | BinaryIO, rules: Rules | None = None) -> Verdict:
    """The verdict on a file, or on standard input. Without `rules`, the file's own release judges, or the default."""
    file = str(source) if isinstance(source, Path) else "standard input"
    try:
        if isinstance(source, Path):
            return _judge_content(read_file(source, MAX_YAML_BYTES), file, rules)
        return _judge_content(read_stream(source, file, MAX_YAML_BYTES), file, rules)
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
        # A bare config with broken YAML does reach YuniKorn, which refuses it.
        return _judge_config(ConfigSource(None, file, text="", errors=error.problems), file, rules)
    filled = [document for document in documents if document.data is not None]
    if is_scenario(filled):
        return _judge_scenario(filled, file, rules)
    verdict = _judge_config(find_config(documents, file, ""), file, rules)
    _refuse_template(text, file, verdict.errors)
    return verdict


def _refuse_template(text: str, file: str, errors: tuple[Problem, ...]) -> None:
    """An error at a field that is still to be filled in proves nothing, because YuniKorn never gets the file so."""
    lines = text.split("\n")
    for error in errors:
        if error.file != file or error.line is None:
            continue
        for number in (error.line, error.line - 1):  # A parser may notice a fault only on the next line.
            if 0 < number <= len(lines) and (field := _TEMPLATE_FIELD.search(lines[number - 1])):
                cause = f"is a template; fill in {field[0]} and its other fields, and check the result"
                raise InputError(Problem(file, cause, number))


def _judge_config(source: ConfigSource, file: str, asked_rules: Rules | None) -> Verdict:
    warnings = list(source_traps(source))
    known_rules = asked_rules
    if asked_rules is None and (nearest := nearest_release(source.version or "")):
        known_rules = nearest.rules
        if not nearest.exact:
            cause = f"ykui does not model YuniKorn {source.version}, so it judged by the nearest, {known_rules.release}"
            warnings.append(Problem(source.file, cause))
    rules = known_rules or DEFAULT_RULES
    try:
        config = build_config(source, rules)
    except InputError as error:
        return Verdict(file, Status.INVALID, "config", rules.release, error.problems, in_order(warnings))
    warnings += config_traps(config)
    if known_rules is None:
        warnings += _older_release_traps(source)
    caveat = _caveat(source, config)
    return Verdict(file, Status.VALID, "config", rules.release, warnings=in_order(warnings), caveat=caveat)


def _older_release_traps(source: ConfigSource) -> Iterator[Problem]:
    refusing: dict[Problem, list[str]] = defaultdict(list)
    for rules in takewhile(lambda each: each != DEFAULT_RULES, RELEASES.values()):
        try:
            build_config(source, rules)
        except InputError as error:
            for problem in error.problems:
                refusing[problem].append(rules.release)
    for problem, releases in refusing.items():
        cause = f"YuniKorn {listing(releases)} would not start: {problem.cause}. Name your release with --yunikorn"
        yield evolve(problem, cause=cause)


def _caveat(source: ConfigSource, config: Config) -> str:
    if not source.is_read:
        return "YuniKorn does not read it from there"
    if source.document is None or not config.partitions:
        return "YuniKorn finds no queues in it"
    return ""


def _judge_scenario(documents: list[Value], file: str, rules: Rules | None) -> Verdict:
    scenario = read_scenario(documents, file, rules)
    warnings = in_order(scenario_traps(scenario))
    notes = tuple(_version_2_notes(scenario)) if version_of(documents[0]) == "1" and scenario.apps else ()
    return Verdict(file, Status.VALID, "scenario", scenario.rules.release, warnings=warnings, notes=notes)


def _version_2_notes(scenario: Scenario) -> Iterator[str]:
    """What the shim would change for this scenario of version 1."""
    apps = scenario.apps
    yield "This is version 1, which feeds the core directly. 'version: 2' adds what Kubernetes and the shim do:"
    yield "The shim works once a second, so a new app's first pod starts after 2.5s at the earliest."
    if any(not group.resources.get("pods") for app in apps for group in app.all_groups):
        yield "Every pod takes a 'pods' slot, in quotas and on its node. A node has 110, unless it says otherwise."
    ids = [app.id for app in apps if not app.pinned and "namespace" not in app.tags]
    if ids and _places_by_namespace(scenario.config):
        yield f"An app with no namespace tag gets 'default', which a placement rule reads: {listing(ids)}."
    if ids := [app.id for app in apps if app.gang]:
        yield f"Placeholders leave at once, with no grace, and are deleted with their owner: {listing(ids)}."
    if ids := [app.id for app in apps if len(app.pods) > 1 and any(group.originator for group in app.pods)]:
        yield f"When an originator is lost, the pods that it owns are deleted: {listing(ids)}."
    if ids := [app.id for app in apps if any(group.until for group in app.pods)]:
        yield f"A pod that has not started when its 'until' group is done is deleted: {listing(ids)}."


def _places_by_namespace(config: Config) -> bool:
    assert config.default is not None
    links = [link for rule in config.default.rules for link in rule.chain()]
    return any(link.name.lower() == "tag" and link.value.lower() == "namespace" for link in links)
