"""Reads a scenario file."""

from pathlib import Path

from yksched.config.loading import DEFAULT_CONFIG, build_config, runnable
from yksched.config.model import Config
from yksched.config.wrappers import Found, find_config, find_config_in
from yksched.errors import InputError, Problem
from yksched.reading.document import Value, parse_documents, read_documents
from yksched.reading.fields import Fields, Report, name_in
from yksched.scenario import model, values
from yksched.scenario.model import Scenario
from yksched.scenario.references import check_references
from yksched.scenario.workload import read_app
from yksched.units import SECOND, milliseconds

_TOP = ("version", "description", "config", "rollout", "until", "grace", "nodes", "apps", "events")
_NODE = ("name", "count", "names", "capacity", "occupied", "labels", "taints", "cordoned")
_CHANGES = ("add_nodes", "remove_node", "cordon", "uncordon", "resize_node", "kill", "config")


def load_scenario(path: Path | str) -> Scenario:
    """Raises InputError, with every problem found."""
    return read_scenario(read_documents(Path(path)), str(path))


def parse_scenario(text: str, file: str = "scenario") -> Scenario:
    """A scenario from YAML or JSON text. A config that it names is looked for beside `file`."""
    return read_scenario(parse_documents(text, file), file)


def is_scenario(documents: list[Value]) -> bool:
    first = documents[0].data if documents else None
    return isinstance(first, dict) and "version" in first and not first.keys().isdisjoint(("apps", "nodes", "config"))


def read_scenario(documents: list[Value], file: str) -> Scenario:
    _check_version(documents, file)
    report = Report(file)
    top = Fields(documents[0], _TOP, "", report)
    scenario = Scenario(
        config=_config(top, "config"),
        nodes=tuple(_nodes(top, value) for value in top.items("nodes")),
        apps=tuple(read_app(top, value) for value in top.items("apps")),
        events=tuple(event for value in top.items("events") if (event := _event(top, value))),
        until=top.read("until", milliseconds, None),
        grace=top.read("grace", milliseconds, SECOND),
        description=" ".join(top.text("description").split()),
        rollout=_config(top, "rollout") if "rollout" in top else None,
        file=file,
    )
    report.problems += model.reload_problems(scenario.rollout) if scenario.rollout else ()
    report.raise_any()
    check_references(scenario, report)
    report.raise_any()
    return scenario


def _check_version(documents: list[Value], file: str) -> None:
    if not documents:
        raise InputError(Problem(file, "is empty; a scenario begins with 'version: 1'", 1))
    if len(documents) > 1:
        cause = "holds several YAML documents, and a scenario is one; for manifests, use ykui import"
        raise InputError(Problem(file, cause, documents[1].line))
    version, line = name_in(documents[0], "version"), documents[0].line_of("version")
    if not version:
        cause = "has no 'version: 1', so is not a scenario; ykui check takes queue configs, ykui import manifests"
        raise InputError(Problem(file, cause, line))
    if version != str(model.VERSION):
        cause = (
            f"is a scenario of version {version}, and this ykui reads version {model.VERSION}; is there a newer one?"
        )
        raise InputError(Problem(file, cause, line))


def _find_config(owner: Fields, key: str = "config") -> Found | None:
    """The config that `owner` holds or names. None, and a problem noted, if there is none to be read."""
    value, file = owner.value.get(key), owner.report.file
    assert value is not None
    try:
        if not isinstance(value.data, str):
            return find_config([value] if value.data else [], file, repr(value.bare()))
        if value.style == "|":
            return find_config(parse_documents(value.data, file, value.line + 1), file, repr(value.data))
        path = Path(file).parent / owner.read(key, values.name, "")
        if path.is_file():
            return find_config_in(path)
        owner.complain(f"{key}: there is no file {path}", key)
    except InputError as error:
        owner.report.problems.extend(error.problems)
    except OSError as error:
        owner.complain(f"{key}: {error.strerror}", key)
    return None


def _config(top: Fields, key: str) -> Config:
    found = _find_config(top, key) if key in top else None
    try:
        return runnable(build_config(found)) if found else DEFAULT_CONFIG
    except InputError as error:
        top.report.problems.extend(error.problems)
        return DEFAULT_CONFIG


def _reconfigure(event: Fields) -> model.Reconfigure:
    """A config that YuniKorn refuses is no fault of the scenario: the run shows the refusal."""
    found = _find_config(event)
    try:
        config = runnable(build_config(found)) if found else DEFAULT_CONFIG
    except InputError as error:
        return model.Reconfigure(None, error.problems)
    problems = model.reload_problems(config)
    return model.Reconfigure(None if problems else config, problems)


def _nodes(owner: Fields, value: Value) -> model.NodeGroup:
    fields = owner.nested(value, _NODE, f"node {name_in(value)}".strip())
    listed = fields.each("names", values.name)
    fields.require("capacity", *(() if listed else ("name",)))
    if listed and ("name" in fields or "count" in fields):
        fields.complain("give names, or else name and count", "names")
    return model.NodeGroup(
        name=fields.read("name", values.name, listed[0] if listed else ""),
        capacity=values.resources(fields, "capacity"),
        count=fields.read("count", values.whole_number(0, model.MAX_NODES), None),
        listed_names=listed,
        occupied=values.resources(fields, "occupied"),
        labels=values.labels(fields, "labels"),
        taints=fields.each("taints", values.taint),
        cordoned=fields.read("cordoned", values.flag, False),
        line=value.line,
    )


def _event(top: Fields, value: Value) -> model.Event | None:
    fields = top.nested(value, ("at", *_CHANGES), "event")
    fields.require("at")
    kinds = [kind for kind in _CHANGES if kind in fields]
    if len(kinds) != 1:
        fields.complain(f"needs exactly one of {', '.join(_CHANGES)}")
        return None
    return model.Event(fields.read("at", milliseconds, 0), _change(fields, kinds[0]), value.line)


def _change(event: Fields, kind: str) -> model.Change:
    match kind:
        case "add_nodes":
            return model.AddNodes(_nodes(event, event.entries()[kind]))
        case "resize_node":
            fields = event.section(kind, ("name", "capacity"))
            fields.require("name", "capacity")
            return model.ResizeNode(fields.read("name", values.name, ""), values.resources(fields, "capacity"))
        case "config":
            return _reconfigure(event)
        case "kill":
            return model.Kill(event.read(kind, values.name, ""))
        case "remove_node":
            return model.RemoveNode(event.read(kind, values.name, ""))
        case _:
            return model.Cordon(event.read(kind, values.name, ""), cordoned=kind == "cordon")
