"""Reads a scenario from a file, from text or from plain data. Each function raises InputError, with every problem.

`rules`, where it is given, takes the place of the release that the scenario names.
"""

from pathlib import Path
from typing import Any

from yksched.config.loading import DEFAULT_CONFIG
from yksched.reading.document import Value, parse_documents, read_documents
from yksched.reading.fields import Fields, Report
from yksched.reading.plain import value_of
from yksched.rules import DEFAULT_RULES, Rules
from yksched.scenario import values
from yksched.scenario.app_reading import read_app
from yksched.scenario.cluster_reading import read_config, read_events, read_nodes, read_rollout
from yksched.scenario.model import DEFAULT_GRACE, Scenario
from yksched.scenario.references import check_references
from yksched.scenario.versions import in_current_version
from yksched.units import milliseconds

_TOP_KEYS = (
    "version",
    "yunikorn",
    "shim",
    "description",
    "config",
    "rollout",
    "until",
    "grace",
    "nodes",
    "apps",
    "events",
)


def load_scenario(path: Path | str, rules: Rules | None = None) -> Scenario:
    """The scenario in a file."""
    return read_scenario(read_documents(Path(path)), str(path), rules)


def parse_scenario(text: str, file: str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from YAML or JSON text. A config that it names is looked for beside `file`."""
    return read_scenario(parse_documents(text, file), file, rules)


def scenario_from_data(data: Any, file: str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from dicts and lists with the keys of a scenario file."""
    return read_scenario([value_of(data, file)], file, rules)


def validated(scenario: Scenario) -> Scenario:
    """Check a scenario that a program has built or changed, by writing it as data and reading that again."""
    from yksched.scenario.writing import scenario_to_data  # Imported here so that reading a file does not load it.

    return scenario_from_data(scenario_to_data(scenario), scenario.file or "scenario", scenario.rules)


def is_scenario(documents: list[Value]) -> bool:
    """Whether a file is meant as a scenario, even if it has faults.

    It must have two of a scenario's main keys, and one of them must be `version` or `apps`.
    """
    if not documents:
        return False
    keys = documents[0].entries().keys()
    parts = keys & {"version", "apps", "nodes", "config"}
    return len(parts) > 1 and ("version" in parts or "apps" in parts)


def read_scenario(documents: list[Value], file: str, rules: Rules | None = None) -> Scenario:
    """The scenario in the YAML documents of a file.

    `top.read` takes a key, a function that parses its value, and the default. It notes a fault in `report` and goes on.
    """
    report = Report(file)
    top = Fields(in_current_version(documents, file), _TOP_KEYS, "", report)
    named_rules = top.read("yunikorn", values.release, DEFAULT_RULES)
    rules = rules or named_rules
    scenario = Scenario(
        config=read_config(top, "config", rules) or DEFAULT_CONFIG,
        nodes=tuple(read_nodes(top, value) for value in top.items("nodes")),
        apps=tuple(read_app(top, value) for value in top.items("apps")),
        events=read_events(top, rules),
        until=top.read("until", milliseconds, None),
        grace=top.read("grace", milliseconds, DEFAULT_GRACE),
        description=" ".join(top.text("description").split()),
        rollout=read_rollout(top, rules),
        rules=rules,
        shim=top.read("shim", values.flag, True),
        file=file,
    )
    report.raise_any()
    check_references(scenario, report)  # This needs entries without faults, so those are raised first.
    report.raise_any()
    return scenario
