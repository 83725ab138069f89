"""Numbers, amounts, times and lists as people read them, and the parts that an explanation is made of."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from yksched.units import HOUR, MILLICORES_PER_CORE, MINUTE, SECOND, quantity_text
from yksched.variants.config_settings import is_config_path

_BINARY_UNITS = ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_LARGE_DECIMAL_UNITS = ("M", "G", "T", "P", "E")
_NEEDS_A_UNIT = 100_000  # A smaller amount is written out in full.
_LONGEST_EXACT_AMOUNT = 7  # Characters.
_RESOURCES_SHOWN_FIRST = ("vcore", "memory")
_DIGITS = re.compile(r"[0-9]+")


class SectionKind(StrEnum):
    """What a section is about. The screen chooses its colour by this."""

    PLAIN = auto()
    REMEDY = auto()
    PREEMPTION = auto()
    QUIRK = auto()
    GOLDEN = auto()


class Section(NamedTuple):
    """A heading with its lines. A line that begins with two spaces is a row of a list or a tree, and not prose."""

    heading: str
    lines: tuple[str, ...]
    kind: SectionKind = SectionKind.PLAIN


class Explanation(NamedTuple):
    """An answer to a question: what it is about, the answer in short, and the details."""

    title: str
    headline: str
    sections: tuple[Section, ...] = ()

    def __str__(self) -> str:
        parts = [self.title, self.headline]
        for section in self.sections:
            parts += ["", section.heading, *section.lines]
        return "\n".join(parts)


def section(heading: str, lines: Iterable[str], kind: SectionKind = SectionKind.PLAIN) -> list[Section]:
    """A list with this one section, or an empty list if it has no lines. So callers can join sections with `+`."""
    kept = tuple(line for line in lines if line)
    return [Section(heading, kept, kind)] if kept else []


def sections(*parts: tuple[str, Iterable[str]]) -> tuple[Section, ...]:
    return tuple(each for heading, lines in parts for each in section(heading, lines))


def set_arguments(overrides: Mapping[str, str]) -> list[str]:
    return [word for path, value in overrides.items() for word in ("--set", f"{path}={value}")]


def edit_command(overrides: Mapping[str, str], file: str | None = None) -> str | None:
    """The command that puts these overrides into the user's own config. None if none of them is of the config."""
    of_config = {path: value for path, value in overrides.items() if is_config_path(path)}
    if not of_config:
        return None
    return shlex.join(["ykui", "edit", file or "FILE", *set_arguments(of_config)])


def harmless(text: str) -> str:
    """The text with each control character written as an escape code, so that a terminal does not act on it.

    Line breaks are kept.
    """
    if text.isprintable():
        return text
    return "".join(map(_harmless_character, text))


def _harmless_character(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return ascii(character).strip("'")


def plural(count: int, noun: str, many: str = "") -> str:
    """Such as "1 pod" or "1,200 pods". Give `many` for a noun that does not simply take an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {many or noun + 's'}"


def share_text(share: float) -> str:
    """Such as "25%", or "0.3%" for a share that would otherwise look like nothing."""
    return f"{share * 100:.1g}%" if 0 < share < 0.01 else f"{share:.0%}"


def listing(names: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c and 7 more". `most` is the largest number of parts, "7 more" included."""
    parts = list(names)
    if len(parts) > most:
        shown = most - 1
        parts = [*parts[:shown], f"{len(parts) - shown:,} more"]
    if len(parts) <= 1:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def natural(name: str) -> str:
    """A sort key by which node-2 comes before node-10. It pads each number with zeros, to 12 digits."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name)


def compact(number: float) -> str:
    """A count in few characters, such as 9,310 or 12k."""
    if abs(number) >= 10_000_000:
        return f"{number / 1_000_000:.0f}M"
    if abs(number) >= 10_000:
        return f"{number / 1000:.0f}k"
    return f"{number:,.0f}"


def three_digits(number: float) -> str:
    """Such as 0.99, 12.5 or 1,204."""
    if abs(number) >= 100:
        return f"{number:,.0f}"
    if 0 < abs(number) < 0.001:
        return f"{number:.6f}".rstrip("0").rstrip(".")
    return f"{number:.3g}"


def amount(resource: str, value: int) -> str:
    """An amount of a resource. It is exact, unless that would be long.

    The `value` of vcore is in thousandths of a core, and is shown in cores.
    """
    if resource == "vcore":
        return f"{value / MILLICORES_PER_CORE:,.3f}".rstrip("0").rstrip(".")
    if abs(value) < _NEEDS_A_UNIT:
        return f"{value:,}"
    exact = quantity_text(resource, value)
    if len(exact) > _LONGEST_EXACT_AMOUNT:
        return rounded(resource, value)
    if exact.endswith(_LARGE_DECIMAL_UNITS):
        # People often confuse 6G with 6Gi, so the binary amount is given too.
        return f"{exact} ({rounded(resource, value)})"
    return exact


def rounded(resource: str, value: float) -> str:
    """An amount of a resource in about three digits, such as 5.85 or 11.7Gi."""
    if resource == "vcore":
        return three_digits(value / MILLICORES_PER_CORE)
    if abs(value) < _NEEDS_A_UNIT:
        return three_digits(value)
    # Each binary unit is 10 bits larger than the last.
    power = min((int(abs(value)).bit_length() - 1) // 10, len(_BINARY_UNITS))
    return three_digits(value / 1024**power) + _BINARY_UNITS[power - 1]


def ordered(resources: Iterable[str]) -> list[str]:
    """Names of resources: vcore, then memory, then the others by name."""
    names = set(resources)
    first = [name for name in _RESOURCES_SHOWN_FIRST if name in names]
    return first + sorted(names.difference(first))


def amounts(resources: Mapping[str, int] | None, nothing: str = "nothing") -> str:
    """Resources for a sentence, such as "vcore 2, memory 4Gi"."""
    if not resources:
        return nothing
    return ", ".join(f"{name} {amount(name, resources[name])}" for name in ordered(resources))


def brief(resources: Mapping[str, float] | None) -> str:
    """Resources for a table, such as "2 cpu 4Gi 1 gpu". Zeros and pod slots show only if there is nothing else."""
    if not resources:
        return ""
    names = [name for name, value in resources.items() if value and name != "pods"]
    return " ".join(_brief_amount(name, resources[name]) for name in ordered(names or resources))


def _brief_amount(resource: str, value: float) -> str:
    number = rounded(resource, value)
    if resource == "memory" and value != 0:  # A unit such as Gi shows that it is memory. Zero has no unit.
        return number
    if resource == "vcore":
        return f"{number} cpu"
    return f"{number} {resource.rpartition('/')[2]}"


def span(ms: int) -> str:
    """A length of simulated time in at most two units, such as 1.5s, 2m 10s or 9h 1m."""
    if ms < 0:
        return f"-{span(-ms)}"
    if ms < MINUTE:
        return f"{three_digits(ms / SECOND)}s"
    if ms < HOUR:
        minutes, seconds = divmod(ms // SECOND, 60)
        return f"{minutes}m {seconds}s".removesuffix(" 0s")
    hours, minutes = divmod(ms // MINUTE, 60)
    return f"{hours}h {minutes}m".removesuffix(" 0m")


def machine_time(ns: float) -> str:
    """A length of real time, such as 41 µs. `ns` is in nanoseconds."""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= size:
            return f"{three_digits(ns / size)} {unit}"
    return f"{three_digits(ns)} ns"
