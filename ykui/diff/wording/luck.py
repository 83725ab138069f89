"""The table of `ykui diff --repeat`: the range of each queue's waits over the variants, before and after."""

from collections.abc import Sequence

from ykui.diff.luck import Ranges, Variant, ranges_of
from ykui.diff.wording.parts import Part, Sentence, Table
from ykui.run.tables import length_text

# The figures of a queue's waits, each with its name in the table. p95 is the 95th percentile.
_FIGURES = {"median": "median wait", "p95": "95th"}


def range_parts(variants: Sequence[Variant], paths: Sequence[str]) -> list[Part]:
    """The table for the queues with these paths, and a sentence that says how to read it."""
    rows = []
    for path in paths:
        for figure, name in _FIGURES.items():
            ranges = ranges_of(variants, path, figure)
            if ranges is not None:  # None if some run lacks this figure.
                before, after = ranges.before.text(length_text), ranges.after.text(length_text)
                rows.append((path, name, before, after, _difference(ranges)))
    return [
        Table(("queue", f"over {len(variants)} variants", "before", "after", "difference"), rows),
        Sentence("A difference is noise if the two ranges overlap. All other figures are of the first variant."),
    ]


def _difference(ranges: Ranges) -> str:
    """One word for how the waits after the change compare with those before.

    Each range has the lowest, the middle and the highest value over the variants. "noise" means that they overlap.
    """
    if ranges.before == ranges.after:
        return "none"
    if ranges.is_noise:
        return "noise"
    if ranges.after.middle > ranges.before.middle:
        return "longer"
    return "shorter"
