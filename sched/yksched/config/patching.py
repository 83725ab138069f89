"""Changes values in YAML text, and leaves every other character as it is.

Libraries that load and dump YAML also normalise its indentation, so this edits the text at the parser's positions.
"""

import json
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import yaml
from attrs import define, field

from yksched.reading.yaml_writing import yaml_text

# The way to a value: the index of its document, and then keys and list indexes.
Route = tuple[int | str, ...]

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")


class PatchError(Exception):
    """The text is written in a way that the change cannot be made in."""


@define
class _Node:
    """A value, and where it stands in the text."""

    start: int
    end: int
    style: str = ""  # Of a scalar: a quote, | or >. It is empty for a plain one.
    is_flow: bool = False  # A collection in brackets.
    children: "dict[str, _Node] | list[_Node] | None" = None
    keys: "dict[str, _Node]" = field(factory=dict)
    alias_of: "_Node | None" = None


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def with_data(text: str, route: Route, wanted: Any, read: Callable[[str], Any]) -> str:
    """The text with `wanted` at the end of the route. `read` gives the data that a text has there.

    It takes several rounds: a change under an anchor also reaches its aliases, which the next round puts back.
    """
    seen = set()
    while not _same(current := read(text), wanted):
        if text in seen:
            raise PatchError
        seen.add(text)
        edits = list(_Patcher(text).edits(_node_at(text, route), current, wanted))
        for start, end, replacement in sorted(edits, reverse=True):
            text = text[:start] + replacement + text[end:]
    return text


def with_text(text: str, route: Route, old: str, new: str) -> str:
    """The text with the string at the end of the route changed from `old` to `new`. A block stays a block."""
    node = _node_at(text, route)
    if node.style in ("|", ">"):
        return with_indented_lines(text, text.count("\n", 0, _content_start(text, node)) + 1, old, new)
    written = _scalar(new, node.style) if "\n" not in new else json.dumps(new, ensure_ascii=False)
    return text[: _content_start(text, node)] + written + text[node.end :]


def with_indented_lines(text: str, first: int, old: str, new: str) -> str:
    """The text with `new` in place of `old`, whose lines stand in it, indented, from the index `first` on."""
    lines = text.split("\n")
    old_lines, new_lines = old.rstrip("\n").split("\n"), new.rstrip("\n").split("\n")
    written = lines[first : first + len(old_lines)]
    if [line.strip() for line in written] != [line.strip() for line in old_lines]:
        raise PatchError  # A folded block, which joins some of its lines.
    pairs = zip(written, old_lines, strict=True)
    indent = next(_indent_of(line) - _indent_of(bare) for line, bare in pairs if bare.strip())
    for operation, start, end, new_start, new_end in reversed(
        SequenceMatcher(None, old_lines, new_lines).get_opcodes()
    ):
        if operation != "equal":
            lines[first + start : first + end] = [" " * indent + line for line in new_lines[new_start:new_end]]
    return "\n".join(lines)


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _content_start(text: str, node: _Node) -> int:
    properties = _ANCHOR_AND_TAG.match(text, node.start, node.end)
    assert properties is not None
    return properties.end()


def _node_at(text: str, route: Route) -> _Node:
    """An alias on the way leads to its anchor."""
    node = _Node(0, len(text), children=list(_documents(text)))
    for step in route:
        children: Any = node.children
        if isinstance(step, str) and step not in children:
            raise PatchError  # A merge key brings it.
        node = children[step].alias_of or children[step]
    return node


