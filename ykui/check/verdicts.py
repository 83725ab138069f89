"""Judges one file for `ykui check`: whether YuniKorn would load it, and which traps it has.

The file is a scenario or a queue config. A config may be bare, or inside a ConfigMap, Helm values or the like.
"""

import re
from enum import StrEnum, auto
from pathlib import Path
from typing import BinaryIO, Literal

from attrs import frozen

from yksched.config import Config, ConfigSource, build_config, config_documents, find_config
from yksched.config.install import begins_like_a_config
from yksched.errors import InputError, Problem
from yksched.files import read_file, read_stream
from yksched.reading import MAX_YAML_BYTES, Value, YamlSyntaxError, in_order
from yksched.rules import DEFAULT_RULES, Rules
from yksched.scenario import is_scenario, read_scenario, version_of
from ykui.check.config_traps import config_traps, source_traps
from ykui.check.releases import older_release_traps, rules_of_install, version_traps
from ykui.check.scenario_traps import scenario_traps
from ykui.check.upgrade import version_2_notes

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
