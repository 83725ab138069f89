"""Numbers, amounts and times as people read them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen

from yksched.units import HOUR, MINUTE, SECOND, quantity_text

_BINARY = ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DIGITS = re.compile(r"[0-9]+")
_FIRST = ("vcore", "memory")


@frozen
class Section:
    """A line that begins with two blanks is a row of a list or tree, and not prose."""

    heading: str
    lines: tuple[str, ...]


@frozen
class Explanation:
    title: str
    headline: str
    sections: tuple[Section, ...] = ()

    def __str__(self) -> str:
        parts = [self.title, self.headline]
        for section in self.sections:
            parts += ["", section.heading, *section.lines]
        return "\n".join(parts)


def sections(*parts: tuple[str, Iterable[str]]) -> tuple[Section, ...]:
    """Those that have any lines."""
    built = (Section(heading, tuple(line for line in lines if line)) for heading, lines in parts)
    return tuple(section for section in built if section.lines)


def harmless(text: str) -> str:
    """With control characters spelt out, so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listing(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def those_that_hold(words: Mapping[str, object]) -> list[str]:
    return [word for word, holds in words.items() if holds]


def natural(name: str) -> str:
    """A sort key by which node-2 comes before node-10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name)


def compact(number: float) -> str:
    for suffix, size in (("M", 1e6), ("k", 1e3)):
        if abs(number) >= 10 * size:
            return f"{number / size:.0f}{suffix}"
    return f"{number:,.0f}"


def amount(resource: str, value: int) -> str:
    """Exact where that is short. A decimal unit is also given in binary, since mixing them is a common slip."""
    if resource == "vcore":
        return f"{value / 1000:,.3f}".rstrip("0").rstrip(".")
    exact = quantity_text(resource, value)
    if abs(value) < 100_000:
        return f"{value:,}"
    if len(exact) > 7:
        return rounded(resource, value)
    return f"{exact} ({rounded(resource, value)})" if exact[-1] in "MGTPE" else exact


def rounded(resource: str, value: int) -> str:
    if resource == "vcore":
        return three_digits(value / 1000)
    if abs(value) < 100_000:
        return f"{value:,}"
    power = min((abs(value).bit_length() - 1) // 10, len(_BINARY))
    return three_digits(value / 1024**power) + _BINARY[power - 1]


def three_digits(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def ordered(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name))


def amounts(resources: Mapping[str, int] | None, nothing: str = "nothing") -> str:
    if not resources:
        return nothing
    return ", ".join(f"{name} {amount(name, resources[name])}" for name in ordered(resources))


def brief(resources: Mapping[str, int] | None) -> str:
    """For a table's cell."""
    shown = {name: value for name, value in (resources or {}).items() if value and name != "pods"} or resources or {}
    labels = {"vcore": " cpu", "memory": ""}
    return " ".join(
        f"{rounded(name, shown[name])}{labels.get(name, ' ' + name.rpartition('/')[2])}" for name in ordered(shown)
    )


def clock(ms: int) -> str:
    return f"{ms // HOUR:02}:{ms // MINUTE % 60:02}:{ms // SECOND % 60:02}.{ms % SECOND:03}"


def span(ms: int) -> str:
    if abs(ms) < MINUTE:
        return f"{three_digits(ms / SECOND)}s"
    if ms < 0:
        return f"-{span(-ms)}"
    large, small = divmod(ms // (MINUTE if ms >= HOUR else SECOND), 60)
    large_unit, small_unit = "hm" if ms >= HOUR else "ms"
    return f"{large}{large_unit} {small}{small_unit}" if small else f"{large}{large_unit}"


def machine_time(ns: float) -> str:
    unit, size = next((each for each in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)) if ns >= each[1]), ("ns", 1))
    return f"{three_digits(ns / size)} {unit}"
