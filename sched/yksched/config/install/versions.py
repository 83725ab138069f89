"""Finds the version of YuniKorn in an install. search.py calls these functions for each YAML mapping that it visits.

`name_in(value, key)` gives the text under that key, or "" if there is none.
"""

import re

from yksched.reading.document import Value
from yksched.reading.fields import name_in

_VERSION = r"v?([0-9]+\.[0-9]+(?:\.[0-9]+)?)"
_IMAGE_TAG = rf"scheduler-(?:plugin-)?(?:amd64-|arm64v8-)?{_VERSION}"
_NO_VERSION = "0.0.0"  # That of a chart in YuniKorn's repository, before it is released.


def image_version(value: Value) -> str | None:
    """The version in a container's `image`, or in `image.tag` of the chart's values. None if there is none."""
    image = value.get("image")
    if image is None:
        return None
    if isinstance(image.data, str):
        return _version(re.search(rf"yunikorn:{_IMAGE_TAG}", image.data))
    return _version(re.match(_IMAGE_TAG, name_in(image, "tag")))


def names_the_chart(value: Value) -> bool:
    """Whether this mapping installs YuniKorn's chart, in the way of Argo CD, Flux, Helmfile or Terraform."""
    return name_in(value, "chart").rpartition("/")[2] == "yunikorn"


def chart_version(value: Value) -> str | None:
    """The version in a mapping that installs the chart, or in the label `chart` of an object that the chart made."""
    if names_the_chart(value):
        return _version(re.fullmatch(_VERSION, name_in(value, "targetRevision") or name_in(value, "version")))
    metadata = value.get("metadata")
    labels = metadata and metadata.get("labels")
    if labels is None:
        return None
    return _version(re.match(f"yunikorn-{_VERSION}", name_in(labels, "chart")))


def _version(match: re.Match[str] | None) -> str | None:
    if match is None or match[1] == _NO_VERSION:
        return None
    return match[1]
