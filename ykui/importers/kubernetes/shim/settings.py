"""The settings beside the queues that change which pods YuniKorn gets, and how it groups them.

YuniKorn's *admission controller* sees each new pod first. It can make YuniKorn the pod's scheduler, and record its
user.
"""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from ykui.importers.draft import Draft
from ykui.importers.kubernetes.shim import YUNIKORN
from ykui.importers.notes import Notes

_FILTERING = "admissionController.filtering."
# The texts that Go, and so the shim, reads as true.
_GO_TRUE = ("1", "t", "T", "true", "TRUE", "True")


@frozen
class ShimSettings:
    """The settings that an import needs. The two fields for namespaces hold compiled regular expressions."""

    has_admission_controller: bool
    process_namespaces: tuple[Any, ...]  # If there are any, only the pods of these namespaces go to YuniKorn.
    bypass_namespaces: tuple[Any, ...]  # The pods of these namespaces are not given to YuniKorn.
    bypass_auth: bool  # The admission controller does not record who created a pod.
    unique_app_ids: bool  # Each pod that names no app id is an app of its own.
    gangs_disabled: bool

    @property
    def records_the_caller(self) -> bool:
        """Whether the user of a new pod is whoever created it, whatever its labels say."""
        return self.has_admission_controller and not self.bypass_auth

    def admits(self, labels: Mapping[str, str], namespace: str, namespace_annotations: Mapping[str, str]) -> bool:
        """Whether the admission controller gives a new pod to YuniKorn, as its function processPod does."""
        if not self.has_admission_controller or labels.get("app") == "yunikorn":
            return False
        wish = namespace_annotations.get(f"{YUNIKORN}namespace.enableYuniKorn")
        if wish is not None:
            return wish == "true"
        if any(pattern.search(namespace) for pattern in self.bypass_namespaces):
            return False
        return not self.process_namespaces or any(pattern.search(namespace) for pattern in self.process_namespaces)


def shim_settings(draft: Draft) -> ShimSettings:
    """The settings. The command line overrides the inputs, and the inputs override the Helm chart's defaults."""
    settings = draft.install.settings
    has_admission_controller = draft.options.admission_controller
    if has_admission_controller is None:
        has_admission_controller = draft.install.has_admission_controller is not False
    return ShimSettings(
        has_admission_controller=has_admission_controller,
        process_namespaces=_patterns(settings, f"{_FILTERING}processNamespaces", "", draft.notes),
        bypass_namespaces=_patterns(settings, f"{_FILTERING}bypassNamespaces", "^kube-system$", draft.notes),
        bypass_auth=settings.get("admissionController.accessControl.bypassAuth") in _GO_TRUE,
        unique_app_ids=settings.get(f"{_FILTERING}generateUniqueAppId") in _GO_TRUE,
        gangs_disabled=settings.get("service.disableGangScheduling") in _GO_TRUE,
    )


def _patterns(settings: Mapping[str, str], key: str, default: str, notes: Notes) -> tuple[Any, ...]:
    """Regular expressions with commas between them. If one is bad, the default applies, as in YuniKorn."""
    import re2  # Here, because an import without manifests does not need it.

    quiet = re2.Options()
    quiet.log_errors = False
    patterns = [each.strip() for each in settings.get(key, default).split(",")]
    try:
        return tuple(re2.compile(pattern, quiet) for pattern in patterns if pattern)
    except re2.error:
        notes.omit("Settings with a bad regular expression, for which YuniKorn uses the default", key)
        return _patterns({}, key, default, notes)
