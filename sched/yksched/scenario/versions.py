"""The versions of the scenario format. A file of an older version is migrated before it is read."""

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.reading.document import Value
from yksched.reading.fields import name_in
from yksched.scenario.model import VERSION


def in_current_version(documents: list[Value], file: str) -> Value:
    """The one YAML document of a scenario file, converted to the current version. Raises InputError."""
    if not documents:
        raise InputError(Problem(file, f"is empty; a scenario begins with 'version: {VERSION}'", 1))
    if len(documents) > 1:
        cause = "holds several YAML documents, but a scenario is one document; for manifests, use ykui import"
        raise InputError(Problem(file, cause, documents[1].line))
    document = documents[0]
    version = version_of(document)
    if version == "1":
        return _from_version_1(document, file)
    if version == str(VERSION):
        return document
    if version:
        cause = f"is a scenario of version {version}, and this ykui reads up to {VERSION}; is there a newer one?"
    else:
        cause = (
            f"has no 'version: {VERSION}', so it is not a scenario; "
            "for a queue config use ykui check, and for manifests use ykui import"
        )
    raise InputError(Problem(file, cause, document.line_of("version") or None))


def version_of(document: Value) -> str:
    return name_in(document, "version")


def _from_version_1(document: Value, file: str) -> Value:
    """Version 1 had no shim: pods went straight to the core. In version 2 that is `shim: false`."""
    if document.get("shim"):
        raise InputError(Problem(file, "the key 'shim' needs 'version: 2'", document.line_of("shim") or None))
    changed = {"version": Value("2", document.line), "shim": Value("false", document.line)}
    return evolve(document, data=document.entries() | changed)
