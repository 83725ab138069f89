"""The settings that lie beside the queues, as the shim and the admission controller parse them."""

import re
from collections.abc import Callable, Iterator, Mapping

from yksched.config.install.layers import Entry
from yksched.config.model import go_regex
from yksched.errors import Problem
from yksched.reading.scalars import suggestion
from yksched.units import nanoseconds

POLICY_GROUP = "service.policyGroup"  # It names the key that holds the queues.
_GO_FLAGS = ("1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE")


def _flag(text: str) -> None:
    if text not in _GO_FLAGS:
        raise ValueError(f"'{text}' is not true or false")


def _duration(text: str) -> None:
    """Go accepts a negative duration and `nanoseconds` does not, so the sign is removed first."""
    nanoseconds(text.removeprefix("-"))


def _whole_number(bits: int) -> Callable[[str], None]:
    def check(text: str) -> None:
        if re.fullmatch(r"[0-9.]+e\+[0-9]+", text):
            raise ValueError(f"'{text}' is not a whole number; Helm writes a large number so, unless it is in quotes")
        if not re.fullmatch(r"[+-]?[0-9]{1,30}", text) or not -(2 ** (bits - 1)) <= int(text) < 2 ** (bits - 1):
            raise ValueError(f"'{text}' is not a whole number of {bits} bits")

    return check


def _expressions(text: str) -> None:
    for expression in text.split(","):
        go_regex(expression.strip())


_Check = Callable[[str], object]  # Raises ValueError for a bad value.

# One bad value here makes the shim drop the whole ConfigMap (upstream: parseConfig).
_SHIM_SETTINGS: Mapping[str, _Check] = {
    "service.clusterId": str,
    POLICY_GROUP: str,
    "service.schedulingInterval": _duration,
    "service.volumeBindTimeout": _duration,
    "service.eventChannelCapacity": _whole_number(32),
    "service.dispatchTimeout": _duration,
    "service.disableGangScheduling": _flag,
    "service.enableConfigHotRefresh": _flag,
    "service.placeholderImage": str,
    "service.placeholderRunAsUser": _whole_number(64),
    "service.placeholderRunAsGroup": _whole_number(64),
    "service.placeholderFsGroup": _whole_number(64),
    "service.nodeInstanceTypeNodeLabelKey": str,
    "service.operatorPlugins": str,
    "kubernetes.qps": _whole_number(32),
    "kubernetes.burst": _whole_number(32),
    "admissionController.filtering.generateUniqueAppId": _flag,
}
# For a bad value here, the admission controller uses the default (upstream: am_conf.go).
_ADMISSION_SETTINGS: Mapping[str, _Check] = {
    "admissionController.webHook.amServiceName": str,
    "admissionController.webHook.schedulerServiceAddress": str,
    "admissionController.filtering.processNamespaces": _expressions,
    "admissionController.filtering.bypassNamespaces": _expressions,
    "admissionController.filtering.labelNamespaces": _expressions,
    "admissionController.filtering.noLabelNamespaces": _expressions,
    "admissionController.accessControl.bypassAuth": _flag,
    "admissionController.accessControl.trustControllers": _flag,
    "admissionController.accessControl.systemUsers": _expressions,
    "admissionController.accessControl.externalUsers": _expressions,
    "admissionController.accessControl.externalGroups": _expressions,
}
_KNOWN = (*_SHIM_SETTINGS, *_ADMISSION_SETTINGS)
_PREFIXES = ("service.", "kubernetes.", "admissioncontroller.")


def setting_errors(entries: Mapping[str, Entry]) -> Iterator[Problem]:
    """The bad settings of the shim. With one, YuniKorn does not start, or ignores the whole update if it is running."""
    for key, entry in entries.items():
        fault = _fault(_SHIM_SETTINGS.get(key, str), entry.text)
        if fault:
            yield entry.problem(f"{key}: {fault}. For one bad setting, YuniKorn drops all the others and the queues")


def setting_warnings(entries: Mapping[str, Entry]) -> Iterator[Problem]:
    """The settings that have no effect."""
    for key, entry in entries.items():
        if key not in _KNOWN and key.lower().startswith(_PREFIXES):
            yield entry.problem(f"the unknown setting '{key}' is ignored{suggestion(key, _KNOWN)}")
        fault = _fault(_ADMISSION_SETTINGS.get(key, str), entry.text)
        if fault:
            yield entry.problem(f"{key} is ignored, and the default is used: {fault}")


def _fault(check: _Check, text: str) -> str | None:
    try:
        check(text)
    except ValueError as error:
        return str(error)
    return None