def _documents(text: str) -> Iterator[_Node]:
    next_event: Callable[[], Any] = yaml.CSafeLoader(text).get_event
    anchors: dict[str, _Node] = {}

    def build(event: Any) -> _Node:
        node = _Node(event.start_mark.index, event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            node.alias_of = anchors[str(event.anchor)]
            return node
        anchors[event.anchor] = node
        if isinstance(event, yaml.ScalarEvent):
            node.style = event.style or ""
            return node
        node.is_flow = event.flow_style
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        entries, items = {}, []
        while type(inner := next_event()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            if is_mapping:
                key = getattr(inner, "value", "")
                node.keys[key] = build(inner)
                entries[key] = build(next_event())
                node.end = entries[key].end
            else:
                items.append(build(inner))
                node.end = items[-1].end
        node.children = entries if is_mapping else items
        if node.is_flow:  # A block's end event comes only after the comments that follow it.
            node.end = inner.end_mark.index
        return node

    for event in iter(next_event, None):
        if isinstance(event, yaml.DocumentStartEvent):
            yield build(next_event())


class _Patcher:
    """Finds one round of edits. A collection gains entries, loses some or changes inside, so that no edits overlap."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._is_json = re.match(r'\s*\{\s*"', text) is not None

    def edits(self, node: _Node, current: Any, wanted: Any) -> Iterator[_Edit]:
        if _same(current, wanted):
            return
        if not _can_change_inside(node, current, wanted):
            yield self._replacement(node, wanted)
        elif isinstance(node.children, dict):
            yield from self._mapping_edits(node, node.children, current, wanted)
        elif isinstance(node.children, list):
            yield from self._list_edits(node, node.children, current, wanted)

    def _mapping_edits(self, node: _Node, values: dict[str, _Node], current: Any, wanted: Any) -> Iterator[_Edit]:
        names = list(values)
        spans = [(node.keys[name].start, values[name].end) for name in names]
        # A key that a merge key brings is changed by writing it out.
        added = [key for key in wanted if key not in values and not _same(current.get(key), wanted[key])]
        removed = [key for key in current if key not in wanted]
        if added:
            earlier = [key for key in list(wanted)[: list(wanted).index(added[0])] if key in values]
            position = names.index(earlier[-1]) + 1 if earlier else len(names)
            position = max(position, names.index("<<") + 1 if "<<" in names else 0)
            yield self._insertion(node, spans, position, {added[0]: wanted[added[0]]})
        elif removed:
            yield self._removal(node, spans, names.index(removed[0]))
        else:
            for key in values.keys() & wanted.keys():
                value = values[key]
                if value.children and not value.is_flow and not _can_change_inside(value, current[key], wanted[key]):
                    yield _Edit(node.keys[key].end, value.end, f": {self._flow(wanted[key])}")
                else:
                    yield from self.edits(value, current[key], wanted[key])

    def _list_edits(self, node: _Node, items: list[_Node], current: Any, wanted: Any) -> Iterator[_Edit]:
        spans = [(item.start if node.is_flow else self._text.rindex("-", 0, item.start), item.end) for item in items]
        matcher = SequenceMatcher(None, list(map(_identity, current)), list(map(_identity, wanted)), autojunk=False)
        for _, start, end, wanted_start, wanted_end in matcher.get_opcodes():
            surplus = (wanted_end - wanted_start) - (end - start)
            if surplus > 0:
                yield self._insertion(node, spans, end, wanted[wanted_end - surplus : wanted_end])
                return
            if surplus < 0 and len(items) > 1:
                yield self._removal(node, spans, end - 1)
                return
        for item, old, new in zip(items, current, wanted, strict=True):
            yield from self.edits(item, old, new)

    def _replacement(self, node: _Node, wanted: Any) -> _Edit:
        start = _content_start(self._text, node)
        written = self._flow(wanted)
        if node.style and isinstance(wanted, str | int) and not isinstance(wanted, bool):
            written = _scalar(str(wanted), node.style)
        if node.start == node.end:  # Nothing follows the colon.
            written = f" {written}"
        return _Edit(start, len(self._text[: node.end].rstrip()) if node.style else node.end, written)

    def _insertion(self, node: _Node, spans: Sequence[tuple[int, int]], position: int, entries: Any) -> _Edit:
        """`entries` is a mapping or a list, like the node. They go before the entry at `position`."""
        if node.is_flow:
            before_last = self._text[self._line_start(spans[-1][0]) : spans[-1][0]]
            comma = ", " if before_last.strip() else f",\n{before_last}"
            written = self._flow(entries)[1:-1]
            if position == 0:
                return _Edit(spans[0][0], spans[0][0], written + comma)
            return _Edit(spans[position - 1][1], spans[position - 1][1], comma + written)
        column = spans[0][0] - self._line_start(spans[0][0])
        written = textwrap.indent(self._block(entries), " " * column)
        if position == 0:
            return _Edit(spans[0][0], spans[0][0], f"{written.lstrip()}\n{' ' * column}")
        line_end = self._line_end(spans[position - 1][1])
        return _Edit(line_end, line_end, f"\n{written}")

    def _removal(self, node: _Node, spans: Sequence[tuple[int, int]], position: int) -> _Edit:
        start, end = spans[position]
        line_start = self._line_start(start)
        if not node.is_flow and not self._text[line_start:start].strip():
            return _Edit(line_start, self._line_end(end) + 1, "")
        if position == 0:
            return _Edit(start, spans[1][0], "")
        return _Edit(spans[position - 1][1], end, "")

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, end: int) -> int:
        """That of the line on which a value ends. A block of text ends after its line break."""
        return f"{self._text}\n".index("\n", end - 1)

    def _block(self, entries: Any) -> str:
        values = entries.values() if isinstance(entries, dict) else entries
        if any(isinstance(value, dict | list) and value for value in values):
            return yaml_text(entries).rstrip("\n")
        if isinstance(entries, dict):
            return "\n".join(f"{self._flow(key)}: {self._flow(value)}" for key, value in entries.items())
        return "\n".join(f"- {self._flow(item)}" for item in entries)

    def _flow(self, value: Any) -> str:
        if self._is_json:
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self._flow(key)}: {self._flow(inner)}" for key, inner in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self._flow, value)) + "]"
        return _scalar(value)


def _same(one: Any, other: Any) -> bool:
    """A number is the same in quotes, since a value keeps the quotes that it had."""
    if one == other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return isinstance(one, str) and type(other) is int and one == str(other)


def _can_change_inside(node: _Node, current: Any, wanted: Any) -> bool:
    if not node.children or not wanted or type(current) is not type(wanted):
        return False
    # A key that a merge key brings cannot be taken away.
    return isinstance(current, list) or all(key in wanted or key in node.keys for key in current)


def _identity(item: Any) -> str:
    """What tells the entries of a list apart, so that one which changes is not taken for a new one."""
    if isinstance(item, dict):
        return repr([item.get(key) for key in ("name", "users", "groups", "schedule", "reasons")])
    return repr(item)


def _scalar(value: Any, style: str = "") -> str:
    """On one line, and in the quotes that it had."""
    if style == "'" and "\n" not in value:
        return "'" + str(value).replace("'", "''") + "'"
    plain = yaml_text([value]).strip()[1:-1]
    return json.dumps(value, ensure_ascii=False) if style or "\n" in plain else plain
