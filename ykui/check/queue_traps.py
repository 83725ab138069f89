"""Finds what is written on one queue, but is ignored or misread by YuniKorn.

`config_traps.py` calls it for each queue. A `source` here is a part of the config's YAML, which knows its line numbers.
"""

from collections.abc import Iterator

from yksched.config import QueueConfig, Settings, known_properties, quota_delay_key
from yksched.reading import Value, name_in, suggestion
from yksched.resources import Resource, positive
from yksched.rules import RELEASES, Rules
from yksched.scheduler import parse_acl
from ykui.check.traps import Trap
from ykui.text import listing

# Less memory than this, with no unit, was probably meant as megabytes.
_PLAUSIBLE_BYTES = 2**30


def queue_traps(path: str, queue: QueueConfig, rules: Rules) -> Iterator[Trap]:
    """All traps of this queue. `path` is the queue's path as it was written, with its capital letters."""
    source = queue.source
    yield from _settings_traps(queue.settings, source, rules)
    yield from _template_traps(queue, rules)
    yield from _acl_traps("submitacl", queue.submit_acl, source)
    yield from _acl_traps("adminacl", queue.admin_acl, source)
    for limit in queue.limits:
        yield from _amount_traps(limit.resources, limit.source.get("maxresources"))
    if queue.limits and path != path.lower():
        cause = (
            f"its limits never apply, because YuniKorn stores them under '{path}' "
            f"and looks for them under '{path.lower()}'; write the names in lower case"
        )
        yield Trap(source.line_of("limits"), cause)


def _template_traps(queue: QueueConfig, rules: Rules) -> Iterator[Trap]:
    source = queue.source.get("childtemplate")
    if source is None:
        return
    if queue.template:
        yield from _settings_traps(queue.template, source, rules)
    if queue.is_leaf:
        yield Trap(source.line, "its childtemplate is ignored, since it is a leaf; add 'parent: true'")


def _acl_traps(key: str, text: str, source: Value) -> Iterator[Trap]:
    """Warns of the names that YuniKorn drops when it reads the ACL `text`. `key` is the ACL's key in the config."""
    acl = parse_acl(text)
    if acl.everyone:
        return
    kept = acl.users | acl.groups
    dropped = [name for name in text.replace(",", " ").split() if name not in kept]
    if dropped:
        yield Trap(source.line_of(key), f"{key} ignores {listing(dropped)}, which YuniKorn does not take as a name")


def _settings_traps(settings: Settings, source: Value, rules: Rules) -> Iterator[Trap]:
    """The traps in the maximum, the guarantee and the properties of a queue or of a child template."""
    resources = source.entries_under("resources")
    yield from _amount_traps(settings.maximum, resources.get("max"))
    yield from _amount_traps(settings.guarantee, resources.get("guaranteed"))
    if settings.maximum and not positive(settings.maximum):
        yield Trap(source.line_of("resources", "max"), "a max of all zeros limits nothing")
    for key, text in settings.properties.items():
        cause = _why_ignored(key, text, rules)
        if cause:
            yield Trap(source.line_of("properties", key), cause)


def _why_ignored(key: str, text: str, rules: Rules) -> str | None:
    """Why this release ignores the property, or None if the release uses it."""
    known = known_properties(rules)
    if key not in known:
        return _unknown_property(key, rules)
    try:
        known[key].parse(text)
    except ValueError as error:
        return f"{key} is ignored, and the default is used: {error}"
    return None


def _unknown_property(key: str, rules: Rules) -> str:
    """The warning for a property that this release does not know. Another release may know it."""
    readers = [other for other in RELEASES.values() if key in known_properties(other)]
    if not readers:
        return f"the unknown property '{key}' is ignored{suggestion(key, known_properties(rules))}"
    ignored = f"YuniKorn {rules.release} ignores the property '{key}'"
    # The property for the delay of quota preemption was renamed. If this release has it, say what it is called there.
    if key == quota_delay_key(readers[0]) and not rules.no_quota_preemption:
        return f"{ignored}; in this release its name is '{quota_delay_key(rules)}'"
    return f"{ignored}; it works in {listing([other.release for other in readers])}"


def _amount_traps(amounts: Resource | None, source: Value | None) -> Iterator[Trap]:
    if not amounts or source is None:
        return
    if "cpu" in amounts:
        yield Trap(source.line_of("cpu"), "cpu counts for nothing: YuniKorn calls it vcore")
    memory = amounts.get("memory", 0)
    has_no_unit = name_in(source, "memory").strip().isdecimal()  # `name_in` gives the text as it was written.
    if has_no_unit and 0 < memory < _PLAUSIBLE_BYTES:
        yield Trap(source.line_of("memory"), f"memory has no unit, so it is {memory:,} bytes; add Mi or Gi")
